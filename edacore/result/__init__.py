"""What a run found, as an object, as text and as files."""

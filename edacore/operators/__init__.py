"""Selection, sampling and replacement for any space."""

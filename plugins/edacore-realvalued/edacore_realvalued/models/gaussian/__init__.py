"""Models made of normal distributions."""

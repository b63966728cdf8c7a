"""Local searches on programs."""

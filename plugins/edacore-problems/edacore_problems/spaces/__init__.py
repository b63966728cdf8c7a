"""Spaces that only these problems need."""

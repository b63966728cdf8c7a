"""Distributions over real, integer and mixed variables, and how they are learned."""

"""Models that serve several families of space."""

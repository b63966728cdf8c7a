"""Meta-optimizing semantic evolutionary search."""

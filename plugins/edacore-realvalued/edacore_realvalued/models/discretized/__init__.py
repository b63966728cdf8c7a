"""Discrete models on real variables, through bins."""

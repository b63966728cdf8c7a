"""Scores of a model's structure."""

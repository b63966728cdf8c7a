"""Scores of model structures."""

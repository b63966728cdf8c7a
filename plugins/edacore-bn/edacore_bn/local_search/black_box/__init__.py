"""Searches that need only the objective."""

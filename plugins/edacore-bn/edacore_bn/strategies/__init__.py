"""Strategies with populations of their own kind."""

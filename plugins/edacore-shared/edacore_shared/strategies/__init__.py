"""Strategies for any space."""

"""Strategies for any space: they own populations and step them."""

"""Searches that improve one solution at a time."""

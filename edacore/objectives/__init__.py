"""Calls a user's function or program, and reads what it returns."""

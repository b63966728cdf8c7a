"""Searches that each read the facts of one kind of problem."""

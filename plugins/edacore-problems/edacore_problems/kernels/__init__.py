"""Compiled code that problems and readers share."""

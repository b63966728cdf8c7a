"""Compiled code that several parts share."""

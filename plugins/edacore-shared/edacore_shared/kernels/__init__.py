"""Compiled code that several plugins call."""

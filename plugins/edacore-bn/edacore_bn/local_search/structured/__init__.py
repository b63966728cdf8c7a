"""Searches that read a problem's `Structure`."""

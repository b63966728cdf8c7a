"""Compiled code: trees, their growth, the interpreter and least squares."""

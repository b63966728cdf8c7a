"""Compiled routines that several parts share."""

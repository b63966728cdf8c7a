"""Compiled routines that parts of several kinds share."""

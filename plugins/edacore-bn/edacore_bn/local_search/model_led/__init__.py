"""Searches whose moves come from the learned model."""

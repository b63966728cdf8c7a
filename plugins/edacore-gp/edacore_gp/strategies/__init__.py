"""Strategies for programs."""

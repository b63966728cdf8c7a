"""Probabilistic models and linkage models of discrete strings."""

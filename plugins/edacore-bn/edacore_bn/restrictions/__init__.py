"""Limits and priors on the pairs of variables that a model may connect."""

"""Samplers that vary members of the population."""

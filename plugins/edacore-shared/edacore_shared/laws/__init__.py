"""Distributions in forms that can be sampled, scored, conditioned and saved."""

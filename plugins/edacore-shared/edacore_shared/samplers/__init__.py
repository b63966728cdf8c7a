"""Samplers that serve several families of space."""

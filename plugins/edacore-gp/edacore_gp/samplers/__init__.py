"""Samplers that edit selected programs."""

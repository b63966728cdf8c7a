"""Estimates that stand in for evaluations."""

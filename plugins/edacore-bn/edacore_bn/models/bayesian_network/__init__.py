"""Bayesian networks with full tables: the model, its search, and the scores of families."""

"""The mixed Bayesian optimisation algorithm."""

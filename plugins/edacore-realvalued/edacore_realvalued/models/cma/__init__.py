"""Covariance matrix adaptation, on real, integer and categorical variables."""

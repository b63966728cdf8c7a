"""Models of the objective and the constraints."""

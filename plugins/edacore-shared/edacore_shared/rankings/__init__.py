"""Orders of solutions under constraints."""

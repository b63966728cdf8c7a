"""Local searches: through a problem's facts, or through the objective alone."""

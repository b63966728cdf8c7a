"""Which offspring enter the population."""

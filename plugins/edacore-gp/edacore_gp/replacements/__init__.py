"""Which programs survive."""

"""The strategy of `auto`."""

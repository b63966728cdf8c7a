"""Prior knowledge in the first population."""

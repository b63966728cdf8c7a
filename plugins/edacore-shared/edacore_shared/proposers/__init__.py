"""Parts that make solutions for idle workers."""

"""Ways to make offspring other than by plain ancestral sampling."""

"""The linkage tree of optimal mixing, and the clustering that builds it."""

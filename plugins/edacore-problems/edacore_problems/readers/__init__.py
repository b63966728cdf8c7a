"""Readers of instance files. They give arrays, and know nothing of how those are scored."""

"""Local searches, by what each needs to know."""

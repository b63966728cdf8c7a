"""The problems, in a folder for each family."""

"""Problems over permutations."""

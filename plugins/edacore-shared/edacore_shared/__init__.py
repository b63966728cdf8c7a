"""What several of edacore's plugins share. They declare it as a dependency."""

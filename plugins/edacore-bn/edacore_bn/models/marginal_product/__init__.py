"""The model of the extended compact GA: independent groups of variables."""

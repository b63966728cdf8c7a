"""The program representation: symbols, grammars, text, and the space."""

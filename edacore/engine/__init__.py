"""A run in progress: the engine, the gate before the objective, and the books."""

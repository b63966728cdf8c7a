"""Solutions that are waiting for their values."""

import numpy as np

from edacore.population import Array, Genomes

NO_VIOLATIONS = np.empty(0)


class Batch:
    __slots__ = ("_known", "filled", "genomes", "number", "room", "values", "violations")

    def __init__(self, genomes: Genomes, number: int) -> None:
        self.genomes = genomes
        self.number = number
        self.filled = 0
        # How many values the budget covers. Evaluations from outside may use some of it up.
        self.room = len(genomes)
        # Allocated only if the values come in parts.
        self.values = self.violations = NO_VIOLATIONS
        self._known: Array | None = None

    @property
    def complete(self) -> bool:
        return self.filled == len(self.genomes)

    @property
    def wanted(self) -> int:
        return max(0, self.room - self.filled)

    def missing(self) -> Array:
        """The rows that are still wanted."""
        if self._known is None:
            return np.arange(self.filled, self.room)
        return np.flatnonzero(~self._known)[: self.wanted]

    def fill(self, rows: Array, values: Array, violations: Array | None) -> None:
        """`rows` are ascending, and have no values yet."""
        size = len(self.genomes)
        if len(rows) == size:
            self.values = values
            self.violations = NO_VIOLATIONS if violations is None else violations
        else:
            if self._known is None:
                self.values, self.violations = np.empty((size, *values.shape[1:])), np.zeros(size)
                self._known = np.zeros(size, bool)
            self.values[rows] = values
            if violations is not None:
                self.violations[rows] = violations
            self._known[rows] = True
        self.filled += len(rows)

    def known(self) -> tuple[Genomes, Array, Array]:
        """The rows that have values."""
        if self._known is None:
            return self.genomes[: self.filled], self.values, self.violations
        return self.genomes[self._known], self.values[self._known], self.violations[self._known]

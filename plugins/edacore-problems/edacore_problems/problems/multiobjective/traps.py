"""Traps against their inverses. Pelikan, Sastry and Goldberg (2005)."""

import numpy as np

from edacore import Array, Genomes, Problem
from edacore_problems.problems.binary.unitation import Trap


class OpposedTraps(Trap):
    """Maximise a sum of traps, and the same sum with zeros and ones exchanged.

    The front has a point for each number of groups that are all ones; the others are all zeros.
    """

    def build(self) -> Problem:
        traps = super().build()
        assert traps.structure is not None
        score = traps.structure.evaluate

        def evaluate(genomes: Genomes) -> Array:
            return np.column_stack([score(genomes), score(genomes ^ 1)])

        return Problem(
            traps.space, directions=("maximize",) * 2, evaluate=evaluate, distances=traps.distances
        )

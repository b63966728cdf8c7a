"""The archive of a run with several objectives: the solutions that nothing has dominated."""

from dataclasses import dataclass

import numpy as np

from edacore import pareto
from edacore.arrays import Array, Costs, Genomes
from edacore.outputs import Outputs
from edacore.population import Population
from edacore.spaces.base import Space
from edacore.state import State

_MOST_KEPT = 2000
_MOST_BYTES = 2**26


@dataclass(slots=True)
class Front(State):
    """One solution for each vector, ordered by the first objective. The most crowded go first."""

    genomes: Genomes
    vectors: Array
    outputs: Outputs

    @classmethod
    def empty(cls, space: Space, objectives: int) -> "Front":
        return cls(space.empty(), np.empty((0, objectives)), Outputs.failures(0, objectives))

    @property
    def best_value(self) -> float:
        """The best in the first objective; NaN while it is empty."""
        return float(self.outputs.values[0, 0]) if len(self.outputs) else np.nan

    def admit(self, genomes: Genomes, costs: Costs, outputs: Outputs) -> bool:
        """Keep the rows that nothing dominates. Gives whether the front has changed."""
        known, merged = len(self.vectors), np.concatenate([self.vectors, costs])
        kept = np.flatnonzero(pareto.undominated(merged) & (merged[:, 0] < np.inf))
        if len(kept) > (room := max(2, min(_MOST_KEPT, _MOST_BYTES // genomes[0].nbytes))):
            kept = kept[pareto.ranks(merged[kept], np.zeros(len(kept))) < room]
        if improved := bool((kept >= known).any()):
            kept = kept[np.lexsort(merged[kept].T[::-1])]
            self.genomes, self.vectors = np.concatenate([self.genomes, genomes])[kept], merged[kept]
            self.outputs = self.outputs.join(outputs).take(kept)
        return improved

    def ranked(self) -> Population:
        """A copy of its solutions, in its order."""
        rows = np.arange(len(self.vectors))
        return Population(self.genomes, rows.astype(float), self.vectors, self.outputs).take(rows)

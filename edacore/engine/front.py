"""The archive of a run with several objectives: the solutions that nothing has dominated."""

from dataclasses import dataclass

import numpy as np

from edacore import pareto
from edacore.engine.archive import cost_of
from edacore.kernels.compiler import jit
from edacore.population import Array, Costs, Genomes
from edacore.spaces.base import Space
from edacore.state import State

_MOST_KEPT = 2000
_MOST_BYTES = 2**26


@dataclass(slots=True)
class Front(State):
    """One solution for each vector, ordered by the first objective. The most crowded go first."""

    genomes: Genomes
    costs: Array
    values: Array
    violations: Array

    @classmethod
    def empty(cls, space: Space, objectives: int) -> "Front":
        return cls(space.empty(), np.empty((0, objectives)), np.empty((0, objectives)), np.empty(0))

    @property
    def best_value(self) -> float:
        return float(self.values[0, 0]) if len(self.values) else np.nan

    def admit(
        self, genomes: Genomes, values: Array, violations: Array, signs: Array
    ) -> tuple[Costs, int, bool]:
        """Returns the costs, the number of failures, and whether the front has changed."""
        costs, known = np.empty(values.shape), len(self.costs)
        violations = violations if len(violations) else np.zeros(len(values))
        _fill_costs(signs * values, violations, costs)
        costs[failed := np.isposinf(costs).any(axis=1)] = np.inf
        merged = np.concatenate([self.costs, costs])
        kept = np.flatnonzero(pareto.undominated(merged) & (merged[:, 0] < np.inf))
        if len(kept) > (room := max(2, min(_MOST_KEPT, _MOST_BYTES // genomes[0].nbytes))):
            kept = kept[pareto.ranks(merged[kept], np.zeros(len(kept))) < room]
        if improved := bool((kept >= known).any()):
            kept = kept[np.lexsort(merged[kept].T[::-1])]
            self.genomes, self.costs = np.concatenate([self.genomes, genomes])[kept], merged[kept]
            self.values = np.concatenate([self.values, values])[kept]
            self.violations = np.concatenate([self.violations, violations])[kept]
        return costs, int(failed.sum()), improved

    def ranked(self) -> tuple[Genomes, Array, Array]:
        return self.genomes, self.values, self.violations


@jit
def _fill_costs(values: Array, violations: Array, costs: Array) -> None:
    for row in range(len(costs)):
        for objective in range(costs.shape[1]):
            costs[row, objective] = cost_of(values[row, objective], violations[row])

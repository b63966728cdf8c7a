"""Turns values into costs, and keeps the best distinct solutions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edacore.kernels.compiler import inline, jit
from edacore.population import INFEASIBLE, Array, Costs, Genomes
from edacore.spaces.base import Space
from edacore.state import State

_MOST_KEPT = 100
_MOST_BYTES = 2**23
_WORST_FEASIBLE = np.nextafter(INFEASIBLE, 0)
_INFEASIBLE_BITS = np.float64(INFEASIBLE).view(np.int64)
COST, VALUE, VIOLATION = range(3)


@dataclass(slots=True)
class Archive(State):
    """`order` lists the slots from best to worst. An empty slot has an infinite cost."""

    genomes: Genomes
    scores: Array
    order: Array

    @classmethod
    def empty(cls, space: Space) -> "Archive":
        size = max(1, min(_MOST_KEPT, _MOST_BYTES // (space.width * space.dtype.itemsize)))
        scores = np.full((size, 3), [np.inf, np.nan, np.nan])
        return cls(np.zeros((size, space.width), space.dtype), scores, np.arange(size))

    @property
    def best_value(self) -> float:
        return float(self.scores[self.order[0], VALUE])

    @property
    def best_cost(self) -> float:
        return float(self.scores[self.order[0], COST])

    def admit(
        self, genomes: Genomes, values: Array, violations: Array, sign: Any
    ) -> tuple[Costs, int, bool]:
        """Returns the costs, the number of failures, and whether the best has improved."""
        costs = np.empty(len(values))
        failures, improved = _admit(
            genomes, values, violations, sign, costs, self.genomes, self.scores, self.order
        )
        return costs, failures, improved

    def ranked(self) -> tuple[Genomes, Array, Array]:
        """The genomes, values and violations, best first."""
        filled = self.order[self.scores[self.order, COST] < np.inf]
        return self.genomes[filled], self.scores[filled, VALUE], self.scores[filled, VIOLATION]


@jit(_nrt=False)
def _admit(
    genomes: Genomes,
    values: Array,
    violations: Array,
    sign: float,
    costs: Costs,
    kept: Genomes,
    scores: Array,
    order: Array,
) -> tuple[int, bool]:
    failures, best = 0, scores[order[0], COST]
    for row in range(len(costs)):
        violation = violations[row] if len(violations) else 0.0
        cost = costs[row] = cost_of(sign * values[row], violation)
        failures += cost == np.inf
        if cost < scores[order[-1], COST]:
            slot = _make_room(genomes, row, cost, kept, scores, order)
            if slot >= 0:
                for column in range(genomes.shape[1]):
                    kept[slot, column] = genomes[row, column]
                scores[slot, COST], scores[slot, VALUE] = cost, values[row]
                scores[slot, VIOLATION] = violation
    return failures, scores[order[0], COST] < best


@inline
def cost_of(value: float, violation: float) -> float:
    if value != value or violation != violation:
        return np.inf
    if violation <= 0:
        return min(value, _WORST_FEASIBLE)
    # Positive floats order as their bits do; a 32nd of that range fits above INFEASIBLE.
    bits = np.int64(_INFEASIBLE_BITS + (np.float64(violation).view(np.int64) >> 5))
    return bits.view(np.float64)


@inline
def _make_room(
    genomes: Genomes, row: int, cost: float, kept: Genomes, scores: Array, order: Array
) -> int:
    """Move the worst slot to this cost's rank and return it, or -1 if the row is already kept."""
    rank, beyond = 0, len(order) - 1
    while rank < beyond:
        middle = (rank + beyond) // 2
        if scores[order[middle], COST] > cost:
            beyond = middle
        else:
            rank = middle + 1
    tie, genome = rank - 1, genomes[row]
    while tie >= 0 and scores[order[tie], COST] == cost:
        other, differs = kept[order[tie]], False
        for column in range(len(genome)):
            differs |= other[column] != genome[column]
        if not differs:
            return -1
        tie -= 1
    slot = order[-1]
    for later in range(len(order) - 1, rank, -1):
        order[np.uint64(later)] = order[np.uint64(later - 1)]
    order[rank] = slot
    return int(slot)

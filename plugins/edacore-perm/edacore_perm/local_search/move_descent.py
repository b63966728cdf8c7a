"""Local search through the objective alone."""

from typing import Literal, get_args

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, LocalSearch, Population, Steps
from edacore.kernels import jit
from edacore_shared.kernels.moves import INSERTION, apply_move

# In the order of their codes.
Move = Literal["swap", "insertion", "reversal"]
_GOLDEN_SECTION = 0.618


class MoveDescent(LocalSearch):
    """Tries the moves of one kind in a scattered order, and keeps each that gains."""

    spaces = ("permutation",)

    move: Move = Field("swap", description="Swap suits positions, insertion order, reversal tours.")
    tries: int | None = Field(None, ge=1, description="The most evaluations for one solution.")

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        if costs is None:
            costs = (yield from context.evaluate(genomes)).costs
        move, size = get_args(Move).index(self.move), genomes.shape[1]
        moves = size * (size - 1) // (1 if move == INSERTION else 2)
        # Steps of a length that shares no factor with the number of moves visit each of them once.
        stride = int(_GOLDEN_SECTION * moves) + 1
        while moves and np.gcd(stride, moves) > 1:
            stride += 1
        cursors = context.rng.integers(max(1, moves), size=len(genomes))
        last_gain, tried = np.zeros(len(genomes), int), 0
        while tried != self.tries and len(rows := np.flatnonzero(tried - last_gain < moves)):
            cursors, tried, trials = (cursors + stride) % moves, tried + 1, genomes[rows]
            _make_moves(trials, move, cursors[rows])
            found = yield from context.evaluate(trials)
            if (better := found.costs < costs[rows]).any():
                rows = rows[better]
                genomes[rows], costs[rows] = found.genomes[better], found.costs[better]
                last_gain[rows] = tried
        return Population(genomes, costs)


@jit(_nrt=False)
def _make_moves(orders: Genomes, move: int, numbers: Array) -> None:
    """The first half of all numbers name each unordered pair of positions once."""
    size = orders.shape[1]
    for row in range(len(orders)):
        i = numbers[row] % size
        apply_move(orders[row], move, i, (i + 1 + numbers[row] // size) % size)

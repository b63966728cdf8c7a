"""The multiobjective knapsack problem. Zitzler and Thiele (1999)."""

import numpy as np
from pydantic import Field

from edacore import Array, Binary, Genomes, Problem, ProblemSpec
from edacore.kernels import jit


class MultiobjectiveKnapsack(ProblemSpec):
    """Maximise the profit in each of several knapsacks, which all get the same items.

    Profits and weights are drawn from 10 to 100, and a knapsack holds half of its items' weight.
    Repair drops the items with the least best profit for their weight first.
    """

    size: int = Field(ge=1, le=10**6, description="The number of items.")
    knapsacks: int = Field(2, ge=2, le=32, description="The number of objectives.")
    seed: int = Field(0, ge=0, description="Chooses the profits and weights.")

    def build(self) -> Problem:
        shape = 2, self.knapsacks, self.size
        profits, weights = np.random.default_rng(self.seed).integers(10, 101, shape)
        capacities, order = weights.sum(axis=1) / 2, np.argsort((profits / weights).max(axis=0))

        def evaluate(genomes: Genomes) -> tuple[Array, Array]:
            excess = np.maximum(_totals(genomes, weights) - capacities, 0).sum(axis=1)
            return _totals(genomes, profits), excess

        def repair(genomes: Genomes, rng: np.random.Generator) -> None:
            _drop_items(genomes, _totals(genomes, weights) - capacities, weights, order)

        return Problem(
            Binary(self.size),
            directions=tuple("maximize" for _ in range(self.knapsacks)),
            evaluate=evaluate,
            repair=repair,
        )


def _totals(genomes: Genomes, amounts: Array) -> Array:
    """Exact in any order, since the terms are small integers."""
    return np.asarray(genomes.astype(float) @ amounts.T.astype(float))


@jit
def _drop_items(genomes: Genomes, excess: Array, weights: Array, order: Array) -> None:
    """Drop items in this order until a row's `excess` is gone from every knapsack."""
    for row in range(len(genomes)):
        for item in order:
            over = False
            for knapsack in range(len(weights)):
                over |= excess[row, knapsack] > 0
                excess[row, knapsack] -= weights[knapsack, item] * genomes[row, item]
            if not over:
                break
            genomes[row, item] = 0

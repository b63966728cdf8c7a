"""The Plackett-Luce model: each position goes to a free element in proportion to its weight."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    Distribution,
    Genomes,
    Law,
    Model,
    Population,
    Problem,
    Variables,
)
from edacore.kernels import jit
from edacore_perm.kernels.sorting import by_key
from edacore_shared.laws.orders import Histogram

_TOLERANCE = 1e-4
# One call of the kernel reads about so many elements, so that Ctrl-C is noticed.
_ELEMENTS_A_CALL = 2**24


@dataclass
class Weights(Distribution):
    """A weight for each element: the heavier, the earlier it tends to come."""

    weights: Array

    def as_law(self, variables: Variables) -> Law:
        """A histogram of one row, which every position reads."""
        each, zeros = np.arange(len(self.weights)), np.zeros(len(self.weights), int)
        return Histogram(each, zeros + 1, zeros, zeros - 1, zeros, each, self.weights, 0.0)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        # A race in which each element's time is exponential, at its weight as the rate.
        times = rng.random((count, len(self.weights)))
        np.log(np.subtract(1, times, out=times), out=times)
        times *= -1 / self.weights
        return by_key(times)


class PlackettLuce(Model[Weights]):
    """A weight for each element, fitted by minorisation-maximisation from the last weights."""

    spaces = ("permutation",)

    iterations: int = Field(100, ge=1, le=10**5, description="The most that one fit takes.")

    def population(self, problem: Problem) -> int:
        return min(10 * problem.space.width, 1000)

    def memory(self, problem: Problem, population: int) -> float:
        return 24 * population * problem.space.width

    def learn(self, selected: Population, previous: Weights | None, context: Context) -> Weights:
        orders, size = selected.genomes, context.space.width
        weights = previous.weights.copy() if previous else np.ones(size) / size
        # An element that is always last would have no weight, and never move again.
        wins = np.maximum(len(orders) - np.bincount(orders[:, -1], minlength=size), 0.5)
        scratch, batch = np.empty((2, size)), max(1, _ELEMENTS_A_CALL // orders.size)
        for done in range(0, self.iterations if size > 1 else 0, batch):
            if _refine(orders, wins, weights, scratch, min(batch, self.iterations - done)):
                break
        return Weights(weights)


@jit(_nrt=False)
def _refine(orders: Genomes, wins: Array, weights: Array, scratch: Array, iterations: int) -> bool:
    """A weight becomes its wins over the sum of 1 / total weight of the contests that it is in."""
    size, exposures, shares = len(weights), scratch[0], scratch[1]
    for _ in range(iterations):
        for element in range(size):
            exposures[element] = 0.0
        for order in orders:
            rest = exposure = 0.0
            for step in range(size):
                late = np.uint64(size - 1 - step)
                rest += weights[np.uint64(order[late])]
                shares[late] = 1 / rest if step else 0.0
            for position in range(size):
                exposure += shares[position]
                exposures[np.uint64(order[position])] += exposure
        total = change = 0.0
        for element in range(size):
            total += wins[element] / exposures[element]
        for element in range(size):
            weight = max(wins[element] / exposures[element] / total, 1e-250)
            change, weights[element] = max(change, abs(weight / weights[element] - 1)), weight
        if change < _TOLERANCE:
            return True
    return False

"""What the local searches share: which solutions they start from, and how far they go."""

import math
from abc import abstractmethod

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, LocalSearch, Population, Steps
from edacore_realvalued.local_search.turn import Turn, row_of

# A variable's unit is its range, but at most this many times its size, or else this much.
_LARGEST_UNIT = 1e3


class PointSearch(LocalSearch):
    """Improves the best solutions of each batch, one at a time, by true evaluations."""

    spaces = ("real", "integer", "mixed")

    fraction: float = Field(
        0.1, gt=0, le=1, description="The best part of each batch, at least one, that is improved."
    )

    @abstractmethod
    def search(self, start: Population, context: Context) -> Steps[Population]:
        """The best solution that it finds from this one."""

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        if measured := costs is None and context.algorithm.surrogate is None:
            truth = yield from context.measure(genomes)
            population = context.rank(truth)
        elif costs is None:
            population = yield from context.evaluate(genomes)
        else:
            population = Population(genomes, costs)
        rows = population.costs.argsort(kind="stable")[: math.ceil(self.fraction * len(genomes))]
        for row in rows[population.costs[rows] < np.inf, None]:
            # Given costs may be estimates, and come without the constraints' values.
            start = truth.take(row) if measured else (yield from context.measure(genomes[row]))
            found = yield from self.search(row_of(start, 0), context)
            population.put(row, context.rank(found))
        return population


def run(turn: Turn, steps: int, context: Context) -> Steps[Population]:
    """A turn's best solution after at most this many steps."""
    for _ in range(steps):
        if not turn.finished:
            yield from turn.step(math.inf, context)
    return turn.best


def units_of(point: Array, span: Array) -> Array:
    """The length by which steps and differences in each variable are measured."""
    return np.asarray(np.minimum(span, _LARGEST_UNIT * np.maximum(np.abs(point), 1.0)))


def is_outgrown(units: Array, point: Array, span: Array) -> bool:
    """Whether a point between very wide bounds has reached another order of magnitude."""
    ratios = units_of(point, span) / units
    return bool(ratios.min() < 1 / _LARGEST_UNIT or ratios.max() > _LARGEST_UNIT)


def differences(point: Array, units: Array, high: Array, size: float, fine: bool = True) -> Array:
    """Each variable's step for a finite difference of about `size` units, away from `high`."""
    # Near zero in a wide range, a variable's own size is the better guide.
    reach = np.minimum(units, 10 * np.abs(point) + 1e-3 * units) if fine else units
    step = np.minimum(np.maximum(size * reach, 1e-13 * np.abs(point)), units / 4)
    return np.asarray(np.where(point + step > high, -step, step))

"""A population that keeps many basins alive, as one turn of a portfolio."""

import math
from dataclasses import dataclass

from edacore import Array, Attempt, Context, Genomes, Population, Steps, grown_size, shrink
from edacore_realvalued.auto import RANKED
from edacore_realvalued.local_search.turn import Turn, nothing
from edacore_realvalued.models.differences import DifferenceKernels, Differences

# Evaluations for each variable: the least that a turn plans, and those left for a last descent.
_LEAST_PLANNED, _RESERVE = 300, 60
# The first size over the root of the planned evaluations, and the last size.
_SIZE_FACTOR, _LAST_SIZE = 0.7, 8
# Random solutions for each of the first population, within a group of variables.
_SEEDS = 8
# Each further turn has half the tolerance.
_FIRST_TOLERANCE = 0.01


@dataclass(kw_only=True)
class BasinSearch(Turn):
    """A population of `difference-kernels`, which shrinks over a planned number of evaluations.

    Attributes:
        first: the population's first size.
        tolerance: it gives up when its better half lies within this part of its best cost, unless
            that beats the rival by as much.
        seeds: genomes of which the best are its first population. By default that is random.
    """

    attempt: Attempt
    first: int
    planned: float
    tolerance: float
    seeds: Genomes | None = None

    @classmethod
    def anywhere(cls, turns: int, context: Context) -> "BasinSearch":
        """One that plans for a third of what has been spent, within what is left."""
        budget, width = context.budget, context.space.width
        planned = max(_LEAST_PLANNED * width, budget.spent / 3)
        planned = max(1.0, min(planned, budget.planned - budget.spent - _RESERVE * width))
        return cls._planning(planned, _FIRST_TOLERANCE * 0.5**turns, context)

    @classmethod
    def within(
        cls, start: Population, columns: Array, planned: int, context: Context
    ) -> "BasinSearch":
        """One that varies only these columns of a solution."""
        search = cls._planning(planned, 0.0, context)
        search.seeds = start.genomes.repeat(_SEEDS * search.first, axis=0)
        search.seeds[:, columns] = context.space.random(len(search.seeds), context.rng)[:, columns]
        return search

    @classmethod
    def _planning(cls, planned: float, tolerance: float, context: Context) -> "BasinSearch":
        growth = max(1.0, _SIZE_FACTOR * math.sqrt(planned) / _LAST_SIZE)
        size = grown_size(_LAST_SIZE, growth, context)
        attempt = Attempt.new(size, context)
        return cls(
            nothing(context), attempt=attempt, first=size, planned=planned, tolerance=tolerance
        )

    def step(self, rival: float, context: Context) -> Steps[None]:
        child = context.derived("basins", lambda: _child(context))
        if self.seeds is not None:
            child.offer((yield from self.evaluate(self.seeds, context)))
            self.seeds = None
        deme, share_left = self.attempt.deme, 1 - self.evaluations / self.planned
        shrink(deme, self.first, _LAST_SIZE, share_left)
        yield from self.attempt.step(child, self.note)
        self.finished = share_left <= 0 or bool(deme.ending)
        if isinstance(deme.distribution, Differences) and context.is_feasible(self.best.costs)[0]:
            costs, margin = deme.distribution.centres.costs, self.tolerance * abs(self.cost)
            spread = float(costs[len(costs) // 2]) - float(costs[0])
            self.finished |= spread < margin and self.cost > rival - margin


def _child(context: Context) -> Context:
    ranking = context.algorithm.ranking or "none"
    table = {"strategy": "single", "model": DifferenceKernels(), "ranking": ranking, **RANKED}
    # With a lift, results go on showing the parent's model.
    return context.child(algorithm=table, name="basins", lift=lambda genomes: genomes)

"""One population between two restarts."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from edacore.arrays import Steps
from edacore.components.capability import implements
from edacore.contracts.distribution import Distribution
from edacore.contracts.kinds import Context
from edacore.contracts.model_capabilities import Recentring
from edacore.population import Population
from edacore.state import State
from edacore.strategies.deme import Deme

# Progress is judged in every so many generations.
_REVIEW_PERIOD = 4

Observer = Callable[[Population], None]


def is_level(least: float, greatest: float) -> bool:
    """Whether two costs differ by no more than the rounding of a long sum."""
    return greatest <= least + 1e-13 * abs(least)


@dataclass
class Attempt(State):
    """A population, and the history that tells when it has nothing more to find.

    Attributes:
        bests: each generation's best cost.
        medians: each generation's median cost.
        best: the least of `bests`.
        idle: the generations since `best` last fell.
        steered: whether the population's costs are estimates or a ranking's. Those cannot be
            compared between generations, so the history then holds the run's own.
    """

    deme: Deme
    bests: list[float] = field(default_factory=list)
    medians: list[float] = field(default_factory=list)
    best: float = math.inf
    idle: int = 0
    steered: bool = False

    @classmethod
    def new(cls, size: int, context: Context, prior: Distribution | None = None) -> "Attempt":
        """One that starts from `prior`, or else as the model would."""
        deme = Deme.new(size, context)
        deme.distribution, deme.incremental = prior, prior is not None
        return cls(deme)

    @classmethod
    def anywhere(cls, size: int, context: Context) -> "Attempt":
        """One that starts about a random solution, if the model offers `Recentring`."""
        model = context.algorithm.model
        if not implements(type(model), Recentring):
            return cls.new(size, context)
        # The mean of three: near a bound, half of the samples would fold back.
        drawn = context.space.random(3, context.rng).astype(float)
        centre = np.where(context.space.spans > 0, drawn.mean(axis=0), drawn[0])
        return cls.new(size, context, cast(Recentring, model).around(centre, 1.0, context))

    def step(self, context: Context, observe: Observer | None = None) -> Steps[None]:
        """Run one generation. `observe` is shown its solutions, with the run's own costs."""
        deme, costs = self.deme, []
        if self.steered or not deme.age or (deme.population.outputs and context.algorithm.ranking):
            costs = yield from self._observed(deme.step(context), observe, context)
        else:
            yield from deme.step(context)
            if observe is not None:
                observe(deme.population)
        costs = sorted(costs if self.steered and costs else deme.population.costs.tolist())
        self.bests.append(best := costs[0])
        self.medians.append(costs[len(costs) // 2])
        self.best, self.idle = (best, 0) if best < self.best else (self.best, self.idle + 1)

    def finished(self, context: Context) -> bool:
        """Whether the population has collapsed, or its costs are level or stagnant."""
        if self.deme.ending:
            return True
        window, age = 10 + 10 * context.space.width // self.deme.size, len(self.bests)
        if age < window or age % _REVIEW_PERIOD:
            return False
        recent = self.bests[-window:]
        if is_level(min(recent), max(recent)):
            return True
        # Stagnation: neither the best nor the median is better than it was a long while ago.
        past = max(5 * window, age // 4)
        return age >= past and all(
            sorted(costs[-window:])[window // 2] >= sorted(costs[-past:][:window])[window // 2]
            for costs in (self.bests, self.medians)
        )

    def _observed(
        self, steps: Steps[None], observe: Observer | None, context: Context
    ) -> Steps[list[float]]:
        """Run `steps`, and return the run's own costs of all that it evaluated."""
        costs: list[float] = []
        with closing(steps), suppress(StopIteration):
            genomes = next(steps)
            while True:
                measured = yield from context.measure(genomes)
                ranked = context.rank(measured)
                self.steered |= ranked is not measured or context.algorithm.surrogate is not None
                costs += measured.costs.tolist()
                if observe is not None:
                    observe(measured)
                genomes = steps.send(ranked.costs)
        return costs

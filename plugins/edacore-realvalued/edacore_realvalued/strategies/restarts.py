"""Restarts with growing populations. Auger and Hansen (2005)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

from edacore import Array, Context, Deme, Distribution, State, Steps, Strategy
from edacore_realvalued.layout import layout_of, level

# Constants, not the machine's memory, so that a seed gives one result everywhere.
_LARGEST_POPULATION = 2**14
_LARGEST_BYTES = 2**28


@dataclass
class Attempt(State):
    """A population, and the history that tells when it has nothing more to find."""

    deme: Deme
    bests: list[float] = field(default_factory=list)
    medians: list[float] = field(default_factory=list)

    @classmethod
    def from_prior(cls, prior: Distribution, size: int, context: Context) -> "Attempt":
        """One that starts from this distribution instead of the model's own prior."""
        deme = Deme.new(size, context)
        deme.distribution, deme.incremental = prior, True
        return cls(deme)

    def step(self, context: Context) -> Steps[None]:
        deme = context.deme = self.deme
        if deme.age or deme.distribution is None:
            yield from deme.step(context)
        else:
            context.phase("sample")
            context.distribution = deme.distribution
            deme.population = yield from context.algorithm.sampler.offspring(
                deme.distribution, deme.size, deme.population, context
            )
            deme.age = 1
        costs = np.sort(self.deme.population.costs)
        self.bests.append(float(costs[0]))
        self.medians.append(float(costs[len(costs) // 2]))

    def window(self, context: Context) -> int:
        """The generations over which progress is judged."""
        return 10 + 10 * context.space.width // self.deme.size

    def finished(self, context: Context) -> bool:
        if self.deme.ending:
            return True
        window, age = self.window(context), len(self.bests)
        if age < window or age % 4:
            return False
        recent = self.bests[-window:]
        if level(min(recent), max(recent)):
            return True
        # Stagnation: neither the best nor the median is better than it was a long while ago.
        past = max(5 * window, age // 4)
        return age >= past and all(
            sorted(costs[-window:])[window // 2] >= sorted(costs[-past:][:window])[window // 2]
            for costs in (self.bests, self.medians)
        )


class Restarts(Strategy):
    """Starts again with a larger population whenever one has collapsed or stagnated."""

    uses = Deme.uses

    growth: float = Field(2.0, ge=1, le=16, description="Each size over the one before.")

    def start(self, context: Context) -> Attempt:
        return Attempt(Deme.new(self.first_population(context.problem, context.algorithm), context))

    def step(self, state: Attempt, context: Context) -> Steps[None]:
        yield from state.step(context)
        if state.finished(context):
            context.count("restarts", 1)
            model: Any = context.algorithm.model
            size = grown(state.deme.size, self.growth, context)
            state.deme = Deme.new(size, context)
            if "recentring" in model.offers:
                prior = model.around(random_centre(context), 1.0, context)
                state.deme = Attempt.from_prior(prior, size, context).deme
            state.bests, state.medians = [], []


def random_centre(context: Context) -> Array:
    """The mean of three random genomes: near a bound, half of the samples would fold back."""
    drawn = context.space.random(3, context.rng).astype(float)
    return np.asarray(np.where(layout_of(context).nominal, drawn[0], drawn.mean(axis=0)))


def grown(size: int, growth: float, context: Context) -> int:
    larger = round(size * growth)
    fits = context.algorithm.memory(context.problem, larger) <= _LARGEST_BYTES
    return larger if fits and larger <= _LARGEST_POPULATION else size

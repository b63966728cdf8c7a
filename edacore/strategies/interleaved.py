"""Populations of growing size, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from edacore.arrays import Steps
from edacore.contracts.kinds import Context, Demes, Strategy
from edacore.population import Population
from edacore.state import State
from edacore.strategies.deme import Deme
from edacore.strategies.growth import grown_size

_LARGEST_POPULATION, _MOST_BYTES = 2**18, 2**30


@dataclass
class TrackedDeme(State):
    """A population, with its least best and median costs so far, in each objective."""

    deme: Deme
    best: Any = np.inf
    median: Any = np.inf
    idle: int = 0
    # Under a ranking, the two solutions that hold those records, as their costs may change.
    holders: Population | None = None

    def review(self, advanced_the_run: bool, context: Context) -> None:
        """Update the records after a generation, and count it as idle if nothing improved."""
        population = self.deme.population
        costs = population.costs if population.vectors is None else population.vectors
        middle = len(costs) // 2
        best, median = costs.min(axis=0), np.partition(costs, middle, axis=0)[middle]
        if context.algorithm.ranking is not None and population.outputs is not None:
            self._rerank(population.take(costs.argsort()[[0, middle]]), context)
        improved = advanced_the_run or ((best < self.best) | (median < self.median)).any()
        self.idle = 0 if improved else self.idle + 1
        self.best, self.median = np.minimum(best, self.best), np.minimum(median, self.median)

    def _rerank(self, rivals: Population, context: Context) -> None:
        if self.holders is not None:
            held = context.rank(self.holders)
            self.best, self.median = held.costs
            kept = np.flatnonzero(held.costs <= rivals.costs)
            rivals.put(kept, held.take(kept))
        self.holders = rivals


@dataclass
class Schedule(State):
    """The living populations, smallest first, and the index of the one that steps next."""

    demes: list[TrackedDeme]
    next_size: int
    turn: int = 0


class Interleaved(Strategy, Demes):
    """Populations of growing size take turns, and a larger one that overtakes ends the smaller.

    After the parameter-less GA of Harik and Lobo (1999). `population` is the first size.
    """

    objectives = "any"
    uses = Deme.uses

    growth: float = Field(2.0, ge=1, le=16, description="Each size over the one before.")
    pace: int = Field(4, ge=2, description="A population's generations for one of the next.")
    patience: int = Field(
        8, ge=1, description="Generations without a better best or median that end a population."
    )

    def start(self, context: Context) -> Schedule:
        return Schedule([], self.first_population(context.problem, context.algorithm))

    def step(self, state: Schedule, context: Context) -> Steps[None]:
        if state.turn == len(state.demes):
            state.demes.append(TrackedDeme(Deme.new(state.next_size, context)))
            state.next_size = grown_size(
                state.next_size, self.growth, context, _LARGEST_POPULATION, _MOST_BYTES
            )
        current = state.demes[state.turn]
        improved_at = context.improved_at
        yield from current.deme.step(context)
        current.review(context.improved_at > improved_at, context)
        smaller = state.demes[: state.turn]
        overtaken = [i for i, other in enumerate(smaller) if np.all(current.median < other.median)]
        if current.idle >= self.patience or current.deme.ending:
            state.demes.pop(state.turn)
        else:
            state.turn = state.turn + 1 if current.deme.age % self.pace == 0 else 0
        if overtaken:
            del state.demes[: overtaken[-1] + 1]
            state.turn = max(0, state.turn - overtaken[-1] - 1)

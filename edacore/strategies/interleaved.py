"""One population, or growing populations side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from edacore.contracts.kinds import Strategy
from edacore.engine.context import Context
from edacore.population import Steps
from edacore.state import State
from edacore.strategies.deme import Deme

# Constants, not the machine's memory, so that a seed gives one result everywhere.
_LARGEST_POPULATION = 2**18
_LARGEST_BYTES = 2**30


class Single(Strategy):
    """One population of a fixed size, until it converges."""

    objectives = "any"
    uses = Deme.uses
    offers = ("demes",)

    def start(self, context: Context) -> Deme:
        return Deme.new(self.first_population(context.problem, context.algorithm), context)

    def step(self, state: Deme, context: Context) -> Steps[None]:
        yield from state.step(context)
        if reason := state.ending:
            context.stop(reason)


@dataclass
class Runner(State):
    deme: Deme
    # The records of its best and its median cost, in each objective.
    best: Any = np.inf
    median: Any = np.inf
    idle: int = 0

    def review(self, advanced_the_run: bool) -> None:
        population = self.deme.population
        costs = population.costs if population.vectors is None else population.vectors
        middle = len(costs) // 2
        best, median = costs.min(axis=0), np.partition(costs, middle, axis=0)[middle]
        improved = advanced_the_run or ((best < self.best) | (median < self.median)).any()
        self.idle = 0 if improved else self.idle + 1
        self.best, self.median = np.minimum(best, self.best), np.minimum(median, self.median)


@dataclass
class Relay(State):
    runners: list[Runner]
    next_size: int
    turn: int = 0


class Interleaved(Strategy):
    """Populations of growing size take turns, and a larger one that overtakes ends the smaller.

    After the parameter-less GA of Harik and Lobo (1999). `population` is the first size.
    """

    objectives = "any"
    uses = Deme.uses
    offers = ("demes",)

    growth: float = Field(2.0, ge=1, le=16, description="Each size over the one before.")
    pace: int = Field(4, ge=2, description="A population's generations for one of the next.")
    patience: int = Field(
        8, ge=1, description="Generations without a better best or median that end a population."
    )

    def start(self, context: Context) -> Relay:
        return Relay([], self.first_population(context.problem, context.algorithm))

    def step(self, state: Relay, context: Context) -> Steps[None]:
        if state.turn == len(state.runners):
            state.runners.append(Runner(Deme.new(state.next_size, context)))
            state.next_size = self._grown(state.next_size, context)
        runner = state.runners[state.turn]
        improved_at = context.improved_at
        yield from runner.deme.step(context)
        runner.review(context.improved_at > improved_at)
        smaller = state.runners[: state.turn]
        overtaken = [i for i, other in enumerate(smaller) if np.all(runner.median < other.median)]
        if runner.idle >= self.patience or runner.deme.ending:
            state.runners.pop(state.turn)
        else:
            state.turn = state.turn + 1 if runner.deme.age % self.pace == 0 else 0
        if overtaken:
            del state.runners[: overtaken[-1] + 1]
            state.turn = max(0, state.turn - overtaken[-1] - 1)

    def _grown(self, size: int, context: Context) -> int:
        grown = round(size * self.growth)
        fits = context.algorithm.memory(context.problem, grown) <= _LARGEST_BYTES
        return grown if fits and grown <= _LARGEST_POPULATION else size

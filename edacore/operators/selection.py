"""Chooses the solutions from which a model learns."""

import math

import numpy as np
from pydantic import Field

from edacore.contracts.kinds import Context, Selection
from edacore.population import Population


class Truncation(Selection):
    """The best part of the population, best first."""

    fraction: float = Field(0.5, gt=0, le=1, description="The part that is selected.")

    def select(self, population: Population, context: Context) -> Population:
        return population.best(max(1, math.floor(self.fraction * len(population) + 1e-9)))


class Tournament(Selection):
    """Winners of tournaments without replacement: all solutions play equally often."""

    size: int = Field(2, ge=1, le=1024, description="The solutions in one tournament.")
    fraction: float = Field(1.0, gt=0, le=1, description="Winners, as a part of the population.")

    def select(self, population: Population, context: Context) -> Population:
        count = max(1, round(self.fraction * len(population)))
        rounds = math.ceil(count * self.size / len(population))
        players = np.concatenate([context.rng.permutation(len(population)) for _ in range(rounds)])
        players = players[: count * self.size].reshape(count, self.size)
        winners = players[np.arange(count), population.costs[players].argmin(axis=1)]
        return population.take(winners)

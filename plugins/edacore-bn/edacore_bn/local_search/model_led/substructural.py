"""Substructural hill climbing (Lima, Pelikan, Sastry, Butz, Goldberg and Lobo, 2006)."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from edacore import Array, Context, Population, Steps
from edacore_bn.local_search.model_led.base import ModelLedSearch, fitness_model
from edacore_bn.models.families import Families
from edacore_bn.surrogates.fitness_model import Fit


class SubstructuralClimber(ModelLedSearch):
    """Gives a variable and its parents their best estimated values, one family after another."""

    fraction: float = Field(0.001, gt=0, le=1, description="The part of the offspring that climbs.")
    acceptance: Literal["evaluated", "estimated"] = Field(
        "evaluated", description="Which cost a change must improve."
    )
    fit: Fit = "averages"

    def search(self, offspring: Population, families: Families, context: Context) -> Steps[None]:
        model = fitness_model(families, offspring, self.fit, context)
        rows = context.rng.permutation(len(offspring))[: math.ceil(self.fraction * len(offspring))]
        climbers, estimated = offspring.take(rows), self.acceptance == "estimated"
        if estimated:
            climbers.costs = model.estimate(climbers.genomes)
        for scope, table in zip(model.families.scopes, model.tables(), strict=True):
            best = np.array(np.unravel_index(table.argmin(), families.alphabet[scope]))
            moving = np.flatnonzero((climbers.genomes[:, scope] != best).any(axis=1))
            if not len(moving):
                continue
            trials = climbers.genomes[moving]
            trials[:, scope] = best
            costs = (
                model.estimate(trials) if estimated else (yield from context.evaluate(trials)).costs
            )
            _accept(climbers, moving, Population(trials, costs))
        if estimated:
            climbers = yield from context.evaluate(climbers.genomes)
        _accept(offspring, rows, climbers)


def _accept(holders: Population, rows: Array, trials: Population) -> None:
    better = np.flatnonzero(trials.costs < holders.costs[rows])
    holders.put(rows[better], trials.take(better))

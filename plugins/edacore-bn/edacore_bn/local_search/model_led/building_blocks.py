"""Building-block mutation (Sastry and Goldberg, 2004)."""

import numpy as np
from pydantic import Field

from edacore import Context, Genomes, Population, Steps
from edacore_bn.local_search.model_led.base import ModelLedSearch
from edacore_bn.models.families import Families

_BATCH_BYTES = 2**22


class BuildingBlockMutation(ModelLedSearch):
    """Tries every configuration of one group after another on the best offspring."""

    count: int = Field(1, ge=1, description="How many of the best offspring are mutated.")
    samples: int = Field(
        1, ge=1, le=10**6, description="Evaluations that are averaged for a trial, under noise."
    )

    def search(self, offspring: Population, families: Families, context: Context) -> Steps[None]:
        groups = families.maximal()
        for row in np.argsort(offspring.costs, kind="stable")[: self.count, None]:
            mutant = yield from mutate_blocks(offspring.take(row), groups, self.samples, context)
            offspring.put(row, mutant)


def mutate_blocks(
    best: Population, groups: Families, samples: int, context: Context
) -> Steps[Population]:
    """`best` is one solution. Where trials are averaged, it is a trial like any other."""
    for scope in groups.scopes:
        configurations = groups.configurations(scope)
        if samples == 1:
            configurations = configurations[(configurations != best.genomes[0, scope]).any(axis=1)]
        rivals, room = best.best(int(samples == 1)), _room(best.genomes)
        for first in range(0, len(configurations), room):
            trials = best.genomes.repeat(len(configurations[first : first + room]), axis=0)
            trials[:, scope] = configurations[first : first + room]
            rivals = rivals.join((yield from _averaged(trials, samples, context))).best(1)
        best = rivals
    return best


def _averaged(trials: Genomes, samples: int, context: Context) -> Steps[Population]:
    if samples == 1:
        return (yield from context.evaluate(trials))
    means, room = np.zeros(len(trials)), _room(trials)
    for row in range(len(trials)):
        for done in range(0, samples, room):
            copies = trials[[row]].repeat(min(room, samples - done), axis=0)
            means[row] += ((yield from context.evaluate(copies)).costs / samples).sum()
            trials[row] = copies[0]
    return Population(trials, np.where(np.isnan(means), np.inf, means))


def _room(genomes: Genomes) -> int:
    return max(1, _BATCH_BYTES // int(genomes[0].nbytes))

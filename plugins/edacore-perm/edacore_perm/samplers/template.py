"""Offspring that are members of the population with a part drawn again."""

import numpy as np
from pydantic import Field

from edacore import Array, Context, Genomes, Population, Sampler
from edacore_perm.models.histograms import Resampling


def template_rows(population: Population, count: int, rng: np.random.Generator) -> Array:
    """Every member in turn or, for another count, random members."""
    members = len(population)
    return np.arange(count) if count == members else rng.integers(members, size=count)


class Template(Sampler):
    """Copies each member and draws a part of it again from the model. Tsutsui (2002)."""

    spaces = ("permutation",)
    needs = (Resampling,)

    cuts: int = Field(
        3, ge=2, le=10**6, description="The part is as long as a gap between so many random cuts."
    )

    def sample(
        self, distribution: Resampling, count: int, population: Population, context: Context
    ) -> Genomes:
        genomes = population.genomes[template_rows(population, count, context.rng)]
        size = context.space.width
        shares = 1 - context.rng.random(count) ** (1 / (self.cuts - 1))
        # One element alone could only return to its position.
        amounts = np.minimum(2 + (shares * (size - 1)).astype(int), size)
        distribution.resample(genomes, amounts, context.rng)
        return genomes

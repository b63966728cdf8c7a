"""The Gibbs sampler."""

import numpy as np
from pydantic import Field

from edacore import Context, Genomes, LocalConditionals, Population, Sampler
from edacore_bn.alphabets import SPACES
from edacore_bn.models.markov import EFFORT, Neighborhoods, gibbs_schedule


class Gibbs(Sampler):
    """Redraws one variable after another given all others, from a random start."""

    spaces = SPACES
    needs = (LocalConditionals,)

    effort: float = Field(
        EFFORT, gt=0, le=1e3, description="Draws for each solution, in units of n log n."
    )

    def sample(
        self, distribution: LocalConditionals, count: int, population: Population, context: Context
    ) -> Genomes:
        rng = context.rng
        if isinstance(distribution, Neighborhoods):
            return distribution.sample(count, rng, self.effort)
        genomes = context.space.random(count, rng)
        for variable in gibbs_schedule(np.ones(genomes.shape[1], bool), self.effort, rng):
            bounds = distribution.given_others(genomes, variable)[:, :-1].cumsum(axis=1)
            genomes[:, variable] = (bounds <= rng.random((count, 1))).sum(axis=1)
        return genomes

"""The Gibbs sampler."""

from pydantic import Field

from edacore import Context, Genomes, LocalConditionals, Population, Sampler
from edacore_bn.alphabets import SPACES
from edacore_bn.models.markov import EFFORT, Neighborhoods


class Gibbs(Sampler):
    """Redraws one variable after another given its neighbours, from a random start."""

    spaces = SPACES
    needs = (LocalConditionals,)

    effort: float = Field(
        EFFORT, gt=0, le=1e3, description="Draws for each solution, in units of n log n."
    )

    def sample(
        self, distribution: Neighborhoods, count: int, population: Population, context: Context
    ) -> Genomes:
        return distribution.sample(count, context.rng, self.effort)

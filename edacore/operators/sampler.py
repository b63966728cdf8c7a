"""The sampler for models that can be sampled exactly."""

from edacore.arrays import Genomes
from edacore.contracts.capabilities import ExactSampling
from edacore.contracts.kinds import Context, Sampler
from edacore.population import Population


class Ancestral(Sampler):
    """Draws each solution afresh along the model's own factorisation, parents first."""

    objectives = "any"
    needs = (ExactSampling,)

    def sample(
        self, distribution: ExactSampling, count: int, population: Population, context: Context
    ) -> Genomes:
        return context.draw_valid(lambda rows: distribution.sample(rows, context.rng), count)

"""The sampler for models that can be sampled exactly."""

from typing import Any

from edacore.contracts.capabilities import ExactSampling
from edacore.contracts.kinds import Sampler
from edacore.engine.context import Context
from edacore.population import Genomes, Population


class Ancestral(Sampler):
    """Draws each solution afresh along the model's own factorisation, parents first."""

    objectives = "any"
    needs = (ExactSampling,)

    def sample(
        self, distribution: Any, count: int, population: Population, context: Context
    ) -> Genomes:
        genomes: Genomes = distribution.sample(count, context.rng)
        return genomes

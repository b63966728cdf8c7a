"""The capabilities of distributions that parts of more than one plugin rely on."""

from typing import Protocol

import numpy as np

from edacore.components.capability import capability
from edacore.population import Array, Genomes


@capability
class ExactSampling(Protocol):
    """A distribution that can be sampled without a chain or a template."""

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """`count` independent genomes."""


@capability
class LogProbability(Protocol):
    """A distribution that can score genomes."""

    def log_prob(self, genomes: Genomes) -> Array:
        """The natural logarithm of each row's probability, or of its density."""

"""The capabilities that parts of more than one plugin rely on."""

from typing import Protocol

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.components.capability import capability


@capability
class ExactSampling(Protocol):
    """A distribution that can be sampled without a chain or a template."""

    @property
    def collapsed(self) -> bool:
        """Whether it can no longer sample anything new."""

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """`count` independent genomes."""


@capability
class LogProbability(Protocol):
    """A distribution that can score genomes."""

    def log_prob(self, genomes: Genomes) -> Array:
        """The natural logarithm of each row's probability, or of its density."""


@capability
class LinkageSets(Protocol):
    """A distribution that says which variables belong together."""

    def linkage_sets(self) -> list[Array]:
        """Sorted arrays of variables. They may overlap."""


@capability
class ConditionalTables(Protocol):
    """A Bayesian network over discrete variables that can write out its tables."""

    def conditional_tables(self) -> tuple[Array, list[Array], list[Array]]:
        """An order with parents first, each variable's parents, and its table.

        `tables[v][tuple(x[parents[v]])]` holds the probabilities of the values of `v`.
        """


@capability
class ParentConditionals(Protocol):
    """A Bayesian network over discrete variables that can be asked about one variable at a time."""

    @property
    def order(self) -> Array:
        """The variables, parents first."""

    def given_parents(self, genomes: Genomes, variable: int) -> Array:
        """For each row, the probabilities of the variable's values given the row's parents."""


@capability
class LocalConditionals(Protocol):
    """A distribution over discrete variables that a Gibbs sampler can draw from."""

    def given_others(self, genomes: Genomes, variable: int) -> Array:
        """For each row, the probabilities of the variable's values given all other variables."""

"""What a model learns, as components see it."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.components.capability import placeholder
from edacore.spaces.variables import Variables
from edacore.state import State


class Distribution(State):
    """A learned model: a dataclass of arrays. A run keeps the one that sampled its best."""

    @property
    def directed(self) -> bool:
        """Whether its `edges` have a direction."""
        return True

    @property
    def collapsed(self) -> bool:
        """Whether it can no longer sample anything new."""
        return False

    @property
    def changes_in_place(self) -> bool:
        """Whether its strategy updates it without a copy, so that the trace must make one."""
        return False

    @placeholder
    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """`count` independent genomes. A subclass that has this offers `ExactSampling`."""
        raise NotImplementedError

    def edges(self) -> Array:
        """Its dependencies, as distinct rows of (parent, child)."""
        return np.empty((0, 2), np.int64)

    def names(self) -> list[str] | None:
        """Distinct names of what `edges` joins, if that is not the space's variables."""
        return None

    def as_law(self, variables: Variables) -> Law | None:
        """The same distribution in a form that users can query and save, if it has one.

        One that offers `ConditionalTables` or `LogProbability` need not write this.
        """
        return None


@dataclass
class SavedStructure(Distribution):
    """The part of a model that a result file keeps."""

    pairs: Array
    is_directed: bool

    @property
    def directed(self) -> bool:
        return self.is_directed

    def edges(self) -> Array:
        return self.pairs


class Proposal(NamedTuple):
    """Rows that agree with some fixed values, and the logarithms of their importance weights.

    The mean weight estimates the probability, or density, of those values. No weight exceeds the
    bound, and where all reach it the rows are exact draws given the values.
    """

    rows: Array
    log_weights: Array
    log_bound: float

    @classmethod
    def exact(cls, rows: Array, log_evidence: float) -> Proposal:
        """Exact draws, given values that have this log-probability."""
        return cls(rows, np.full(len(rows), log_evidence), log_evidence)


class Law(Distribution):
    """A distribution over the rows of `Variables` that can be sampled, scored and conditioned.

    It is a dataclass, which a model file holds under the name of its class.
    """

    @abstractmethod
    def log_prob(self, rows: Array) -> Array:
        """The natural logarithm of each row's probability, or of its density."""

    @abstractmethod
    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        """Weighted rows that agree with `fixed`, a row with NaN for each free variable."""

    def marginals(self) -> dict[int, Array]:
        """The probabilities of the codes of each variable for which they can be worked out."""
        return {}

    def tables(self) -> tuple[Array, list[Array], list[Array]] | None:
        """If it is a Bayesian network: what `ConditionalTables` gives."""
        return None

    def normal(self) -> tuple[Array, Array] | None:
        """The mean and covariance of its normal part, with NaN for variables outside that."""
        return None

    def check(self, variables: Variables) -> None:
        """Raise `ValueError` if numbers that came from a file would mislead compiled code."""

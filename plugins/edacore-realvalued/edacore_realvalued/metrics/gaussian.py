"""Scores of Gaussian networks, in nats, as tables by the number of parents."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Metric, capability


class GaussianScores(NamedTuple):
    """With `k` parents a variable scores `constant[k] - fit[k] * log(r) - volume * log(d)`.

    Take the correlation matrix with `ridge` added to its diagonal. Then `r` is the variable's
    variance given its parents, and `d` the determinant of the parents' block.
    """

    constant: Array
    fit: Array
    volume: float
    ridge: float


@capability
class GaussianMetric(Metric):
    """A metric for linear Gaussian networks. Higher is better."""

    @abstractmethod
    def tables(self, rows: int, most_parents: int) -> GaussianScores:
        """Tables for 0 to `most_parents` parents."""


def _schwarz(rows: int, most_parents: int) -> Array:
    return 0.5 * math.log(rows) * np.arange(most_parents + 1)


class GaussianBIC(GaussianMetric):
    """The Bayesian information criterion of a linear Gaussian network. Schwarz (1978)."""

    penalty: float = Field(
        1.0, ge=0, le=1e3, description="For each edge, in units of log(solutions) / 2."
    )

    def tables(self, rows: int, most_parents: int) -> GaussianScores:
        fit = np.full(most_parents + 1, rows / 2)
        # The ridge keeps an exact dependence from scoring infinitely well.
        return GaussianScores(-self.penalty * _schwarz(rows, most_parents), fit, 0.0, 1e-12)


class BGe(GaussianMetric):
    """The Bayesian Gaussian equivalent metric, on standardised data. Geiger and Heckerman (1994).

    The normal-Wishart prior is centred on the data's mean, with independent variables.
    """

    sample_size: float = Field(
        1.0, gt=0, le=1e6, description="The prior's weight, as a number of solutions."
    )
    penalty: float = Field(
        0.5, ge=0, le=1e3, description="For each edge, in units of log(solutions) / 2."
    )

    def tables(self, rows: int, most_parents: int) -> GaussianScores:
        # The Wishart has `extra` more degrees of freedom than there are variables.
        extra = self.sample_size + 1
        ridge = self.sample_size**2 / (self.sample_size + 1) / rows
        parents = np.arange(most_parents + 1)
        prior, posterior = (extra + parents + 1) / 2, (rows + extra + parents + 1) / 2
        gammas = [math.lgamma(b) - math.lgamma(a) for a, b in zip(prior, posterior, strict=True)]
        constant = gammas + (prior + parents / 2) * math.log(ridge)
        penalty = self.penalty * _schwarz(rows, most_parents)
        return GaussianScores(constant - penalty, posterior, 0.5, ridge)

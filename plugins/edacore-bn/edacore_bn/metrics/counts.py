"""Scores of discrete networks, in nats, as tables by count."""

import math
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from edacore import Array, CountMetric, ScoreTables

Penalty = Annotated[
    float, Field(ge=0, le=1e3, description="For each parameter, in units of log(solutions) / 2.")
]


def _schwarz(rows: int, values: int) -> float:
    """Half the logarithm of the sample size for each free parameter."""
    return 0.5 * math.log(rows) * (values - 1)


def _log_rising(base: float, rows: int) -> Array:
    """log(Gamma(base + n) / Gamma(base)) for n from 0 to `rows`."""
    return np.append(0.0, np.log(base + np.arange(rows)).cumsum())


@lru_cache(maxsize=4)
def _count_logs(rows: int) -> Array:
    """n log n for n from 0 to `rows`."""
    return np.asarray(np.arange(rows + 1) * np.log(np.arange(rows + 1).clip(1)))


def _dirichlet(prior_count: float, rows: int, values: int, penalty: float) -> ScoreTables:
    cell, total = _log_rising(prior_count, rows), -_log_rising(values * prior_count, rows)
    return ScoreTables(cell, total, penalty * _schwarz(rows, values))


class BDe(CountMetric):
    """The likelihood-equivalent Bayesian-Dirichlet metric, with a uniform prior network.

    Heckerman, Geiger and Chickering (1995).
    """

    sample_size: float = Field(
        16.0, gt=0, le=1e6, description="The prior's weight, as a number of solutions."
    )
    penalty: Penalty = 1.0

    def tables(self, rows: int, values: int, contexts: float) -> ScoreTables:
        return _dirichlet(self.sample_size / (contexts * values), rows, values, self.penalty)


class K2(CountMetric):
    """The Bayesian-Dirichlet metric with every prior count 1. Cooper and Herskovits (1992)."""

    penalty: Penalty = 1.0

    def tables(self, rows: int, values: int, contexts: float) -> ScoreTables:
        return _dirichlet(1.0, rows, values, self.penalty)


class BIC(CountMetric):
    """The Bayesian information criterion: the log-likelihood less a penalty. Schwarz (1978)."""

    penalty: Penalty = 1.0

    def tables(self, rows: int, values: int, contexts: float) -> ScoreTables:
        cell = _count_logs(rows).copy()
        return ScoreTables(cell, -cell, self.penalty * _schwarz(rows, values))


class MDL(BIC):
    """The description length of the extended compact GA. Harik (1999)."""

    penalty: float = Field(
        1.0, ge=0, le=1e3, description="For each parameter, in units of log(solutions + 1)."
    )

    def tables(self, rows: int, values: int, contexts: float) -> ScoreTables:
        price = self.penalty * math.log(rows + 1) * (values - 1)
        return super().tables(rows, values, contexts)._replace(penalty=price)

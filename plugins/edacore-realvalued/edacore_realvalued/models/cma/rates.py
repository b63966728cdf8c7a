"""Recombination weights and learning rates, after Akimoto and Hansen (2020)."""

import math
from functools import lru_cache

import numpy as np

from edacore import Array
from edacore_realvalued.kernels.linear import constants

# The rows of the weights and the rates: for the covariance matrix, the scales and the step size.
MATRIX, SCALES, STEP = constants(0, 3)
# The columns of the rates. The step size has a damping and the effective number of parents instead.
PATH, RANK_ONE, RANK_MU = range(3)
DAMPING, PARENTS = 1, 2


@lru_cache(maxsize=64)
def weights_and_rates(axes: int, size: int, ranked: int, active: bool) -> tuple[Array, Array]:
    """For the best `ranked` of a population of `size`. Weights of the worse half are negative."""
    axes = max(axes, 1)
    raw = math.log((max(size, 2) + 1) / 2) - np.log(np.arange(1, ranked + 1))
    good, bad = np.maximum(raw, 0), np.maximum(-raw, 0) * active
    good, bad = good / good.sum(), bad / (bad.sum() or 1)
    parents, rejects = 1 / (good**2).sum(), 1 / ((bad**2).sum() or 1)
    weights, rates = np.tile(good, (3, 1)), np.empty((3, 3))
    for row, freedom in (MATRIX, axes * (axes + 1) / 2), (SCALES, axes):
        one = 1 / (2 * (freedom / axes + 1) * (axes + 1) ** 0.75 + parents / 2)
        mu = min(one * (parents + 1 / parents - 2 + size / (2 * size + 10)), 1 - one)
        rates[row] = math.sqrt(parents * one) / 2, one, mu
        # The last limit keeps the matrix positive definite. The scales cannot turn negative.
        definite = (1 - one - mu) / (axes * mu) if row == MATRIX else math.inf
        weights[row] -= bad * min(1 + one / mu, 1 + 2 * rejects / (parents + 2), definite)
    path = (parents + 2) / (axes + parents + 5)
    damping = 1 + path + 2 * max(0, math.sqrt((parents - 1) / (axes + 1)) - 1)
    rates[STEP] = path, damping, parents
    return weights, rates

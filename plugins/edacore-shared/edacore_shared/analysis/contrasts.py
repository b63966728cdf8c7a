"""Turns a run's evaluations into observations whose errors are about independent and equal.

A search among reals evaluates clusters of near points. What a model misses is then alike within a
cluster, and a test that took the points for independent would find effects everywhere.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from edacore import Array

_BLOCK = 512
# Errors pass for independent if neighbours' differ by this times their size, or more. Wholly
# independent ones differ by 1.4 times.
_DIFFERENCE = 1.3
# An error's size is (distance + floor) ** power * (height above the best + floor) ** power.
# Lower floors would give the last cluster, where a kink fits no product, all of the weight.
_POWERS, _FLOOR = (0.0, 0.5, 1.0), 0.1


@dataclass(frozen=True)
class Contrasts:
    """Each evaluation but the first less its `partners` one, times `weights`.

    Without partners, each less the mean of all.
    """

    partners: Array | None = None
    weights: Array | None = None

    def of(self, table: Array) -> Array:
        """The observations of each row of a table that has a column for each evaluation."""
        if self.partners is None:
            return np.asarray(table - table.mean(axis=-1, keepdims=True))
        return np.asarray((table[..., 1:] - table.take(self.partners, axis=-1)) * self.weights)

    def by_evaluation(self, residuals: Array) -> Array:
        """The transpose of `of`."""
        if self.partners is None:
            return residuals
        weighted = residuals * self.weights
        taken = np.bincount(self.partners, weighted, len(weighted) + 1)
        return np.asarray(np.append(0, weighted) - taken)


def nearest_earlier(points: Array) -> tuple[Array, Array]:
    """For each point but the first, the nearest before it and the distance to that."""
    lengths, partners = (points**2).sum(axis=1), np.zeros(len(points), np.int64)
    for start in range(0, len(points), _BLOCK):
        stop = min(start + _BLOCK, len(points))
        squares = lengths[:stop] - 2 * points[start:stop] @ points[:stop].T
        squares[np.arange(stop) >= np.arange(start, stop)[:, None]] = np.inf
        partners[start:stop] = squares.argmin(axis=1)
    return partners[1:], np.linalg.norm(points[1:] - points[partners[1:]], axis=1)


def likeliest(errors: Array, values: Array, partners: Array, distances: Array) -> Contrasts:
    """The contrasts under which a model's errors are likeliest, as Laplace noise."""

    def surprise(observed: Array, sizes: Array) -> float:
        return float(np.log(np.abs(observed / sizes).mean() + 1e-300) + np.log(sizes).mean())

    # The search crowds at one end of the values, which is the best whichever way it went.
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    heights = np.abs(values - (low if middle - low < high - middle else high)) / (high - low)
    heights, steps = np.maximum(heights[1:], heights[partners]), errors[1:] - errors[partners]
    options = (
        (distances + _FLOOR) ** along * (heights + _FLOOR) ** up
        for along, up in product(_POWERS, repeat=2)
    )
    sizes = min(options, key=lambda each: surprise(steps, each))
    if surprise(_DIFFERENCE * (errors - np.median(errors)), np.ones(1)) <= surprise(steps, sizes):
        return Contrasts()
    return Contrasts(partners, 1 / sizes)

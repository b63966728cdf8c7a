"""A Gaussian process for one output, on a scale that its likelihood chooses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore_shared.surrogates.covariance import Covariance, Tuning, squares

# Where each logarithmic scale bends, in medians above the least value. The first is a line.
_KNEES = np.array([np.inf, 3.0, 0.5, 0.1, 0.01])
_WIDEST_RATIO = 1e30
_JITTER = 1e-13
# With more points than this, a fit tunes the covariance once and not twice.
_FEW_POINTS = 100
_SMALLEST_BLOCK = 32


class Warp(NamedTuple):
    """A value's level is `(log1p((value - least) / knee) - middle) / spread`."""

    least: float
    knee: float
    middle: float
    spread: float

    def values(self, levels: Array) -> Array:
        logs = np.minimum(levels * self.spread + self.middle, 200)
        return np.asarray(self.least + self.knee * np.expm1(logs))

    def slope(self, level: float) -> float:
        """The change in value for a unit of level."""
        return float(self.knee * self.spread * np.exp(min(level * self.spread + self.middle, 200)))


@dataclass
class GaussianProcess:
    """A posterior over levels.

    Attributes:
        points: those that it was fitted to, weighted.
        whitener: the inverse of their covariance matrix's Cholesky factor.
        factors: what each point's covariance adds to the mean.
        variance: the factor of all covariances.
    """

    covariance: Covariance
    warp: Warp
    points: Array
    whitener: Array
    factors: Array
    variance: float

    @classmethod
    def fit(cls, points: Array, values: Array, groups: Array, tuning: Tuning) -> "GaussianProcess":
        """`points` should have lengths of about 1, and `values` be finite. Advances `tuning`."""
        warps, levels, log_slopes = _warped(values)
        count, flat = len(values), not levels.any()
        for _ in range(1 if flat or count > _FEW_POINTS else 2):
            covariance = tuning.covariance(groups)
            weighted = points * covariance.weights
            pairs = covariance.pairs(weighted, weighted)
            heights = (levels[tuning.warp] - levels[tuning.warp].min()) ** 2
            noise = covariance.noise + covariance.rising_noise * heights
            whitener = _inverse(_cholesky(covariance.of(pairs), noise))
            if flat:
                return cls(covariance, warps[0], weighted, whitener, np.zeros(count), 1.0)
            whitened = levels @ whitener.T
            variances = squares(whitened) / count
            best = tuning.warp = int(np.argmax(log_slopes - count / 2 * np.log(variances)))
            factors = whitened[best] @ whitener
            pull = np.outer(factors, factors / variances[best]) - whitener.T @ whitener
            tuning.climb(covariance.slopes(weighted, pairs, pull, heights), groups)
        return cls(covariance, warps[best], weighted, whitener, factors, float(variances[best]))

    @property
    def noise(self) -> float:
        """The deviation of what it cannot explain near the least value, in the values' unit."""
        deviation = (self.variance * self.covariance.noise) ** 0.5
        return float(deviation * self.warp.knee * self.warp.spread)

    def derivatives(self, at: Array) -> tuple[Array, Array]:
        """The mean level's gradient and Hessian in the first features, where the others are 0."""
        weights = self.covariance.weights[: len(at)]
        gradient, hessian = self.covariance.derivatives(at * weights, self.points, self.factors)
        return gradient * weights, hessian * np.outer(weights, weights)


class Forecast:
    """What a process expects at some points. `levels` are the means."""

    def __init__(self, process: GaussianProcess, points: Array) -> None:
        covariance = process.covariance
        self._process, self._points = process, points * covariance.weights
        across = covariance.of(covariance.pairs(self._points, process.points))
        self.levels = across @ process.factors
        self._explained = process.whitener @ across.T
        self._variances = covariance.variances(self._points) - squares(self._explained.T)

    def bound(self, deviations: float) -> Array:
        """The values that lie this many standard deviations above the mean."""
        spread = np.sqrt(self._process.variance * np.maximum(self._variances, 0))
        return self._process.warp.values(self.levels + deviations * spread)

    def expect(self, row: int) -> None:
        """Remove the uncertainty that evaluating this point will remove."""
        covariance, points = self._process.covariance, self._points
        prior = covariance.of(covariance.pairs(points[row : row + 1], points))[0]
        shared = prior - self._explained[:, row] @ self._explained
        explained = shared / np.sqrt(abs(shared[row]) + covariance.noise + 1e-9 * prior[row])
        self._explained = np.vstack([self._explained, explained])
        self._variances -= explained**2


def _warped(values: Array) -> tuple[list[Warp], Array, Array]:
    """Each warp, a row of levels for each, and the sum of the logarithms of its slopes."""
    least = float(values.min())
    heights = values - least
    if not (highest := heights.max()) > 1e-200:
        unit = 1e-9 * abs(least) + 1e-100
        return [Warp(least, unit, 0.0, 1.0)], np.zeros((len(_KNEES), len(values))), np.zeros(1)
    ordered = np.sort(heights[heights > 0])
    typical = max(ordered[(len(ordered) - 1) // 2], highest / _WIDEST_RATIO)
    knees = np.minimum(_KNEES * typical, 1e9 * highest)[:, None]
    logs = np.log1p(heights / knees)
    middles, spreads = logs.mean(axis=1, keepdims=True), logs.std(axis=1, keepdims=True)
    # The least value counts as the next, or the sharpest knee would always be likeliest.
    log_slopes = -np.log((np.maximum(heights, ordered[0]) + knees) * spreads).sum(axis=1)
    warps = [Warp(least, *row) for row in np.hstack([knees, middles, spreads]).tolist()]
    return warps, (logs - middles) / spreads, log_slopes


def _cholesky(matrix: Array, noise: Array) -> Array:
    """The factor of `matrix` plus `noise`, with as much more as rounding makes necessary."""
    diagonal = matrix.diagonal().copy()
    jitter = _JITTER * len(matrix) ** 0.5
    while True:
        np.fill_diagonal(matrix, diagonal * (1 + jitter) + noise)
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            if (jitter := jitter * 100) > 1e3:
                raise


def _inverse(lower: Array) -> Array:
    """Of a triangular matrix, by halves: numpy's own takes several times as long."""
    if len(lower) <= _SMALLEST_BLOCK:
        return np.linalg.inv(lower)
    half, inverse = len(lower) // 2, np.zeros_like(lower)
    first = inverse[:half, :half] = _inverse(lower[:half, :half])
    second = inverse[half:, half:] = _inverse(lower[half:, half:])
    inverse[half:, :half] = -second @ (lower[half:, :half] @ first)
    return inverse

"""The covariance function of the Gaussian process, and how its likelihood tunes it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore import Array, State

# For the logarithm of each of the first six fields of `Covariance`, on points of length about 1.
_PRIOR_MEANS = np.array([0.0, -1.0, -1.0, 0.7, -7.0, -7.0])
_PRIOR_DEVIATIONS = np.array([2.0, 3.0, 5.0, 1.0, 8.0, 8.0])
_LEAST = np.array([-8.0, -10.0, -24.0, -1.8, -26.0, -26.0])
_MOST = np.array([5.0, 5.0, 5.0, 3.2, 3.0, 3.0])
_LARGEST_LOG_WEIGHT = 6.0
# A round bowl is this much likelier than any other quadratic, as the frame is fitted to be one.
_BOWL = 6.0
# Resilient propagation: a stride grows while its gradient keeps its sign, and shrinks otherwise.
_LONGER, _SHORTER = 1.4, 0.6
_FIRST_STRIDE = 0.3


class Pairs(NamedTuple):
    """For each pair of weighted points: their product, and their distance in Matérn's unit."""

    products: Array
    distances: Array
    # The Matérn term's weight times exp(-distance).
    decay: Array
    # The product of their squared lengths.
    lengths: Array


class Covariance(NamedTuple):
    """A constant, a linear, a quadratic and a Matérn 5/2 term, with two kinds of noise.

    Attributes:
        roughness: the reciprocal of the Matérn term's length.
        rising_noise: noise that grows with a value's height above the least, as a relative
            error does.
        weights: each feature's factor.
    """

    linear: float
    quadratic: float
    matern: float
    roughness: float
    noise: float
    rising_noise: float
    weights: Array

    @property
    def constant(self) -> float:
        return 1 + self.linear + self.quadratic + self.matern

    def pairs(self, first: Array, second: Array) -> Pairs:
        products, left, right = first @ second.T, squares(first)[:, None], squares(second)
        distances = self.roughness * np.sqrt(np.maximum(left + right - 2 * products, 0))
        return Pairs(products, distances, self.matern * np.exp(-distances), left * right)

    def of(self, pairs: Pairs) -> Array:
        """The covariances, without noise."""
        total = self.linear * pairs.products + self._quadratic_term(pairs) + _matern_term(pairs)
        return np.asarray(total + self.constant)

    def variances(self, points: Array) -> Array:
        """The prior variance at each weighted point."""
        lengths = squares(points)
        polynomial = lengths * (self.linear + (1 + _BOWL) * self.quadratic * lengths)
        return np.asarray(polynomial + self.matern + self.constant)

    def derivatives(self, at: Array, points: Array, factors: Array) -> tuple[Array, Array]:
        """The gradient and Hessian, in the first `len(at)` weighted features, of the sum of the
        covariances with `points` times `factors`. The other features are taken as 0."""
        head, rough = points[:, : len(at)], self.roughness
        offsets, lengths = at - head, squares(points)
        distances = rough * np.sqrt(squares(offsets) + squares(points[:, len(at) :]))
        decay = self.matern * np.exp(-distances) * factors * (rough**2 / 3)
        bowl = 2 * _BOWL * self.quadratic * (factors @ lengths)
        gradient = (factors * (self.linear + 2 * self.quadratic * (head @ at))) @ head
        gradient += bowl * at - ((1 + distances) * decay) @ offsets
        hessian = (head.T * (2 * self.quadratic * factors)) @ head
        hessian += (offsets.T * (decay * rough**2)) @ offsets
        return gradient, hessian + (bowl - (1 + distances) @ decay) * np.eye(len(at))

    def slopes(self, points: Array, pairs: Pairs, pull: Array, heights: Array) -> Array:
        """The gradient of `sum(pull * covariance matrix) / 2` in the logarithm of each of the
        first six fields, and then of each weight. `heights` multiply the rising noise."""
        products, distances, decay, _ = pairs
        steepness = pull * (1 + distances) * decay
        terms = [
            self.linear * np.vdot(pull, products),
            np.vdot(pull, self._quadratic_term(pairs)),
            np.vdot(pull, _matern_term(pairs)),
            -np.vdot(steepness, distances * distances) / 3,
            self.noise * pull.trace(),
            self.rising_noise * (pull.diagonal() @ heights),
        ]
        steepness *= self.roughness**2 / 3
        across = pull * (self.linear + 2 * self.quadratic * products) + steepness
        own = 2 * _BOWL * self.quadratic * (pull @ squares(points)) - steepness.sum(axis=1)
        weights = ((across @ points + own[:, None] * points) * points).sum(axis=0)
        return np.concatenate([np.array(terms) / 2, weights])

    def _quadratic_term(self, pairs: Pairs) -> Array:
        return np.asarray(self.quadratic * (pairs.products**2 + _BOWL * pairs.lengths))


@dataclass
class Tuning(State):
    """The logarithms of a `Covariance`'s numbers, which climb the posterior a little at each fit.

    Attributes:
        deviations: those of the logarithms' normal priors.
        warp: the index of the last fit's `Warp`.
    """

    logs: Array
    deviations: Array
    strides: Array
    signs: Array
    warp: int = 0

    @classmethod
    def new(cls, latitudes: Array) -> "Tuning":
        """`latitudes` are the prior deviations of the weights' logarithms."""
        logs = np.append(_PRIOR_MEANS, np.zeros(len(latitudes)))
        deviations = np.append(_PRIOR_DEVIATIONS, latitudes)
        return cls(logs, deviations, np.full(len(logs), _FIRST_STRIDE), np.zeros(len(logs)))

    def covariance(self, groups: Array) -> Covariance:
        """`groups` gives each feature the index of its weight."""
        numbers, terms = np.exp(self.logs), len(_PRIOR_MEANS)
        return Covariance._make([*numbers[:terms].tolist(), numbers[terms:][groups]])

    def climb(self, slopes: Array, groups: Array) -> None:
        """Take one step, given the log-likelihood's `Covariance.slopes`."""
        terms, logs = len(_PRIOR_MEANS), self.logs
        gradient = np.concatenate([slopes[:terms], np.bincount(groups, slopes[terms:])])
        gradient -= logs / self.deviations**2
        gradient[:terms] += _PRIOR_MEANS / _PRIOR_DEVIATIONS**2
        signs = np.sign(gradient)
        self.strides *= np.where(signs * self.signs > 0, _LONGER, _SHORTER)
        self.strides = self.strides.clip(
            0.03 * np.minimum(self.deviations, 3), 0.35 * np.minimum(self.deviations, 5)
        )
        self.signs = signs
        logs += signs * self.strides
        logs[:terms] = logs[:terms].clip(_LEAST, _MOST)
        logs[terms:] = logs[terms:].clip(-_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT)


def squares(points: Array) -> Array:
    """Each row's squared length."""
    return np.asarray(np.vecdot(points, points))


def _matern_term(pairs: Pairs) -> Array:
    return np.asarray((1 + pairs.distances * (1 + pairs.distances / 3)) * pairs.decay)

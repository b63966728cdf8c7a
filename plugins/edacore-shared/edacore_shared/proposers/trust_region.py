"""The Gaussian around the best solution, whose size follows success and whose shape curvature."""

import math
from dataclasses import dataclass, field

import numpy as np

from edacore import Array, Genomes, State
from edacore_shared.surrogates.covariance import Tuning, squares
from edacore_shared.surrogates.evidence import Evidence
from edacore_shared.surrogates.features import Features
from edacore_shared.surrogates.gaussian_process import Forecast
from edacore_shared.surrogates.local import Frame, LocalSurrogate

# Steps along each variable, as parts of its range.
FIRST_STEP, WIDEST_STEP = 0.2, 0.5
_LEAST_RADIUS = 1e-10
# After a success the radius is this many times the step, but no less than this part of itself.
_AHEAD, _KEPT = 1.5, 0.8
# A failure's factor with five numbers. With more it is nearer to 1.
_SHRINK = 0.9
# A change within this many deviations of the noise says nothing, so the region grows.
_WITHIN_NOISE, _GROW = 2.0, 1.15
_CLEARLY = 3.0
# The radius stays above this part of the distance to the points that the model rests on.
_FLOOR = 0.3
# How fast the shape follows the curvature with five numbers, and the most that it heeds.
_SHAPE_RATE, _MOST_LOG_CURVATURE = 0.05, 3.0
_LEAST_AXIS = 1e-5


@dataclass
class TrustRegion(State):
    """
    Attributes:
        centre: one genome, with its `violation` and `value`; none before the first result.
        shape: a symmetric matrix of determinant about 1, over the numbers.
        noise: the deviation of what the last model could not explain.
        age: the results that it has seen.
        stalled: those since the last improvement.
    """

    centre: Genomes
    shape: Array
    radius: float
    violation: float = math.inf
    value: float = math.inf
    noise: float = 0.0
    age: int = 0
    stalled: int = 0
    tunings: dict[str, Tuning] = field(default_factory=dict)

    @classmethod
    def new(cls, features: Features) -> "TrustRegion":
        width = len(features.ordered)
        return cls(features.space.empty(), np.eye(width), FIRST_STEP * math.sqrt(width))

    @property
    def collapsed(self) -> bool:
        return 0 < self.radius < _LEAST_RADIUS

    @property
    def clearly_better(self) -> float:
        """The value below which noise does not explain an improvement."""
        return self.value - _CLEARLY * self.noise

    def frame(self, features: Features) -> Frame:
        """Its radius has length 1, and so has at most the step between two whole numbers."""
        return Frame(features, self.centre, self.radius * self.shape + np.diag(features.steps))

    def observe(self, results: Evidence, features: Features, at_once: int) -> None:
        """Move to the best of `results` if it is better. `at_once` evaluations run together."""
        self.age += results.size
        self.stalled += results.size
        best = results.order()[0]
        violation, value = float(results.violations[best]), float(results.objectives[best, 0])
        improved = violation < math.inf and (violation, value) < (self.violation, self.value)
        if self.tunings and (width := len(self.shape)):
            # Results that were chosen together say little more than one of them does.
            weight = min(results.size, at_once) / math.sqrt(at_once)
            change = abs(value - self.value) if violation == self.violation == 0 else math.inf
            if change <= _WITHIN_NOISE * self.noise:
                self.radius *= _GROW ** min(weight, 1 / math.sqrt(at_once))
            elif improved:
                step = self.frame(features).points(results.genomes[best : best + 1])[:, :width]
                kept = _KEPT ** min(weight, 1)
                self.radius *= max(_AHEAD * math.sqrt(squares(step)[0]), kept)
            else:
                self.radius *= _SHRINK ** (weight * math.sqrt(5 / width))
            self.radius = min(self.radius, WIDEST_STEP * math.sqrt(width))
        if improved:
            self.centre, self.violation, self.value = results.genomes[[best]], violation, value
            self.stalled = 0
        elif features.blocks and (violation, value) == (self.violation, self.value):
            self.centre = results.genomes[[best]]  # drift across a plateau

    def follow(self, surrogate: LocalSurrogate, results: int) -> None:
        """Learn from a model that was fitted in its `frame`, after this many new `results`."""
        process, width = surrogate.objectives[0], len(self.shape)
        self.noise = process.noise
        if not width:
            return
        if self.age > 2 * width:
            coarse = surrogate.frame.features.steps > self.radius * self.shape.diagonal()
            self._reshape(process.derivatives(np.zeros(width))[1], ~coarse, min(results, 4))
        reach = math.sqrt(squares(surrogate.points[:, :width]).mean())
        if (growth := _FLOOR * reach / surrogate.radius) > 1:
            self.radius = min(self.radius * growth, WIDEST_STEP * math.sqrt(width))
            surrogate.radius *= growth

    def distrust_luck(self, surrogate: LocalSurrogate) -> None:
        """Under noise, centre on the feasible solution with the best mean rather than value."""
        means = Forecast(surrogate.objectives[0], surrogate.points).bound(0)
        best = np.lexsort((means, surrogate.near.violations))[0]
        self.centre, self.value = surrogate.near.genomes[[best]], float(means[best])
        self.violation = float(surrogate.near.violations[best])

    def _reshape(self, hessian: Array, free: Array, times: int) -> None:
        """Shorten the axes along which the model curves most, among the `free` numbers."""
        if (width := np.count_nonzero(free)) < 2 or not times:
            return
        block = np.ix_(free, free)
        curvatures, directions = np.linalg.eigh(hessian[block])
        logs = np.log(np.abs(curvatures) + 1e-3 * np.abs(curvatures).mean() + 1e-300)
        logs = (logs - logs.mean()).clip(-_MOST_LOG_CURVATURE, _MOST_LOG_CURVATURE)
        rate = min(0.25, _SHAPE_RATE * times * 5 / width)
        change = np.eye(len(free))
        change[block] = (directions * np.exp(-rate * logs)) @ directions.T
        _, lengths, axes = np.linalg.svd(change @ self.shape)
        lengths = np.maximum(lengths, _LEAST_AXIS * lengths[0])
        self.shape = (axes.T * (lengths / np.exp(np.log(lengths).mean()))) @ axes

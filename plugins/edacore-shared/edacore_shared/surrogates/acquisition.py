"""Picks, from many candidates, the few that the surrogate finds worth evaluating."""

from collections.abc import Sequence

import numpy as np

from edacore import Array, pareto
from edacore_shared.surrogates.evidence import Evidence
from edacore_shared.surrogates.gaussian_process import Forecast
from edacore_shared.surrogates.local import LocalSurrogate

# A candidate counts as feasible if it is so by this many standard deviations.
CAUTION = 0.5
_SURE = 3.0
# The directions along which hypervolume is measured.
_RAYS = 128
# The reference point lies this part of the front's extent beyond it.
_MARGIN = 0.3
# Further pending points are only kept at a distance, which is far cheaper.
_MOST_EXPECTED = 32


class Hypervolume:
    """The volume that a front dominates, as a mean over rays from a reference point."""

    def __init__(self, front: Array, spread: Array, rng: np.random.Generator) -> None:
        """`spread` is each objective's typical range, for a front that is only a point."""
        extent = np.maximum(np.ptp(front, axis=0), 0.1 * spread) + 1e-100
        self._reference = front.max(axis=0) + _MARGIN * np.maximum(extent, spread)
        rays = np.abs(rng.standard_normal((_RAYS, front.shape[1])))
        self._rays = rays / np.linalg.norm(rays, axis=1, keepdims=True) * (1 + _MARGIN) * extent
        self._reach = self._lengths(front).max(axis=0)

    @classmethod
    def of(cls, evidence: Evidence, rng: np.random.Generator) -> "Hypervolume | None":
        """That of the evidence's front; None with one objective."""
        if evidence.objectives.shape[1] == 1:
            return None
        quartiles = np.quantile(evidence.objectives[evidence.worked], [0.25, 0.75], axis=0)
        return cls(evidence.objectives[front_of(evidence)], quartiles[1] - quartiles[0], rng)

    def gains(self, vectors: Array) -> Array:
        """What each row would add. If that is nothing, by how much it falls short, negated."""
        lengths, power = self._lengths(vectors), vectors.shape[1]
        added = (np.maximum(lengths, self._reach) ** power - self._reach**power).mean(axis=1)
        return np.asarray(np.where(added > 0, added, (lengths - self._reach).max(axis=1)))

    def add(self, vector: Array) -> None:
        self._reach = np.maximum(self._reach, self._lengths(vector[None])[0])

    def _lengths(self, vectors: Array) -> Array:
        room = (self._reference - vectors).T[:, :, None] / self._rays.T[:, None]
        return np.asarray(np.minimum(room.min(axis=0), 1e6))


class Acquisition:
    """Orders points by predicted violation, and then by an optimistic bound on the objective or,
    with several, on the hypervolume that they add."""

    def __init__(self, surrogate: LocalSurrogate, points: Array, front: Hypervolume | None) -> None:
        self._points, self._front, self._expected = points, front, 0
        self._forecasts = [Forecast(process, points) for process in surrogate.objectives]
        self._violations = np.zeros(len(points))
        for process, scale, tolerance in surrogate.limits:
            forecast = Forecast(process, points)
            if tolerance is None:
                excess = forecast.bound(CAUTION)
            else:
                excess = np.maximum(forecast.bound(CAUTION), -forecast.bound(-CAUTION)) - tolerance
            self._violations += np.maximum(excess, 0) / scale

    def order(self, optimism: float) -> Array:
        """The rows, best first. The bound lies `optimism` standard deviations below the mean."""
        bounds = self._bounds(-optimism)
        scores = bounds[:, 0] if self._front is None else -self._front.gains(bounds)
        return np.lexsort((scores, self._violations))

    def surely_below(self, value: float) -> Array:
        """Which points the first objective's model is sure to lie below this value."""
        return self._forecasts[0].bound(_SURE) < value

    def expect(self, row: int) -> None:
        """Allow for this point's being evaluated, in the belief that it will be as predicted."""
        if self._front is not None and not self._violations[row]:
            self._front.add(self._bounds(0)[row])
        if self._expected < _MOST_EXPECTED:
            self._expected += 1
            for forecast in self._forecasts:
                forecast.expect(row)

    def pick(self, allowed: Array, optimisms: Sequence[float], spacing: float) -> list[int]:
        """An `allowed` row for each of `optimisms`, while any lies `spacing` from the others."""
        allowed, picked = allowed.copy(), []
        orders: dict[float, Array] = {}
        for optimism in optimisms:
            if not allowed.any():
                break
            if optimism not in orders:
                orders[optimism] = self.order(optimism)
            row = int(orders[optimism][allowed[orders[optimism]].argmax()])
            picked.append(row)
            if len(picked) < len(optimisms):
                allowed &= distances(self._points, self._points[row : row + 1])[:, 0] > spacing
                allowed[row] = False
                if self._expected < _MOST_EXPECTED:
                    orders.clear()
                    self.expect(row)
        return picked

    def _bounds(self, deviations: float) -> Array:
        return np.column_stack([forecast.bound(deviations) for forecast in self._forecasts])


def front_of(evidence: Evidence) -> Array:
    """The rows that no other dominates, among those with the least violation."""
    rows = np.flatnonzero(evidence.violations == evidence.violations.min())
    return rows[pareto.undominated(evidence.objectives[rows])]


def distances(first: Array, second: Array) -> Array:
    """From each row of `first` to each of `second`."""
    lengths = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    return np.asarray(np.sqrt(np.maximum(lengths - 2 * first @ second.T, 0)))

"""Four ways to cut a variable's range into bins."""

import numpy as np
from pydantic import Field

from edacore import Array
from edacore.kernels import Word, inline, jit, parallel_for, random_bits, random_key, uniform
from edacore_realvalued.models.discretized.model import Discretized

_MOST_LLOYD_ROUNDS = 20


def _between(cuts: Array, low: Array, high: Array) -> tuple[Array, Array]:
    return np.column_stack([low, cuts]), np.column_stack([cuts, high])


class FixedWidth(Discretized):
    """A discrete model over bins of equal width. Tsutsui, Pelikan and Goldberg (2001)."""

    def intervals(
        self, values: Array, low: Array, high: Array, age: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        parts = np.arange(1, self.bins) / self.bins
        return _between(low[:, None] + np.outer(high - low, parts), low, high)


class FixedHeight(Discretized):
    """A discrete model over bins that hold equally many of the selected solutions."""

    def intervals(
        self, values: Array, low: Array, high: Array, age: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        bins = min(self.bins, values.shape[1])
        firsts = np.arange(1, bins) * values.shape[1] // bins
        return _between((values[:, firsts - 1] + values[:, firsts]) / 2, low, high)


class KMeans(Discretized):
    """A discrete model over each variable's clusters. Pelikan, Goldberg and Tsutsui (2003)."""

    def intervals(
        self, values: Array, low: Array, high: Array, age: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        offsets = values - values[:, :1]
        cuts = np.outer(offsets[:, -1], np.arange(1, self.bins) / self.bins)
        totals = np.zeros((len(values), values.shape[1] + 1))
        np.cumsum(offsets, axis=1, out=totals[:, 1:])
        parallel_for(_lloyd, len(values), offsets, totals, cuts, item_ns=200 * self.bins)
        return _between(np.minimum(values[:, :1] + cuts, high[:, None]), low, high)


class SplitOnDemand(Discretized):
    """A discrete model over crowded intervals split at random. Chen, Liu and Chen (2006).

    Intervals that hold no solution get no code.
    """

    bins: int = Field(64, ge=2, le=256, description="The most bins of one variable.")
    split_rate: float = Field(
        0.1, gt=0, le=1, description="At first, an interval with this part of the solutions splits."
    )
    decay: float = Field(0.99, gt=0, le=1, description="The rate's factor in each generation.")

    def intervals(
        self, values: Array, low: Array, high: Array, age: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        crowd = self.split_rate * self.decay**age * values.shape[1]
        lows, highs = np.zeros((2, len(values), self.bins))
        lows[:, 0], highs[:, 0] = low, high
        rule = crowd, random_key(rng)
        parallel_for(_split, len(values), values, *rule, lows, highs, item_ns=50 * self.bins)
        return lows, highs


@jit
def _lloyd(start: int, stop: int, values: Array, totals: Array, cuts: Array) -> None:
    """Move the cuts halfway between the clusters' means. Those of empty clusters become inf."""
    rows, most = values.shape[1], cuts.shape[1]
    for v in range(start, stop):
        for _ in range(_MOST_LLOYD_ROUNDS):
            first, kept, centre, moved = 0, 0, 0.0, False
            for i in range(most + 1):
                last = _rank(values[v], cuts[v, i], first, rows) if i < most else rows
                if last > first:
                    before, centre = centre, (totals[v, last] - totals[v, first]) / (last - first)
                    if first:
                        moved |= cuts[v, kept] != (before + centre) / 2
                        cuts[v, kept] = (before + centre) / 2
                        kept += 1
                    first = last
            for i in range(kept, most):
                cuts[v, i] = np.inf
            if not moved:
                break


@jit
def _split(
    start: int, stop: int, values: Array, crowd: float, key: Word, lows: Array, highs: Array
) -> None:
    """Split each crowded interval once in each pass, so that a lack of bins is shared fairly."""
    rows, most = values.shape[1], lows.shape[1]
    # Interval `i` holds the values from rank `ranks[i]` to `ranks[i + 1]`.
    ranks = np.empty(most + 1, np.int64)
    for v in range(start, stop):
        points, low, high, own = values[v], lows[v], highs[v], random_bits(key, v)
        ranks[0], ranks[1], count, draws, drawn_before = 0, rows, 1, 0, -1
        while draws > drawn_before:
            drawn_before, i = draws, 0
            while i < count < most:
                first, last = ranks[i], ranks[i + 1]
                if last - first >= crowd and points[first] < points[last - 1]:
                    cut = low[i] + (high[i] - low[i]) * uniform(own, draws)
                    middle, draws = _rank(points, cut, first, last), draws + 1
                    if middle == first:
                        low[i] = cut
                    elif middle == last:
                        high[i] = cut
                    else:
                        for j in range(count, i, -1):
                            low[j], high[j], ranks[j + 1] = low[j - 1], high[j - 1], ranks[j]
                        high[i], low[i + 1], ranks[i + 1] = cut, cut, middle
                        count, i = count + 1, i + 1
                i += 1


@inline
def _rank(values: Array, cut: float, first: int, last: int) -> int:
    """Where ascending values reach the cut, between two ranks."""
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if values[middle] < cut else (first, middle)
    return first

"""The randomised leader algorithm, and the options of the models that use it."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context
from edacore.kernels import Word, below, inline, jit, parallel_for, random_bits, random_key
from edacore_realvalued.kernels.linear import ZERO
from edacore_realvalued.models.gaussian.single import GaussianNetwork

# Fewer solutions give no usable variance, so they join the nearest larger cluster.
_SMALLEST_CLUSTER = 4


class _Sets(NamedTuple):
    """Set `g` has `variables[starts[g]:starts[g + 1]]`, and at most `limits[g]` clusters."""

    starts: Array
    variables: Array
    limits: Array


class _Points(NamedTuple):
    """Each variable's values, and the factor on its differences."""

    columns: Array
    scales: Array


class Clustered(GaussianNetwork):
    """A model that fits its networks within clusters of solutions."""

    uses = {"metric": "gaussian-bic", "restriction": "none"}

    threshold: float = Field(
        0.3, gt=0, le=1, description="A solution this far from every leader starts a cluster."
    )
    clusters: int = Field(10, ge=1, le=1000, description="The most clusters.")

    def clustered(self, columns: Array, labels: Array, context: Context) -> Array:
        """Each solution's cluster, from 0, within each set of variables that share a label.

        A distance is a root mean square, over variables scaled to their selected range.
        """
        sizes, rows, spans = np.bincount(labels), columns.shape[1], np.ptp(columns, axis=1)
        starts, variables = np.append(0, sizes.cumsum()), labels.argsort(kind="stable")
        # A cluster needs several solutions for each of its variables.
        limits = np.minimum(self.clusters, 1 + rows // (10 + 5 * sizes))
        points = _Points(columns, 1 / np.where(spans, spans, 1))
        sets, found = _Sets(starts, variables, limits), np.empty((len(sizes), rows), int)
        rule = self.threshold, random_key(context.rng)
        item_ns = rows * len(labels) / len(sizes) * 10
        parallel_for(_cluster, len(sizes), sets, points, *rule, found, item_ns=item_ns)
        return found


@jit
def _cluster(
    start: int, stop: int, sets: _Sets, points: _Points, threshold: float, key: Word, found: Array
) -> None:
    """In a pass in random order, the next leader is a random one of the solutions out of reach."""
    (starts, variables, limits), rows = sets, points.columns.shape[1]
    least, gaps = np.empty(rows), np.empty(rows)
    leaders, sizes = np.empty(rows, np.int64), np.empty(rows, np.int64)
    for group in range(start, stop):
        own, clusters = variables[starts[group] : starts[group + 1]], found[group]
        reach, count = threshold**2 * len(own), ZERO
        leader = below(key, group, rows)
        while leader >= 0 and count < limits[group]:
            _attract(leader, count, own, points, (gaps, least, clusters))
            leaders[count], sizes[count] = leader, 0
            count += 1
            leader = _stray(least, reach, random_bits(random_bits(key, group), count))
        largest = 0
        for row in range(rows):
            sizes[clusters[row]] += 1
        for cluster in range(count):
            largest = max(largest, sizes[cluster])
        kept = 0
        for cluster in range(count):
            leaders[kept] = leaders[cluster]
            kept += sizes[cluster] >= min(_SMALLEST_CLUSTER, largest)
        for cluster in range(kept if kept < count else 0):
            _attract(leaders[cluster], cluster, own, points, (gaps, least, clusters))


@inline
def _attract(
    leader: int, cluster: int, variables: Array, points: _Points, nearest: tuple[Array, ...]
) -> None:
    """Give a leader the solutions to which it is nearer than the earlier leaders.

    `nearest` holds scratch, and each solution's least squared distance and its cluster.
    """
    (columns, scales), (gaps, least, clusters) = points, nearest
    for row in range(len(gaps)):
        gaps[row] = 0.0
    for v in variables:
        centre, scale = columns[v, leader], scales[v]
        for row in range(len(gaps)):
            gaps[row] += ((columns[v, row] - centre) * scale) ** 2
    for row in range(len(gaps)):
        if cluster == 0 or gaps[row] < least[row]:
            least[row], clusters[row] = gaps[row], cluster


@inline
def _stray(least: Array, reach: float, key: Word) -> Word:
    """A random solution that is out of every leader's reach, or -1."""
    highest: Word = -1
    for row in range(len(least)):
        lot = (np.int64(random_bits(key, row) >> np.uint64(33)) << 32) + row
        highest = max(highest, lot if least[row] > reach else -1)
    return highest & 0xFFFFFFFF if highest >= 0 else -1

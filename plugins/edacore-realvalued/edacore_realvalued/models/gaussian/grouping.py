"""Finds a marginal product of joint normals, by merging groups while the BIC improves."""

import math
from typing import NamedTuple

import numpy as np

from edacore import Array, Context
from edacore.kernels import inline, jit, parallel_for
from edacore_realvalued.kernels.linear import cholesky
from edacore_realvalued.models.gaussian.moments import correlations_of

# Keeps an exact dependence from scoring infinitely well.
_RIDGE = 1e-12


class _Groups(NamedTuple):
    """Group `g` has `members[g, :sizes[g]]`, whose correlations have log-determinant `logs[g]`."""

    correlations: Array
    members: Array
    sizes: Array
    logs: Array
    # Of one covariance.
    price: float


def learn_groups(columns: Array, max_size: int, penalty: float, context: Context) -> Array:
    """The group of each of the standardised `columns`. Restrictions allow all pairs in a group."""
    size, rows = columns.shape
    correlations = correlations_of(columns)
    np.fill_diagonal(correlations, 1 + _RIDGE)
    # A pair that may still merge has a finite gain.
    gains = np.full((size, size), -np.inf if context.allowed else 0.0)
    if context.allowed:
        gains[context.allowed.sources, context.allowed.neighbours] = 0
    members = np.tile(np.arange(size)[:, None], max(1, min(max_size, size, rows - 1)))
    sizes, logs, labels = np.ones(size, int), np.zeros(size), np.arange(size)
    price = penalty * math.log(rows) / rows
    groups = _Groups(correlations, members, sizes, logs, price)
    parallel_for(_score, size, groups, gains, item_ns=30 * size)
    # A merged group's row holds all gains that changed. Other rows' tops are checked when used.
    tops = gains.max(axis=1)
    while tops[kept := int(tops.argmax())] > 0:
        if gains[kept, gone := int(gains[kept].argmax())] == tops[kept]:
            joined = np.append(members[kept, : sizes[kept]], members[gone, : sizes[gone]])
            logs[kept] += logs[gone] - gains[kept, gone] - price * sizes[kept] * sizes[gone]
            members[kept, : len(joined)], sizes[kept], labels[joined] = joined, len(joined), kept
            gains[kept] = np.minimum(gains[kept], gains[gone])
            gains[gone] = gains[:, gone] = tops[gone] = -np.inf
            _score(kept, kept + 1, groups, gains)
            gains[:, kept] = gains[kept]
        tops[kept] = gains[kept].max()
    return labels


@jit
def _score(start: int, stop: int, groups: _Groups, gains: Array) -> None:
    """The gains of merging these groups with each other one."""
    correlations, members, sizes, logs, price = groups
    most = members.shape[1]
    matrix, factor = np.empty((most, most)), np.empty((most, most))
    for one in range(start, stop):
        for other in range(len(sizes)):
            size = sizes[one] + sizes[other]
            if one == other or size > most or gains[one, other] == -np.inf:
                gains[one, other] = -np.inf
                continue
            for i in range(size):
                first = _member(members, sizes, one, other, i)
                for k in range(i, size):
                    matrix[i, k] = correlations[first, _member(members, sizes, one, other, k)]
            cholesky(matrix, factor, size)
            gain = logs[one] + logs[other] - price * sizes[one] * sizes[other]
            for i in range(size):
                gain -= math.log(max(factor[i, i] ** 2, _RIDGE))
            gains[one, other] = gain


@inline
def _member(members: Array, sizes: Array, one: int, other: int, i: int) -> int:
    return int(members[one, i] if i < sizes[one] else members[other, i - sizes[one]])

"""Sets of variables, in the form that kernels take."""

from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import jit

# The columns of a list of merges.
LEFT, RIGHT, IS_PERFECT = range(3)
# Thinning drops a set above this size if it is more than this part of the next that holds it.
_ALWAYS_KEPT, _NEARLY_ALL = 64, 0.8


class Sets(NamedTuple):
    """Set `s` is `members[starts[s]:stops[s]]`. Nested sets share their members."""

    members: Array
    starts: Array
    stops: Array

    @classmethod
    def listed(cls, sets: list[Array]) -> "Sets":
        """From an array for each set."""
        bounds = np.cumsum([0, *map(len, sets)])
        return cls(np.concatenate(sets).astype(np.int64), bounds[:-1], bounds[1:])

    @classmethod
    def blocks(cls, members: Array, count: int) -> "Sets":
        """`members`, cut into this many runs."""
        bounds = np.arange(count + 1) * len(members) // count
        return cls(members, bounds[:-1], bounds[1:])

    def schedule(self, rows: int, rng: np.random.Generator, *, smallest_first: bool) -> Array:
        """For each of `rows` solutions, an order in which to visit the sets."""
        order = rng.permutation(len(self.starts))
        if smallest_first:
            order = order[(self.stops - self.starts)[order].argsort(kind="stable")]
        schedule = order[None].repeat(rows, axis=0)
        return schedule if smallest_first else rng.permuted(schedule, axis=1, out=schedule)


def by_label(labels: Array) -> list[Array]:
    """The variables that share each label, ascending."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def clusters(size: int, merges: Array, *, prune: bool, singletons: bool, thin: bool) -> Sets:
    """The nodes of a tree as sets, without one that holds every variable.

    `thin` keeps their total size near n log n, where a large cluster grows by many small ones.
    """
    members, bounds = np.empty(size, np.int64), np.empty((4, size + len(merges)), np.int64)
    count = _lay_out(merges, prune, singletons, _ALWAYS_KEPT if thin else size, members, bounds)
    return Sets(members, bounds[0, :count], bounds[1, :count])


@jit(_nrt=False)
def _lay_out(
    merges: Array, prune: bool, singletons: bool, safe: int, members: Array, bounds: Array
) -> int:
    """Order the variables so that every node is a run of them, and list the runs that are kept."""
    size, starts, sizes, dropped, above = len(members), bounds[0], bounds[1], bounds[2], bounds[3]
    for node in range(len(starts)):
        starts[node], sizes[node], dropped[node] = -1, 1, node < size and not singletons
    for merge in range(len(merges)):
        sizes[size + merge] = sizes[merges[merge, LEFT]] + sizes[merges[merge, RIGHT]]
    placed = 0
    for node in range(len(starts) - 1, -1, -1):
        if starts[node] < 0:
            starts[node], above[node], placed = placed, 2 * size, placed + sizes[node]
        if node < size:
            members[starts[node]] = node
            continue
        left, right = merges[node - size, LEFT], merges[node - size, RIGHT]
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
        perfect = merges[node - size, IS_PERFECT]
        if sizes[node] > max(safe, _NEARLY_ALL * above[node]) and not perfect:
            dropped[node] = True
        above[left] = above[right] = above[node] if dropped[node] else sizes[node]
        if prune and perfect:
            dropped[left] = dropped[right] = True
    count = 0
    for node in range(len(starts)):
        if not dropped[node] and (sizes[node] < size or size == 1):
            starts[count], sizes[count] = starts[node], starts[node] + sizes[node]
            count += 1
    return count

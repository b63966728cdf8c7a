"""Orders vectors of costs: by non-dominated front, then by crowding (Deb et al., 2002)."""

import numpy as np

from edacore.arrays import Array, Costs

_HALF_RANGE = np.finfo(np.float64).max / 2


def fronts(vectors: Array) -> Array:
    """Each row's front, from 0."""
    import moocore

    return np.asarray(moocore.pareto_rank(finite(vectors)))


def undominated(vectors: Array) -> Array:
    """Which rows no other dominates. Of equal rows, only the first counts."""
    import moocore

    return np.asarray(moocore.is_nondominated(finite(vectors)))


def finite(vectors: Array) -> Array:
    """Halved, so that any two can be subtracted, and without infinities."""
    return np.asarray(np.clip(vectors / 2, -_HALF_RANGE, _HALF_RANGE))


def scaled(vectors: Array, feasible: Array | None = None) -> Array:
    """Each objective from 0 to 1 over the finite, `feasible` rows; the others lie at the ends."""
    vectors = finite(vectors)
    plain = (np.abs(vectors) < _HALF_RANGE).all(axis=1)
    if not len(within := vectors[plain if feasible is None else plain & feasible]):
        return np.zeros_like(vectors)
    low, high = within.min(axis=0), within.max(axis=0)
    return np.asarray((np.clip(vectors, low, high) - low) / np.where(high > low, high - low, 1))


def crowding(vectors: Array, front: Array, feasible: Array | None = None) -> Array:
    """The room between each row's neighbours in its front: infinite at a front's ends."""
    room = np.zeros(len(vectors))
    for objective in scaled(vectors, feasible).T:
        order = np.lexsort((objective, front))
        values, within = objective[order], front[order]
        gaps = np.full(len(order), np.inf)
        gaps[1:-1] = np.where(within[2:] == within[:-2], values[2:] - values[:-2], np.inf)
        room[order] += gaps
    return room


def ranks(vectors: Array, front: Array | None = None, feasible: Array | None = None) -> Costs:
    """Each row's place, from 0. No two share one."""
    front = fronts(vectors) if front is None else front
    places = np.empty(len(vectors))
    places[np.lexsort((-crowding(vectors, front, feasible), front))] = np.arange(len(vectors))
    return places

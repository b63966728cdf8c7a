"""Tells whether an objective still gives the values that were stored for it."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from edacore.arrays import Array

T = TypeVar("T")

# Rounding is this part of a value at most. Beside a large offset it is only a part of the spread
# between the solutions, or else the last few bits.
ROUNDING, _ROUNDING_OF_SPREAD, _LAST_BITS = 1e-9, 1e-3, 1e-15
# Draws of a solution that disagrees: the least, enough to know their spread, and enough to
# believe that they have none.
_LEAST_DRAWS, _SPREAD_DRAWS, _MOST_DRAWS = 3, 8, 32
# Further draws than the least are made only within this time.
_PATIENCE_SECONDS = 30.0
# A stored value this many deviations from the fresh draws is an outlier; with few witnesses, more.
_OUTLYING, _OUTLYING_ALONE, _FEW_WITNESSES = 4.0, 10.0, 3
# Two samples differ if their rank sum is this many standard errors from its mean.
_SHIFTED = 4.0


def still_agrees(
    solutions: Sequence[T],
    stored: ArrayLike,
    evaluate: Callable[[list[T]], ArrayLike],
    noisy: ArrayLike = False,
) -> bool:
    """Whether fresh evaluations bear out the stored values.

    If the values repeat, each solution is evaluated once. Otherwise they are drawn again: one that
    has no noise must match, and under noise most must lie within the spread of their draws.

    Args:
        solutions: a few distinct ones. Put the best first: under noise its draw was lucky, so it
            is judged only if it is alone.
        stored: a number, or a row of them, for each. NaN is unknown.
        evaluate: gives the same for a list of solutions, with NaN where it fails.
        noisy: whether each column is known to be, though its noise may be too rare to show.
    """
    known = np.asarray(stored, float).reshape(len(solutions), -1)
    tolerance = _tolerance(known)
    started, draws = perf_counter(), np.empty((0, *known.shape))
    while len(draws) < _MOST_DRAWS:
        fresh = np.asarray(evaluate(list(solutions)), float).reshape(1, *known.shape)
        draws = np.concatenate([draws, fresh])
        matched = _close(draws, known, tolerance).any(axis=0) | np.isnan(known)
        if matched.all():
            return True
        apart = ~_close(draws, np.fmax.reduce(draws), tolerance) & ~np.isnan(draws)
        varies: Any = apart.any(axis=(0, 1))
        enough = _SPREAD_DRAWS if varies[~matched.all(axis=0)].all() else _MOST_DRAWS
        if _beyond_draws(known, draws, tolerance) >= _FEW_WITNESSES:
            enough = _MOST_DRAWS
        late = perf_counter() - started > _PATIENCE_SECONDS
        if len(draws) >= (_LEAST_DRAWS if late else enough):
            break
    drawn = ~np.isnan(draws).all(axis=0)
    fails_at_random = (np.isnan(draws) & drawn).any()
    if not drawn.any() or not (fails_at_random or (drawn | matched)[0].all()):
        return False
    if len(draws) == _MOST_DRAWS and _beyond_draws(known, draws, tolerance) >= _FEW_WITNESSES:
        return False
    varies |= np.asarray(noisy)
    if (drawn & ~matched)[:, ~varies].any():
        return False
    return not _most_are_outliers(known[:, varies], draws[:, :, varies], tolerance[:, varies])


def same_noise(stored: Sequence[float], draw: Callable[[], float]) -> bool:
    """Whether fresh draws of one solution are like its stored ones, by Mann and Whitney's test.

    It sees a shift of two deviations, which single stored values cannot show. `draw` gives one
    fresh value, as the rows of a batch may share their noise.
    """
    old = np.array(stored[-_MOST_DRAWS:])[:, None]
    new = np.array([draw() for _ in range(_MOST_DRAWS)])
    if not len(new := new[~np.isnan(new)]):
        return True
    apart = ~np.isclose(old, new, rtol=ROUNDING, atol=0)
    lead = (apart & (old > new)).sum() - (apart & (old < new)).sum()
    return bool(abs(lead) < _SHIFTED * np.sqrt(apart.size * (len(old) + len(new) + 1) / 3))


def _tolerance(known: Array) -> Array:
    finite = np.ma.masked_invalid(known)
    small = _ROUNDING_OF_SPREAD * finite
    of_spread = np.ma.masked_equal(small.max(axis=0) - small.min(axis=0), 0).filled(np.inf)
    sizes = np.abs(finite.filled(0))
    return np.asarray(np.clip(of_spread, _LAST_BITS * sizes, ROUNDING * sizes))


def _close(first: Array, second: Array, tolerance: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray((first == second) | (np.abs(first - second) <= tolerance))


def _beyond_draws(known: Array, draws: Array, tolerance: Array) -> int:
    """The most values in a column, the best aside, that lie on one side of all their draws.

    Unlike deviations, this holds for noise of any shape.
    """
    above = known > np.fmax.reduce(draws) + tolerance
    below = known < np.fmin.reduce(draws) - tolerance
    return int(max(above[1:].sum(axis=0).max(), below[1:].sum(axis=0).max()))


def _most_are_outliers(known: Array, draws: Array, tolerance: Array) -> bool:
    if len(known) > 1:
        known, draws, tolerance = known[1:], draws[:, 1:], tolerance[1:]
    masked = np.ma.masked_invalid(draws)
    variances = masked.var(axis=0, ddof=1)
    deviations = np.ma.sqrt(np.ma.maximum(variances, variances.mean(axis=0)))
    limit = _OUTLYING if len(known) >= _FEW_WITNESSES else _OUTLYING_ALONE
    gaps = abs(known - masked.mean(axis=0))
    outlying = np.ma.filled(gaps > limit * deviations + tolerance, False)
    return bool((2 * outlying.sum(axis=0) > len(known)).any())

"""Conditional draws and marginals of any law."""

import warnings
from typing import Any

import numpy as np

from edacore.arrays import Array
from edacore.contracts.distribution import Law
from edacore.errors import InputError
from edacore.spaces.real import Real
from edacore.spaces.variables import Variables

# Rejection sampling gives up after this many numbers, or this many proposals for each draw.
_MOST_NUMBERS, _MOST_TRIES = 2**22, 200
_BATCH_NUMBERS = 2**20
_ROUNDING = 1e-9
# Marginals that cannot be worked out are estimated from this many draws; fewer, if they are long.
_MOST_DRAWS, _LEAST_DRAWS = 20_000, 1000
# With more values than this, marginals list only those that were drawn.
_MOST_LISTED = 2**12


class Marginals(dict[Any, dict[Any, float]]):
    """A dict of marginal distributions by variable. `exact` is False if any is an estimate."""

    exact = True


def draw(law: Law, fixed: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows given the fixed values: exactly, by rejection, or else by importance resampling."""
    if not count:
        return np.empty((0, len(fixed)))
    accepted: list[Array] = []
    tried, size = 0, count
    resampled, log_total, log_squares = np.empty((count, len(fixed))), -np.inf, -np.inf
    while sum(map(len, accepted)) < count:
        if tried > max(_MOST_NUMBERS // len(fixed), _MOST_TRIES * count):
            break
        with np.errstate(divide="ignore", over="ignore"):
            rows, log_weights, log_bound = law.propose(fixed, size, rng)
        if log_bound == -np.inf:
            break
        accepted.append(rows[rng.random(size) < np.exp(log_weights - log_bound + _ROUNDING)])
        if (log_sum := np.logaddexp.reduce(log_weights)) > -np.inf:
            log_total = np.logaddexp(log_total, log_sum)
            log_squares = np.logaddexp(log_squares, np.logaddexp.reduce(2 * log_weights))
            replaced = rng.random(count) < np.exp(log_sum - log_total)
            weights = np.exp(log_weights - log_weights.max())
            resampled[replaced] = rows[rng.choice(size, replaced.sum(), p=weights / weights.sum())]
        tried, size = tried + size, max(count, min(8 * size, _BATCH_NUMBERS // len(fixed)))
    else:
        return np.concatenate(accepted)[:count]
    if log_total == -np.inf:
        raise InputError("given: the model has no solution with these values, or too rarely")
    warnings.warn(
        "these draws are not exact: the given values are too unlikely for rejection sampling, so "
        f"they were resampled from {tried:,} weighted draws, which are worth about "
        f"{np.exp(2 * log_total - log_squares):,.0f} independent ones",
        stacklevel=3,
    )
    return resampled


def marginals(law: Law, variables: Variables) -> Marginals:
    """An inactive member has no value, so its probabilities sum to its chance of being active."""
    known, values = law.marginals(), listed_values(variables)
    found, rows = Marginals(), np.empty((0, variables.size))
    if len(known) < variables.size:
        count = max(_LEAST_DRAWS, min(_MOST_DRAWS, _MOST_NUMBERS // variables.size))
        free = np.full(variables.size, np.nan)
        found.exact, rows = False, draw(law, free, count, np.random.default_rng(0))
    for member in variables.members:
        numbers = rows[member.active(rows), member.variables]
        drawn = member.values(numbers)
        for offset, variable in enumerate(member.indices.tolist()):
            name, listed = variables.names[variable], values[variable]
            if isinstance(member.space, Real) and not member.space.step:
                column = drawn[:, offset] if len(drawn) else np.full(1, np.nan)
                found[name] = {"mean": float(column.mean()), "std": float(column.std())}
                continue
            if variable in known:
                chances = known[variable]
            elif listed:
                chances = np.bincount(numbers[:, offset].astype(int), minlength=len(listed))
                chances = chances / len(rows)
            else:
                seen, counts = np.unique(drawn[:, offset], return_counts=True)
                listed, chances = seen.tolist(), counts / len(rows)
            found[name] = dict.fromkeys(listed, 0.0)
            for value, chance in zip(listed, chances.tolist(), strict=False):
                found[name][value] += chance
    return found


def listed_values(variables: Variables) -> list[list[Any]]:
    """Each discrete variable's values by code. None are listed for a number that has very many."""
    listed: list[list[Any]] = []
    for member in variables.members:
        part = member.variables
        highs, ordered = variables.highs[part], variables.ordered[part]
        countable = variables.whole[part] & ((highs < _MOST_LISTED) | ~ordered)
        if isinstance(member.space, Real) and not member.space.step:
            countable[:] = False
        sizes = np.where(countable, highs + 1, 0).astype(np.int64)
        values = member.values(np.minimum(np.arange(sizes.max())[:, None], highs))
        listed += [
            [_hashable(value) for value in column[:size].tolist()]
            for column, size in zip(values.T, sizes, strict=True)
        ]
    return listed


def _hashable(value: Any) -> Any:
    try:
        hash(value)
    except TypeError:
        return repr(value)
    return value

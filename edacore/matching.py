"""Finds the solutions that were asked for behind those that are told, even if they were rounded."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.spaces.base import Space

# A number may come back this far off, relative to its size, as from a float16.
_LOSS = 1e-3
_MOST_DECIMALS = 15
# Any other rounding moves a variable by at most this part of its range. It is believed once this
# many more of the unmatched solutions have lain so near to one that was out than have not.
_NEAR, _CONVINCING = 0.15, 3


def match(told: Sequence[Any], asked: Sequence[Any]) -> Array:
    """For each told solution the index of a different asked one, or -1. Both are JSON data."""
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for index, solution in enumerate(asked):
        waiting[repr(solution)].append(index)
    queues = [waiting[repr(solution)] for solution in told]
    found = np.array([queue.popleft() if queue else -1 for queue in queues])
    if (found < 0).any():
        _match_rounded(told, asked, found)
    return found


class CoarseRounding:
    """Notices a caller who rounds in a way that digits do not show, as to quarters or hundreds."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._evidence = 0

    def match(self, told: Genomes, out: Genomes) -> Array:
        """For each told genome the index of a different near one among those `out`, or -1."""
        found, spans = np.full(len(told), -1), self._space.spans
        if not (len(out) and spans.any()):
            return found
        free = self._space.canonical(out).astype(float)
        for row, genome in enumerate(self._space.canonical(told)):
            gaps = np.abs(free - genome)
            if len(near := np.flatnonzero((gaps <= _NEAR * spans).all(axis=1))):
                found[row] = near[(gaps[near] / np.where(spans, spans, 1)).sum(axis=1).argmin()]
                free[found[row]] = np.nan
        self._evidence += int(np.where(found < 0, -1, 1).sum())
        self._evidence = max(self._evidence, -_CONVINCING)
        return found if self._evidence >= _CONVINCING else np.full(len(told), -1)


def _match_rounded(told: Sequence[Any], asked: Sequence[Any], found: Array) -> None:
    alike: dict[str, list[tuple[int, list[float]]]] = defaultdict(list)
    for index in sorted(set(range(len(asked))).difference(found.tolist())):
        numbers: list[float] = []
        alike[repr(_outline(asked[index], asked[index], numbers))].append((index, numbers))
    for candidates in alike.values():
        indices, originals = (np.array(each) for each in zip(*candidates, strict=True))
        example = asked[candidates[0][0]]
        outline = _outline(example, example, [])
        for row in np.flatnonzero(found < 0).tolist() if originals.size else ():
            numbers = []
            if _outline(told[row], example, numbers) == outline:
                gaps = np.abs(originals - numbers)
                near = np.flatnonzero((gaps <= _rounding(np.array(numbers))).all(axis=1))
                if len(near):
                    nearest = near[gaps[near].sum(axis=1).argmin()]
                    found[row], originals[nearest] = indices[nearest], np.nan


def _outline(solution: Any, example: Any, numbers: list[float]) -> Any:
    """The solution without what are floats in `example`, which move to `numbers`."""
    if isinstance(example, float) and isinstance(solution, int | float):
        return numbers.append(solution)
    if isinstance(example, list) and isinstance(solution, list) and len(solution) == len(example):
        return [_outline(*pair, numbers) for pair in zip(solution, example, strict=True)]
    if isinstance(example, dict) and isinstance(solution, Mapping):
        keys = sorted(solution)
        return {key: _outline(solution[key], example.get(key), numbers) for key in keys}
    return solution


def _rounding(numbers: Array) -> Array:
    """How far each number can be from what it was: a unit of its last digit, or a small part."""
    units = np.zeros(len(numbers))
    for decimals in range(_MOST_DECIMALS, -1, -1):
        whole = np.abs(np.round(numbers, decimals) - numbers) <= 1e-7 * np.abs(numbers)
        units[whole] = 10.0**-decimals
    return np.asarray(np.maximum(units, _LOSS * np.abs(numbers)))

"""The elementary changes of a permutation, for kernels."""

from typing import Any

import numpy as np

from edacore import Array
from edacore.kernels import inline

SWAP, INSERTION, REVERSAL = range(3)
# Elements are stored in 32 bits. Widened as they are read, they give each helper one signature.
signed: Any = np.int64


@inline
def locate(order: Array, places: Array) -> None:
    """Fill `places` with the inverse of `order`."""
    for place in range(len(order)):
        places[np.uint64(order[place])] = place


@inline
def copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inline
def wrapped(place: int, size: int) -> int:
    """`place % size` without a division, for a place that is at most one turn out of range."""
    return place + size if place < 0 else place - size if place >= size else place


@inline
def insert(order: Array, source: int, target: int) -> None:
    """Move one element, and shift those in between."""
    element, one = order[source], np.uint64(1)
    # With unsigned places and a loop for each direction, these become block moves.
    for place in range(np.uint64(source), np.uint64(target)):
        order[place] = order[place + one]
    for step in range(source - target):
        later = np.uint64(source - step)
        order[later] = order[later - one]
    order[target] = element


@inline
def reverse(order: Array, first: int, last: int) -> None:
    while first < last:
        order[first], order[last] = order[last], order[first]
        first, last = first + 1, last - 1


@inline
def swap_runs(order: Array, first: int, last: int) -> None:
    """Exchange the runs of equal items around two places, and shift what lies between them."""
    start, stop, left, right = first, last, first, last
    while start > 0 and order[start - 1] == order[first]:
        start -= 1
    while stop + 1 < len(order) and order[stop + 1] == order[last]:
        stop += 1
    while left < last and order[left] == order[first]:
        left += 1
    while right >= left and order[right] == order[last]:
        right -= 1
    reverse(order, left, right)
    reverse(order, start, stop)


@inline
def apply_move(order: Array, move: int, i: int, j: int) -> None:
    if move == SWAP:
        order[i], order[j] = order[j], order[i]
    elif move == INSERTION:
        insert(order, i, j)
    else:
        reverse(order, min(i, j), max(i, j))

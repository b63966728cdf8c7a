"""A max-heap of positive gains with an item each, packed into integers, for use inside kernels.

Gains compare in single precision, and the lower item wins a tie.
"""

import numpy as np

from edacore import Array
from edacore.kernels import Word, inline

_ITEM = 0xFFFFFFFF
# Item 0 with a gain above all others; item i is this less i.
FIRST_KEY = 2**63 - 1


@inline
def heap_key(gain: Word, item: Word) -> Word:
    """An integer that sorts by the gain."""
    return np.int64(np.float32(gain).view(np.int32)) << 32 | (_ITEM - item)


@inline
def heap_item(key: Word) -> Word:
    """The item in a key."""
    return _ITEM - (key & _ITEM)


@inline
def heap_push(heap: Array, size: Word, key: Word) -> Word:
    """Returns the new size."""
    hole = np.uint64(size)
    while hole > 0:
        above = (hole - np.uint64(1)) >> np.uint64(1)
        if heap[above] >= key:
            break
        heap[hole], hole = heap[above], above
    heap[hole] = key
    return size + 1


@inline
def heap_pop(heap: Array, size: int) -> int:
    """Remove `heap[0]`, and return the new size."""
    last, hole, left = np.uint64(size - 1), np.uint64(0), np.uint64(1)
    # Sink the hole to the bottom without a branch, then let the last key rise from there.
    while left < last:
        larger = left + np.uint64(heap[left + np.uint64(1)] > heap[left])
        heap[hole], hole = heap[larger], larger
        left = np.uint64(2) * hole + np.uint64(1)
    if hole < last:
        heap_push(heap, np.int64(hole), heap[last])
    return size - 1

"""Sets of small numbers that a kernel can change and draw from in constant time."""

import numpy as np

from edacore import Array
from edacore.kernels import Word, inline, random_bits


def new_bag(size: int) -> Array:
    """A set of numbers below `size`: its items and then their count, over each item's index."""
    bag = np.full((2, size + 1), -1, np.int32)
    bag[0, size] = 0
    return bag


@inline
def bag_size(bag: Array) -> Word:
    """The number of items in the bag."""
    return np.int64(bag[0, bag.shape[1] - 1])


@inline
def bag_draw(bag: Array, key: Word, counter: int) -> Word:
    """A random item, which stays in the bag."""
    position = (random_bits(key, counter) >> np.uint64(32)) * np.uint64(bag_size(bag))
    return np.int64(bag[0, position >> np.uint64(32)])


@inline
def bag_set(bag: Array, item: Word, present: Word) -> None:
    """Put the item in, or take it out."""
    position, count = bag[1, np.uint64(item)], np.uint64(bag.shape[1] - 1)
    if present and position < 0:
        bag[0, np.uint64(bag[0, count])], bag[1, np.uint64(item)] = item, bag[0, count]
        bag[0, count] += 1
    elif position >= 0 and not present:
        bag[0, count] -= 1
        last = bag[0, np.uint64(bag[0, count])]
        bag[0, np.uint64(position)], bag[1, np.uint64(last)] = last, position
        bag[1, np.uint64(item)] = -1

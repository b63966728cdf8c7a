"""Between permutations and the keys that sort them."""

import numpy as np

from edacore import Array, Genomes
from edacore.kernels import Word, jit, parallel_for, random_key, uniform

# So many keys are sorted at a time, within the cache.
_BLOCK = 2**15


def by_key(keys: Array) -> Genomes:
    """Each row's elements by ascending finite key.

    An element's number takes the place of its key's last bits, since sorting numbers is two to
    three times as fast as `argsort`.
    """
    (count, size), orders = keys.shape, np.empty(keys.shape, np.int32)
    bits = np.ascontiguousarray(keys, np.float64).view(np.int64)
    mask, stride = (1 << size.bit_length()) - 1, max(1, _BLOCK // size)

    def sort(start: int, stop: int) -> None:
        for first in range(start, stop, stride):
            rows = slice(first, min(first + stride, stop))
            tagged = np.empty_like(bits[rows])
            _tag(bits[rows], mask, tagged)
            tagged.view(np.float64).sort()
            _untag(tagged, mask, orders[rows])

    parallel_for(sort, count, item_ns=3 * size)
    return orders


def keys_of(orders: Genomes, rng: np.random.Generator) -> Array:
    """For each element a random point in its position's part of [0, 1].

    The positions alone would have a constant sum, and so a singular covariance.
    """
    keys = np.empty(orders.shape)
    parallel_for(_jitter, len(orders), orders, keys, random_key(rng), item_ns=2 * orders.shape[1])
    return keys


@jit(_nrt=False)
def _tag(bits: Array, mask: int, tagged: Array) -> None:
    for row in range(len(bits)):
        for element in range(bits.shape[1]):
            tagged[row, element] = bits[row, element] & ~mask | element


@jit(_nrt=False)
def _untag(tagged: Array, mask: int, orders: Genomes) -> None:
    for row in range(len(tagged)):
        for position in range(tagged.shape[1]):
            orders[row, position] = tagged[row, position] & mask


@jit(_nrt=False)
def _jitter(start: int, stop: int, orders: Genomes, keys: Array, key: Word) -> None:
    size = orders.shape[1]
    for row in range(start, stop):
        for position in range(size):
            point = position + uniform(key, row * size + position)
            keys[row, np.uint64(orders[row, position])] = point * (1 / size)

"""Counter-based random numbers for kernels.

A draw is a pure function of a key and a counter (SplitMix64), so it does not depend on which
thread makes it. Get a key from `random_key(rng)`; `random_bits(key, row)` is a new key for one row.
"""

import numpy as np

from edacore.kernels.bits import Word
from edacore.kernels.compiler import inline


def random_key(rng: np.random.Generator) -> Word:
    """A key for a stream of its own, drawn in Python."""
    return np.uint64(rng.bit_generator.random_raw())


@inline
def random_bits(key: Word, counter: int) -> Word:
    """The 64 bits at this position of a key's stream."""
    z = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def uniform(key: Word, counter: int) -> Word:
    """A float in [0, 1)."""
    return np.int64(random_bits(key, counter) >> np.uint64(11)) * 2.0**-53


@inline
def below(key: Word, counter: int, bound: int) -> Word:
    """An integer in [0, bound)."""
    return np.int64(uniform(key, counter) * bound)

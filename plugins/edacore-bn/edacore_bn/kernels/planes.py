"""Counts a set of solutions against all variables at once, on bit vectors.

Bit `i % 64` of `planes[value, i // 64, variable]` says whether solution `i` has that value. With
the variables last, the loops over them vectorise however few the solutions are.
"""

import numpy as np

from edacore import Array, Genomes
from edacore.kernels import Word, inline, jit, popcount

# Beyond so many values, a pass over the solutions is always quicker.
MOST_PLANES = 64


def value_planes(genomes: Genomes, values: int) -> Array:
    """The planes of the values from 0 to `values - 1`."""
    rows, size = genomes.shape
    planes = np.zeros((values, (rows + 63) // 64, size), np.uint64)
    _mark_values(np.ascontiguousarray(genomes, np.uint8), planes)
    return planes


def planes_pay(values: int, rows: int) -> bool:
    """Whether they count a pair of such variables sooner than a pass over the solutions."""
    return values <= MOST_PLANES and values * min(values, rows) * (rows + 320) < 1000 * (rows + 16)


@jit(_nrt=False)
def _mark_values(genomes: Genomes, planes: Array) -> None:
    for row in range(len(genomes)):
        codes, bit = genomes[row], np.uint64(1) << np.uint64(row & 63)
        for value in range(len(planes)):
            words = planes[value, row >> 6]
            for variable in range(np.uint64(len(codes))):
                words[variable] |= bit if codes[variable] == np.uint8(value) else np.uint64(0)


@inline
def count_shared(plane: Array, mask: Array, first: Word, counts: Array) -> None:
    """For the variables from `first` on, the ones that each shares with `mask`."""
    bits, words = mask[0], plane[0, first:]
    for i in range(np.uint64(len(counts))):
        counts[i] = popcount(bits & words[i])
    for word in range(1, len(mask)):
        bits, words = mask[word], plane[word, first:]
        for i in range(np.uint64(len(counts))):
            counts[i] += popcount(bits & words[i])


@inline
def add_by_count(
    plane: Array, mask: Array, first: Word, table: Array, counts: Array, sums: Array
) -> None:
    """Add the table's entry for each count of `count_shared`. `counts` is scratch."""
    count_shared(plane, mask, first, counts[: len(sums)])
    for i in range(np.uint64(len(sums))):
        sums[i] += table[counts[i]]

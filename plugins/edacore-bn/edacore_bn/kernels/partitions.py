"""Joint counts of sets of variables, for use inside kernels.

A set of variables parts the solutions into cells, one for each configuration. A slot holds such a
partition as each solution's cell and, while the cells are few, as a bit vector for each cell.
"""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes
from edacore.kernels import Word, inline, popcount
from edacore_bn.alphabets import MOST_CELLS
from edacore_bn.kernels.planes import MOST_PLANES, value_planes

_ALL = np.uint64(2**64 - 1)
# Up to this many joint cells, a pass over two bit vectors for each beats one over the solutions.
_MOST_MASKED_CELLS = 128


class Partitions(NamedTuple):
    """By slot: its number of `cells`, and in `labels` each solution's."""

    cells: Array
    labels: Array
    # By cell and then by slot, so that the room for cells that never arise is never touched.
    masks: Array
    sizes: Array
    # All zero between uses.
    counts: Array

    @classmethod
    def of(cls, genomes: Genomes, alphabet: Array, planes: Array, spare: int = 0) -> "Partitions":
        """A slot for each variable, and then some with all solutions in one cell."""
        (rows, size), (values, words, _) = genomes.shape, planes.shape
        labels = np.zeros((size + spare, rows), np.uint16)
        labels[:size] = genomes.T
        masks = np.empty((MOST_PLANES, size + spare, words), np.uint64)
        sizes = np.empty((MOST_PLANES, size + spare), np.int64)
        masks[:values, :size] = planes.transpose(0, 2, 1)
        sizes[:values, :size] = np.bitwise_count(planes).sum(axis=1)
        masks[0, size:], sizes[0, size:] = _ALL, rows
        masks[0, size:, -1] >>= np.uint64(-rows % 64)
        cells = np.concatenate([alphabet, np.ones(spare, np.int64)])
        return cls(cells, labels, masks, sizes, np.zeros(MOST_CELLS, np.uint32))


def planes_of(genomes: Genomes, alphabet: Array) -> Array:
    """Enough for every variable that has few values."""
    return value_planes(genomes, alphabet[alphabet <= MOST_PLANES].max(initial=1))


def pairs_per_call(rows: int) -> int:
    """How many pairs a kernel may tally before it returns, so that Ctrl-C gets through."""
    return 1 + 10**8 // (rows + 100)


@inline
def copy_slot(slots: Partitions, source: int, target: int) -> None:
    """Give `target` the partition of `source`."""
    labels, masks, a, b = slots.labels, slots.masks, np.uint64(source), np.uint64(target)
    slots.cells[b] = slots.cells[a]
    for row in range(np.uint64(labels.shape[1])):
        labels[b, row] = labels[a, row]
    for cell in range(np.uint64(min(slots.cells[a], MOST_PLANES))):
        slots.sizes[cell, b] = slots.sizes[cell, a]
        for word in range(np.uint64(masks.shape[2])):
            masks[cell, b, word] = masks[cell, a, word]


@inline
def refine(slots: Partitions, target: int, other: int) -> None:
    """Split each cell of `target` by those of `other`."""
    labels, masks, a, b = slots.labels, slots.masks, np.uint64(target), np.uint64(other)
    before, ways = slots.cells[a], slots.cells[b]
    slots.cells[a] = before * ways
    for row in range(np.uint64(labels.shape[1])):
        labels[a, row] = labels[a, row] * ways + labels[b, row]
    if before * ways <= MOST_PLANES:
        for cell in range(before * ways - 1, -1, -1):  # downwards, to read before overwriting
            new, old, way = np.uint64(cell), np.uint64(cell // ways), np.uint64(cell % ways)
            size = 0
            for word in range(np.uint64(masks.shape[2])):
                masks[new, a, word] = masks[old, a, word] & masks[way, b, word]
                size += popcount(masks[new, a, word])
            slots.sizes[new, a] = size


@inline
def tally(slots: Partitions, first: Word, second: Word) -> None:
    """Fill `counts[i * cells[second] + j]`. The caller zeroes them again."""
    labels, masks, a, b = slots.labels, slots.masks, np.uint64(first), np.uint64(second)
    height, width = np.uint64(slots.cells[a]), np.uint64(slots.cells[b])
    if max(height, width) <= MOST_PLANES and height * width <= _MOST_MASKED_CELLS:
        for i in range(height):
            rest = slots.sizes[i, a]
            for j in range(np.uint64(1), width):
                count = 0
                for word in range(np.uint64(masks.shape[2])):
                    count += popcount(masks[i, a, word] & masks[j, b, word])
                slots.counts[i * width + j] = count
                rest -= count
            slots.counts[i * width] = rest
    else:
        for row in range(np.uint64(labels.shape[1])):
            slots.counts[labels[a, row] * width + labels[b, row]] += 1


@inline
def sum_by_count(slots: Partitions, first: int, second: int, table: Array) -> float:
    """The sum of `table[count]` over the joint cells of two slots."""
    tally(slots, first, second)
    labels, counts, a, b = slots.labels, slots.counts, np.uint64(first), np.uint64(second)
    cells, total = slots.cells[a] * slots.cells[b], 0.0
    if cells <= labels.shape[1]:
        for cell in range(np.uint64(cells)):
            total += table[counts[cell]]
            counts[cell] = 0
        return total
    for row in range(np.uint64(labels.shape[1])):  # most cells are empty, so visit the others
        cell = labels[a, row] * np.uint64(slots.cells[b]) + labels[b, row]
        total += table[counts[cell]] - table[0]
        counts[cell] = 0
    return float(total + cells * table[0])

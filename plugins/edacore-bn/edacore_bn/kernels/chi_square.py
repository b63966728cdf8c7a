"""Pearson's test of independence, for many pairs of variables."""

import numpy as np

from edacore import Array, Genomes
from edacore.kernels import Word, inline, jit, parallel_for
from edacore_bn.kernels.pairs import Pairs
from edacore_bn.kernels.partitions import Partitions, planes_of, tally
from edacore_bn.kernels.planes import count_shared, planes_pay
from edacore_bn.models.tables import Tables


def significance(genomes: Genomes, alphabet: Array, pairs: Pairs, threshold: float) -> Array:
    """How far each pair is above the significance that `threshold` has for two bits."""
    statistics, free = chi_squares(genomes, alphabet, pairs)
    if free.max() <= 1:
        statistics -= threshold
        return statistics
    # Tables of different sizes compare by Wilson and Hilferty's cube root, which is nearly normal.
    freedom = np.multiply(*pairs.ends(np.maximum(free, 1).astype(np.float32))).ravel()
    return np.asarray(
        _normal(statistics.astype(np.float32), freedom) - _normal(threshold, 1), float
    )


def _normal(statistic: Array | float, freedom: Array | int) -> Array:
    variance = (2 / 9) / freedom
    return np.asarray((np.cbrt(statistic / freedom) - 1 + variance) / np.sqrt(variance))


def chi_squares(genomes: Genomes, alphabet: Array, pairs: Pairs) -> tuple[Array, Array]:
    """Each pair's statistic, and each variable's degrees of freedom among the values that occur."""
    (rows, size), planes = genomes.shape, planes_of(genomes, alphabet)
    singles, values = Tables.counted(genomes, alphabet), int(alphabet.max())
    inverse = (singles.weights > 0) / np.maximum(singles.weights, 1)
    found = np.empty(pairs.starts[-1])
    if pairs.is_complete and planes_pay(values, rows):
        by_value = np.zeros((size, values))
        by_value[np.arange(values) < alphabet[:, None]] = inverse
        weights, matrix = np.ascontiguousarray(by_value.T), found.reshape(size, size)

        def fill_rows(start: int, stop: int) -> None:
            _all_pairs(start, planes, weights, rows, np.empty(size, np.uint32), matrix[start:stop])

        parallel_for(fill_rows, size, item_ns=size * values**2 * (0.2 + rows / 1000))
    else:
        slots, (firsts, seconds) = Partitions.of(genomes, alphabet, planes), pairs.listed()

        def fill_pairs(start: int, stop: int) -> None:
            own, ends = slots._replace(counts=np.zeros_like(slots.counts)), slice(start, stop)
            _listed_pairs(own, firsts[ends], seconds[ends], singles.starts, inverse, found[ends])

        parallel_for(fill_pairs, len(found), item_ns=10 + min(values**2 / 100, 2) * rows)
    return found, np.add.reduceat(singles.weights > 0, singles.starts[:-1], dtype=np.int64) - 1


@jit(_nrt=False)
def _all_pairs(
    offset: int, planes: Array, inverse: Array, rows: int, counts: Array, found: Array
) -> None:
    """The statistic is `rows` times the sum of count² / (row total * column total), less 1."""
    for row in range(len(found)):
        sums = found[row]
        for other in range(np.uint64(len(sums))):
            sums[other] = -rows
        for value in range(len(planes)):
            mask, own = planes[value, :, offset + row], rows * inverse[value, offset + row]
            for theirs in range(len(planes) if own else 0):
                count_shared(planes[theirs], mask, np.int64(0), counts)
                for other in range(np.uint64(len(sums))):
                    count = np.float64(counts[other])
                    sums[other] += own * inverse[theirs, other] * count * count


@jit(_nrt=False)
def _listed_pairs(
    slots: Partitions, firsts: Array, seconds: Array, starts: Array, inverse: Array, found: Array
) -> None:
    """The statistic of each listed pair. `inverse` holds 1 / count for each value that occurs."""
    for pair in range(len(found)):
        u, v = np.int64(firsts[pair]), np.int64(seconds[pair])
        by_row, by_column = inverse[starts[u] : starts[u + 1]], inverse[starts[v] : starts[v + 1]]
        tally(slots, u, v)
        ratio, rows = 0.0, slots.labels.shape[1]
        if len(by_row) * len(by_column) <= rows:
            for i in range(len(by_row)):
                for j in range(len(by_column)):
                    ratio += _take_square(slots, i, j, by_row, by_column)
        else:  # most cells are empty, so visit the others
            for row in range(rows):
                own, theirs = np.int64(slots.labels[u, row]), np.int64(slots.labels[v, row])
                ratio += _take_square(slots, own, theirs, by_row, by_column)
        found[pair] = rows * (ratio - 1)


@inline
def _take_square(slots: Partitions, i: Word, j: Word, by_row: Array, by_column: Array) -> Word:
    cell = np.uint64(i * len(by_column) + j)
    count = np.float64(slots.counts[cell])
    slots.counts[cell] = 0
    return count * count * by_row[np.uint64(i)] * by_column[np.uint64(j)]

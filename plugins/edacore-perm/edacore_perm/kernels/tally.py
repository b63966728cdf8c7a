"""Sparse histograms, and drawing from them without replacement."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes
from edacore.kernels import Word, inline, jit, uniform
from edacore_shared.kernels.moves import signed

# One random trial takes about as long as scanning this many counts.
_TRIAL = 4


class Tally(NamedTuple):
    """Row `r` has seen `elements[starts[r]:starts[r + 1]]`, repeats included.

    The first `lengths[r]` of these are the distinct ones, and have their `counts`; the counts of
    the repeats are 0. Every element, seen or not, has `bias` added to its count.
    """

    starts: Array
    lengths: Array
    elements: Array
    counts: Array
    bias: float


class Pool(NamedTuple):
    """The elements that are still free: `elements[:left]`, each at `slots[element] < left`."""

    elements: Array
    slots: Array


def tally_of(seen: Array, starts: Array, size: int, bias: float) -> Tally:
    """From what each row has seen of `size` elements. It takes `seen` over."""
    lengths, counts = np.empty(len(starts) - 1, np.int32), np.empty(len(seen), np.int32)
    _count(starts, lengths, seen, counts, np.zeros(size, np.int32))
    return Tally(starts, lengths, seen, counts, bias)


def tally_columns(table: Array, bias: float) -> Tally:
    """Each column has seen the elements in it. Of permutations, that is a tally by position."""
    seen, starts = np.empty(table.size, np.int32), np.empty(table.shape[1] + 1, np.int64)
    _list_columns(table, seen, starts)
    return tally_of(seen, starts, table.shape[1], bias)


def tally_edges(orders: Genomes, symmetric: bool, bias: float) -> Tally:
    """Each element has seen its successors around the cycles, and if symmetric its predecessors."""
    rows, size = orders.shape
    seen = np.empty((rows * (1 + symmetric), size), np.int32)
    _list_adjacent(orders, seen)
    return tally_columns(seen, bias)


@jit(_nrt=False)
def _list_columns(table: Array, seen: Array, starts: Array) -> None:
    starts[0] = 0
    for column in range(table.shape[1]):
        for row in range(len(table)):
            seen[np.uint64(column * len(table) + row)] = table[row, column]
        starts[column + 1] = (column + 1) * len(table)


@jit(_nrt=False)
def _list_adjacent(orders: Genomes, seen: Array) -> None:
    for row in range(len(orders)):
        previous = orders[row, -1]
        for position in range(orders.shape[1]):
            element = orders[row, position]
            seen[row, np.uint64(previous)] = element
            if len(seen) > len(orders):
                seen[np.uint64(len(orders) + row), np.uint64(element)] = previous
            previous = element


@jit(_nrt=False)
def _count(starts: Array, lengths: Array, seen: Array, counts: Array, totals: Array) -> None:
    """Move each row's distinct elements to its front, and count them. `totals` is all 0."""
    for row in range(len(lengths)):
        first = end = np.uint64(starts[row])
        for at in range(first, np.uint64(starts[row + 1])):
            element, counts[at] = seen[at], 0
            seen[at], seen[end] = seen[end], element
            end += np.uint64(totals[np.uint64(element)] == 0)
            totals[np.uint64(element)] += 1
        for at in range(first, end):
            counts[at], totals[np.uint64(seen[at])] = totals[np.uint64(seen[at])], 0
        lengths[row] = end - first


@inline
def _distinct(tally: Tally, row: Word) -> tuple[Word, Word]:
    first = tally.starts[np.uint64(row)]
    return np.uint64(first), np.uint64(first + tally.lengths[np.uint64(row)])


def new_pool(size: int) -> Pool:
    """Room for a pool of so many elements."""
    return Pool(np.empty(size, np.int32), np.empty(size, np.int32))


@inline
def fill(pool: Pool, order: Array, positions: Array, count: int) -> None:
    """Free the elements at the first `count` of these positions, and no others."""
    for element in range(len(order)):
        pool.slots[element] = len(order)
    for slot in range(count):
        element = order[np.uint64(positions[slot])]
        pool.elements[slot], pool.slots[np.uint64(element)] = element, slot


@inline
def take(pool: Pool, left: int, element: int) -> None:
    """Remove an element from a pool that has `left`."""
    slot, last = pool.slots[np.uint64(element)], pool.elements[np.uint64(left - 1)]
    pool.elements[np.uint64(slot)], pool.slots[np.uint64(last)] = last, slot
    pool.slots[np.uint64(element)] = len(pool.slots)


@inline
def draw(tally: Tally, row: Word, pool: Pool, left: int, key: Word) -> Word:
    """Take a free element, in proportion to its count."""
    element = _draw_by_trials(tally, row, pool, left, key)
    if element < 0:
        element = _draw_by_scan(tally, row, pool, left, uniform(key, signed(-1)))
    take(pool, left, element)
    return element


@inline
def _draw_by_trials(tally: Tally, row: Word, pool: Pool, left: int, key: Word) -> Word:
    """Pick among all that a long row has seen, until the pick is free. -1 if that takes long."""
    first, length = tally.starts[np.uint64(row)], tally.lengths[np.uint64(row)]
    seen = tally.starts[np.uint64(row + 1)] - first
    for trial in range(length // _TRIAL if length * left > _TRIAL * len(pool.slots) else 0):
        point = uniform(key, trial) * (seen + tally.bias * left)
        if point >= seen:
            return signed(pool.elements[min(left - 1, int((point - seen) / tally.bias))])
        element = tally.elements[np.uint64(first + int(point))]
        if pool.slots[np.uint64(element)] < left:
            return signed(element)
    return -1


@inline
def _draw_by_scan(tally: Tally, row: Word, pool: Pool, left: int, chance: float) -> Word:
    """The free element at the point `chance` of the row's running total."""
    elements, counts, (at, end), total = tally.elements, tally.counts, _distinct(tally, row), 0
    for k in range(at, end):
        total += counts[k] * (pool.slots[np.uint64(elements[k])] < left)
    point = chance * (total + tally.bias * left)
    if point >= total:
        # Where no free element has any weight, all are equally likely.
        slot = (point - total) / tally.bias if total else chance * left
        return signed(pool.elements[min(left - 1, int(slot))])
    rest = int(point)
    while (rest := rest - counts[at] * (pool.slots[np.uint64(elements[at])] < left)) >= 0:
        at += np.uint64(1)
    return signed(elements[at])


@inline
def draw_other(tally: Tally, row: Word, first: Word, second: Word, chance: float) -> Word:
    """An element that the row has seen, but for these two, in proportion to its count; or -1."""
    (start, end), chosen, total = _distinct(tally, row), -1, 0
    for k in range(start, end):
        if tally.elements[k] != first and tally.elements[k] != second:
            total += tally.counts[k]
    rest = int(chance * total)
    for k in range(start, end):
        if rest >= 0 and tally.elements[k] != first and tally.elements[k] != second:
            chosen, rest = tally.elements[k], rest - tally.counts[k]
    return chosen


@inline
def count_of(tally: Tally, row: Word, element: Word) -> Word:
    """How often the row has seen the element."""
    (start, end), count = _distinct(tally, row), 0
    for k in range(start, end):
        count += tally.counts[k] * (tally.elements[k] == element)
    return count

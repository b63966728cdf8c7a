"""Scores a variable with its parents, and with each candidate as one parent more."""

from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import Word, inline, jit
from edacore_bn.alphabets import MOST_CELLS
from edacore_bn.kernels.partitions import Partitions, copy_slot, refine, sum_by_count
from edacore_bn.kernels.planes import MOST_PLANES, add_by_count
from edacore_bn.metrics.tables import Scores, find_tables

# The slots after those of the variables, counted from the end.
SPARE_SLOTS, _NOTHING, _CONTEXT, _FAMILY = 3, 3, 2, 1
# Fewer candidates than this are scored one by one.
_LEAST_SIDE_BY_SIDE = 8


class SideBySide(NamedTuple):
    """The planes of all variables in the order of the candidates, or none; and scratch."""

    planes: Array
    counts: Array
    folded: Array

    @classmethod
    def of(cls, planes: Array, solutions: int) -> "SideBySide":
        """The planes, with scratch for so many solutions."""
        return cls(planes, np.empty(planes.shape[2], np.uint32), np.empty(solutions + 1))


# Not inlined, and with one call of each large helper: numba optimises every copy at every level.
@jit(_nrt=False, no_cpython_wrapper=True)
def score_family(
    slots: Partitions,
    wide: SideBySide,
    scores: Scores,
    child: Word,
    parents: Array,
    others: Array,
    gains: Array,
) -> tuple[float, int]:
    """Returns the score, and 0; or else the key of tables that it wants first.

    `gains` gets what each of `others` would add as a further parent, or 0 where it cannot add any.
    """
    end, score = len(slots.cells), 0.0
    _load(slots, child, parents)
    first = np.int64(-1)  # the family as it is, and then each run of `others` with one alphabet
    while first < len(others):
        values = slots.cells[end - _NOTHING if first < 0 else others[first]]
        last = _end_of_run(slots.cells, others, first, values, len(wide.planes) > 0)
        sums, row = gains[max(first, 0) : max(last, 1)], -1
        if slots.cells[end - _FAMILY] * values <= MOST_CELLS:
            key = (slots.cells[child] << 32) + slots.cells[end - _CONTEXT] * values
            row = find_tables(scores, key)
            if row < 0:
                return score, key
        is_open = first < 0 or (row >= 0 and scores.ceiling[row] > score)
        alike = -scores.penalty[row] - score if is_open else 0.0
        for i in range(np.uint64(len(sums))):
            sums[i] = alike
        for slot in range(end - _CONTEXT, end if is_open else 0):
            table = scores.cell[row] if slot == end - _FAMILY else scores.total[row]
            if len(sums) >= _LEAST_SIDE_BY_SIDE and _pays(slots, len(wide.planes), slot, values):
                _add_cells(slots, slot, wide, values, table, first, sums)
                continue
            for i in range(len(sums)):
                other = end - _NOTHING if first < 0 else others[first + i]
                sums[i] += sum_by_count(slots, slot, other, table)
        score, first = sums[0] if first < 0 else score, last
    return score, 0


@inline
def _load(slots: Partitions, child: Word, parents: Array) -> None:
    """Part the solutions by the parents in one spare slot, and by the child too in the next."""
    for slot in range(len(slots.cells) - _CONTEXT, len(slots.cells)):
        copy_slot(slots, slot - 1, slot)
        is_family = slot == len(slots.cells) - _FAMILY
        for position in range(1 if is_family else len(parents)):
            refine(slots, slot, child if is_family else parents[position])


@inline
def _end_of_run(cells: Array, others: Array, first: Word, values: Word, is_sorted: bool) -> Word:
    if first >= 0 and is_sorted and cells[others[len(others) - 1]] == values:
        return len(others)
    last = first + 1
    while 0 < last < len(others) and cells[others[last]] == values:
        last += 1
    return last


@inline
def _pays(slots: Partitions, planes: Word, slot: Word, values: Word) -> bool:
    """Whether to count a slot's cells against all candidates side by side."""
    if values > planes or slots.cells[slot] > MOST_PLANES:
        return False
    passes, solutions = 0, slots.labels.shape[1]
    for cell in range(slots.cells[slot]):
        passes += (slots.sizes[cell, slot] > 1) * (values - (values == 2))
    return bool(passes * (solutions + 320) < 1000 * (solutions + 20))


@inline
def _add_cells(
    slots: Partitions,
    slot: Word,
    wide: SideBySide,
    values: Word,
    table: Array,
    at: Word,
    sums: Array,
) -> None:
    """Add `table[count]` over the joint cells of a slot with each candidate from `at` on."""
    alike, counts = 0.0, wide.counts[: len(sums)]
    for cell in range(slots.cells[slot]):
        size, entries = slots.sizes[cell, slot], table
        if size <= 1:
            alike += table[size] + (values - 1) * table[0]
            continue
        if values == 2:  # one count settles both cells
            entries = wide.folded
            for count in range(np.uint64(size + 1)):
                entries[count] = table[count] + table[np.uint64(size) - count]
        for value in range(values - (values == 2)):
            add_by_count(wide.planes[value], slots.masks[cell, slot], at, entries, counts, sums)
    for i in range(np.uint64(len(sums) if alike else 0)):
        sums[i] += alike

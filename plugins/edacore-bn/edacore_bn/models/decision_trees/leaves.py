"""Counts and scores the splits of one leaf.

A `shortlist` holds indices into the list of the variable's candidates. `priors` are in nats, by
further uses of a candidate, variable and entry; the array is empty if there are none.
"""

from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import Word, inline, popcount
from edacore_shared.kernels.heap import heap_item, heap_key


class Task(NamedTuple):
    """What stays the same while a network is learned."""

    rows: int
    columns: Array  # a bit vector for each feature
    alphabet: Array
    feature_starts: Array
    owners: Array
    first_candidate: Array
    last_candidate: Array
    candidates: Array
    # The metric's tables, by kind of variable and depth.
    kinds: Array
    cell: Array
    total: Array
    penalty: Array

    @property
    def widths(self) -> Array:
        """Each variable's number of candidates."""
        return np.asarray(self.last_candidate - self.first_candidate)

    def leaf_ns(self) -> float:
        """Roughly the time to count and score a leaf."""
        cells = self.widths.max() * self.alphabet.max()
        return float(100 + cells * (3 + self.columns.shape[1] / 16))


class Leaves(NamedTuple):
    """Slots for the leaves that may still be split."""

    variable: Array
    node: Array
    depth: Array
    choice: Array  # the best candidate
    masks: Array  # the leaf's rows, by value of its variable
    sizes: Array  # their numbers
    counts: Array  # of those rows that pass each candidate's test
    gains: Array

    @classmethod
    def empty(cls, slots: int, task: Task) -> "Leaves":
        """Room for so many leaves."""
        values, width = task.alphabet.max(), task.widths.max()
        variable, node, depth, choice = np.empty((4, slots), np.int64)
        masks = np.empty((slots, values, task.columns.shape[1]), np.uint64)
        sizes, gains = np.zeros((slots, values), np.uint32), np.zeros((slots, width), np.float32)
        counts = np.empty((slots, values, width), np.uint32)
        return cls(variable, node, depth, choice, masks, sizes, counts, gains)


@inline
def count_candidates(task: Task, leaves: Leaves, slot: Word, shortlist: Array) -> None:
    """For each value of the leaf's variable, count the rows that pass each candidate's test."""
    variable = leaves.variable[slot]
    features = task.candidates[task.first_candidate[variable] :]
    for value in range(task.alphabet[variable]):
        mask, counts = leaves.masks[slot, value], leaves.counts[slot, value]
        words = len(mask) if leaves.sizes[slot, value] else 0
        for candidate in shortlist:
            column = task.columns[np.uint64(features[candidate])]
            count = 0
            for word in range(words):
                count += popcount(mask[word] & column[word])
            counts[candidate] = count


@inline
def divide_rows(
    leaves: Leaves, slot: Word, spare: Word, test: Array, side: int, values: int
) -> None:
    """Move the rows on one side of a test (1 if they pass it) into a spare slot."""
    flip = np.uint64(side) - np.uint64(1)
    for value in range(values):
        staying, moved = leaves.masks[slot, value], leaves.masks[spare, value]
        size = 0
        for word in range(len(test)):
            moved[word] = staying[word] & (test[word] ^ flip)
            staying[word] ^= moved[word]
            size += popcount(moved[word])
        leaves.sizes[spare, value] = size
        leaves.sizes[slot, value] -= size


@inline
def deduct_counts(leaves: Leaves, slot: Word, spare: Word, values: int, shortlist: Array) -> None:
    """Take the counts of the rows that moved to `spare` from those that stay."""
    for value in range(values):
        staying, moved = leaves.counts[slot, value], leaves.counts[spare, value]
        for candidate in shortlist:
            staying[candidate] -= moved[candidate]


@inline
def score_splits(task: Task, leaves: Leaves, slot: Word, shortlist: Array) -> bool:
    """Returns False, without scoring, if the leaf is too deep or its rows all agree."""
    variable, depth, sizes = leaves.variable[slot], leaves.depth[slot], leaves.sizes[slot]
    kind, values = task.kinds[variable], task.alphabet[variable]
    rows, present, unsplit = np.uint64(0), 0, -task.penalty[kind, depth]
    for value in range(values):
        rows += sizes[value]
        present += sizes[value] > 0
        unsplit += task.cell[kind, depth, sizes[value]]
    if present < 2 or depth + 1 == task.cell.shape[1]:
        return False
    toll = unsplit + task.total[kind, depth, rows] + 2 * task.penalty[kind, depth + 1]
    cell, total = task.cell[kind, depth + 1], task.total[kind, depth + 1]
    counts, gains = leaves.counts[slot], leaves.gains[slot]
    for candidate in shortlist:
        zeros, ones = counts[0, candidate], counts[1, candidate]
        gain = (cell[zeros] + cell[sizes[0] - zeros]) + (cell[ones] + cell[sizes[1] - ones]) - toll
        passing = np.uint64(zeros + ones)
        for value in range(2, values):
            gain += cell[counts[value, candidate]] + cell[sizes[value] - counts[value, candidate]]
            passing += counts[value, candidate]
        gain += total[passing] + total[rows - passing]
        gains[candidate] = gain * ((passing > 0) & (passing < rows))
    return True


@inline
def biased_gain(leaves: Leaves, slot: Word, priors: Array, candidate: Word) -> Word:
    """What a split gains, with its log prior."""
    gain = leaves.gains[slot, candidate]
    if len(priors):
        gain += priors[0, leaves.variable[slot], candidate]
    return gain


@inline
def choose_split(leaves: Leaves, slot: Word, shortlist: Array, priors: Array) -> Word:
    """Note the best candidate and return its gain."""
    best, gains = 0, leaves.gains[slot]
    if len(priors):
        biases = priors[0, leaves.variable[slot]]
        for candidate in shortlist:
            best = max(best, heap_key(gains[candidate] + biases[candidate], np.int64(candidate)))
    else:
        for candidate in shortlist:
            best = max(best, heap_key(gains[candidate], np.int64(candidate)))
    leaves.choice[slot] = heap_item(best)
    return biased_gain(leaves, slot, priors, heap_item(best)) if best else np.float32(0)

"""Grows decision trees over discrete and real variables together."""

import math
from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import inline, jit, popcount
from edacore_realvalued.models.mboa.questions import Questions

# A node's columns. A leaf tests -1. Rows that pass go to node YES, and the others to YES + 1.
TESTED, YES, FIRST, LAST = range(4)
SMALLEST_LEAF = 4
_HALF, _LOW = np.uint64(32), np.uint64(2**32 - 1)


class Trees(NamedTuple):
    """By variable. A node's solutions have the `values` from FIRST to LAST.

    `numbers` holds the cut of an inner node, and the width of a leaf's kernels.
    """

    nodes: Array
    numbers: Array
    values: Array


class Rules(NamedTuple):
    """A tree may test those of its `neighbours` that have earlier `positions` in the order."""

    starts: Array
    neighbours: Array
    positions: Array
    penalty: float
    # count * log(count), for counts up to the number of rows.
    entropies: Array


class _Work(NamedTuple):
    """The questions that are open to one tree, their answers, and sums for one node."""

    asked: Array
    answers: Array
    counts: Array
    passed: Array
    gains: Array
    # For each class, the node's solutions as bits, and their number.
    members: Array
    sizes: Array
    losses: Array


@jit
def grow(
    start: int, stop: int, columns: Array, questions: Questions, rules: Rules, trees: Trees
) -> None:
    """Split nodes breadth first."""
    (words, most), count = questions.answers.shape, columns.shape[1]
    rows = np.empty(count, np.int64)
    work = _Work(
        np.empty(most, np.int64),
        np.empty((words, most), np.uint64),
        np.empty((2, most), np.uint64),
        np.empty(most, np.uint64),
        np.empty(most),
        np.empty((256, words), np.uint64),
        np.empty(256, np.int64),
        np.empty((5, count + 1)),
    )
    for v in range(start, stop):
        asked = _gather(v, questions, rules, work)
        classes = questions.class_counts[v]
        price = rules.penalty * (classes - 1) * math.log(count) / 2
        for row in range(count):
            rows[row] = row
        tree, node, size = trees.nodes[v], 0, 1
        tree[0, LAST] = count
        while node < size:
            first, last = tree[node, FIRST], tree[node, LAST]
            question = -1
            if size + 2 <= len(tree):
                _group(questions.classes[v], classes, rows, first, last, work)
                question = _best(asked, classes, last - first, price, rules.entropies, work)
            if question >= 0:
                middle = _divide(questions.answers, question, rows, first, last)
                tree[node, TESTED], tree[node, YES] = questions.subjects[question], size
                tree[size, FIRST], tree[size, LAST] = first, middle
                tree[size + 1, FIRST], tree[size + 1, LAST] = middle, last
                trees.numbers[v, node] = questions.cuts[question]
                size += 2
            else:
                trees.numbers[v, node] = _close(columns[v], rows, first, last, trees.values[v])
            node += 1


@inline
def _gather(v: int, questions: Questions, rules: Rules, work: _Work) -> int:
    """List the questions that this variable's tree may ask, and return their number."""
    asked = 0
    for pair in range(rules.starts[v], rules.starts[v + 1]):
        other = rules.neighbours[pair]
        if rules.positions[other] < rules.positions[v]:
            for question in range(questions.starts[other], questions.starts[other + 1]):
                work.asked[np.uint64(asked)] = question
                asked += 1
    for word in range(len(work.answers)):
        for i in range(asked):
            work.answers[word, i] = questions.answers[word, np.uint64(work.asked[i])]
    return asked


@inline
def _group(own: Array, classes: int, rows: Array, first: int, last: int, work: _Work) -> None:
    for each in range((classes + 3) // 4 * 4):
        work.sizes[each] = 0
        for word in range(work.members.shape[1]):
            work.members[each, word] = 0
    for i in range(first, last):
        row = rows[i]
        work.members[own[row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)
        work.sizes[own[row]] += 1


@inline
def _best(asked: int, classes: int, size: int, price: float, entropies: Array, work: _Work) -> int:
    """The question that adds most to the classes' log-likelihood, if more than its price, or -1."""
    counts, passed, gains, losses = work.counts, work.passed, work.gains, work.losses
    uncertainty = entropies[size]
    for each in range(classes):
        uncertainty -= entropies[work.sizes[each]]
    best, most = -1, price + 1e-9
    # An answer tells at most one bit about each solution.
    if min(uncertainty, size * math.log(2.0)) <= most or size < 2 * SMALLEST_LEAF:
        return best
    whole, one, two, three, four = losses[4], losses[0], losses[1], losses[2], losses[3]
    _tabulate(size, entropies, whole)
    for few in range(SMALLEST_LEAF):
        whole[few] = whole[size - few] = -np.inf
    for first in range(0, classes, 4):
        for each in range(4):
            _tabulate(work.sizes[first + each], entropies, losses[each])
        _count(asked, first, work)
        for i in range(asked):
            a, b = counts[0, i] & _LOW, counts[0, i] >> _HALF
            c, d = counts[1, i] & _LOW, counts[1, i] >> _HALF
            yes, gain = a + b + c + d, -(one[a] + two[b] + (three[c] + four[d]))
            if first:
                yes, gain = yes + passed[i], gain + gains[i]
            if first + 4 < classes:
                passed[i], gains[i] = yes, gain
            elif gain + whole[yes] > most:
                best, most = work.asked[i], gain + whole[yes]
    return best


@inline
def _count(asked: int, first: int, work: _Work) -> None:
    """How many solutions of four classes say yes to each question, in halves of two words."""
    counts, members = work.counts, work.members
    for word in range(len(work.answers)):
        a, b = members[first, word], members[first + 1, word]
        c, d = members[first + 2, word], members[first + 3, word]
        for i in range(asked):
            yes = work.answers[word, i]
            front = np.uint64(popcount(yes & a) + (popcount(yes & b) << 32))
            back = np.uint64(popcount(yes & c) + (popcount(yes & d) << 32))
            counts[0, i] = front + counts[0, i] if word else front
            counts[1, i] = back + counts[1, i] if word else back


@inline
def _tabulate(size: int, entropies: Array, losses: Array) -> None:
    """The entropy of `size` answers in all, by the number that are yes."""
    for yes in range(size + 1):
        losses[yes] = entropies[size] - entropies[yes] - entropies[np.uint64(size - yes)]


@inline
def _divide(answers: Array, question: int, rows: Array, first: int, last: int) -> int:
    """Move the rows that pass to the front, and return where the others begin."""
    for i in range(first, last):
        row = rows[i]
        if answers[row >> 6, question] >> np.uint64(row & 63) & np.uint64(1):
            rows[i], rows[first] = rows[first], row
            first += 1
    return first


@inline
def _close(column: Array, rows: Array, first: int, last: int, values: Array) -> float:
    """Fill a leaf, and return its kernels' width: the range of its values over their gaps."""
    least, greatest = np.inf, -np.inf
    for i in range(first, last):
        values[i] = value = column[rows[i]]
        least, greatest = min(least, value), max(greatest, value)
    return (greatest - least) / max(last - first - 1, 1)

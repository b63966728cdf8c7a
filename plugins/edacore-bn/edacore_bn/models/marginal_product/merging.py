"""Merges groups of variables, the best two at a time, while the metric improves."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Genomes
from edacore.kernels import Word, inline, jit
from edacore_bn.alphabets import MOST_CELLS, alphabet_of
from edacore_bn.kernels.pairs import (
    NEVER,
    Pairs,
    best_of,
    candidates,
    information,
    partner_span,
    span,
)
from edacore_bn.kernels.partitions import (
    Partitions,
    pairs_per_call,
    planes_of,
    refine,
    sum_by_count,
)
from edacore_bn.metrics.counts import BIC, MDL
from edacore_bn.metrics.tables import Scores, find_tables, kept_tables, pair_lengths
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push


class _Merging(NamedTuple):
    """A group goes by its first variable, whose pairs hold the nats that its merges save."""

    pairs: Pairs
    gains: Array
    # Unless the pairs are complete: each from its other end.
    mirrors: Array
    # By variable: the group that it joined; and for a group, its size and minus its score.
    leaders: Array
    sizes: Array
    lengths: Array
    # Groups by the gain of their best merge when they were queued.
    heap: Array
    # The factor on the metric's penalty, and the most variables in a group.
    weight: float
    largest: int
    # By group, under the likelihood: the penalty within its length. A merge saves at most the rest.
    penalties: Array
    is_likelihood: bool


def merge_groups(genomes: Genomes, weight: float, largest: int, context: Context) -> Array:
    """Each variable's group, by the run's metric with `weight` times its penalty."""
    (rows, size), alphabet = genomes.shape, alphabet_of(context.problem)
    pairs, labels, metric = candidates(context), np.arange(size), context.algorithm.metric
    known, is_likelihood = kept_tables(rows, context), type(metric) in (BIC, MDL)
    price = weight * metric.tables(rows, 2, 1.0).penalty
    # Few solutions never pay for large tables.
    is_hopeless = rows * np.log(alphabet.max()) <= price * (alphabet.min() - 1) ** 2
    if largest == 1 or (is_likelihood and is_hopeless):
        return labels
    single, joint = pair_lengths(genomes, pairs, context, weight)
    mirrors = context.derived("mirrors", lambda: np.argsort(pairs.partners, kind="stable"))
    groups = labels, np.ones(size, np.int64), rows * single, np.empty(2 * size + 2, np.int64)
    gains, bound = np.empty(pairs.starts[-1], np.float32), (price * (alphabet - 1), is_likelihood)
    merging = _Merging(pairs, gains, mirrors, *groups, weight, largest, *bound)
    slots = Partitions.of(genomes, alphabet, planes_of(genomes, alphabet))
    waiting = _start(merging, rows, information(single, joint, pairs))
    scores = known.get(Scores) or Scores.empty(rows)
    while waiting:
        waiting, wanted = _merge(merging, slots, scores, waiting, pairs_per_call(rows))
        known[Scores] = scores = scores.with_tables(wanted, metric) if wanted else scores
    while (labels[labels] != labels).any():
        labels = labels[labels]
    return labels


@jit(_nrt=False)
def _start(m: _Merging, rows: int, shared: Array) -> Word:
    """Enter the gains of single variables, and return the length of the queue."""
    waiting = np.int64(0)
    for u in range(len(m.sizes)):
        gains, own = m.gains[span(m.pairs, u)], shared[span(m.pairs, u)]
        for i in range(np.uint64(len(gains))):
            gains[i] = rows * own[i]
        if m.pairs.is_complete:
            gains[u] = NEVER
        waiting = _queue(m, u, waiting)
    return waiting


@jit(_nrt=False)
def _merge(
    m: _Merging, slots: Partitions, scores: Scores, waiting: Word, work: int
) -> tuple[Word, Word]:
    """Make the best merges until `work` is used up or tables are wanted.

    Returns the length of the queue, and the key of those tables or 0.
    """
    while work > 0 and waiting:
        key, group = m.heap[0], heap_item(m.heap[0])
        partners = m.pairs.partners[partner_span(m.pairs, group)]
        position, gain = best_of(m.gains[span(m.pairs, group)])
        if heap_key(gain, group) >= key:  # or else its partner has changed
            other = np.int64(partners[position])
            wanted = _lacking(slots, scores, slots.cells[group] * slots.cells[other], partners)
            if wanted:
                return waiting, wanted
            _join(m, slots, scores, min(group, other), max(group, other))
            group = min(group, other)
        waiting = heap_pop(m.heap, waiting)
        waiting, work = _queue(m, group, waiting), work - 1 - len(partners)
    return waiting, 0


@inline
def _key(cells: Word) -> Word:
    """That of the tables for a group, taken as one variable without parents."""
    return (cells << 32) + 1


@inline
def _lacking(slots: Partitions, scores: Scores, cells: Word, partners: Array) -> Word:
    """The key of tables that a new group, alone or with a partner, would lack; or 0."""
    checked = 0
    for i in range(-1, len(partners)):
        joint = cells * (slots.cells[np.uint64(partners[i])] if i >= 0 else 1)
        if checked != joint <= MOST_CELLS and find_tables(scores, _key(joint)) < 0:
            return _key(joint)
        checked = joint
    return 0


@inline
def _queue(m: _Merging, group: Word, waiting: Word) -> Word:
    _, gain = best_of(m.gains[span(m.pairs, group)])
    return heap_push(m.heap, waiting, heap_key(gain, group)) if gain else waiting


@inline
def _join(m: _Merging, slots: Partitions, scores: Scores, kept: Word, ended: Word) -> None:
    """The new group can merge only with those that both of its parts could."""
    row = find_tables(scores, _key(slots.cells[kept] * slots.cells[ended]))
    m.penalties[kept] = m.weight * scores.penalty[row]
    m.lengths[kept] = m.penalties[kept] - _fit(slots, scores, row, kept, ended)
    refine(slots, kept, ended)
    m.leaders[ended] = kept
    m.sizes[kept] += m.sizes[ended]
    ours, our_gains = m.pairs.partners[partner_span(m.pairs, kept)], m.gains[span(m.pairs, kept)]
    theirs, gains = m.pairs.partners[partner_span(m.pairs, ended)], m.gains[span(m.pairs, ended)]
    j = 0
    for i in range(len(ours)):
        while j < len(theirs) - 1 and theirs[j] < ours[i]:
            j += 1
        if our_gains[i] > NEVER:
            is_open = theirs[j] == ours[i] and gains[j] > NEVER
            _set(m, kept, i, _gain(m, slots, scores, kept, np.int64(ours[i])) if is_open else NEVER)
    for i in range(len(theirs)):
        if gains[i] > NEVER:
            _set(m, ended, i, NEVER)


@inline
def _set(m: _Merging, group: Word, position: Word, gain: Word) -> None:
    pair = m.pairs.starts[group] + position
    mirror = m.pairs.starts[position] + group if m.pairs.is_complete else m.mirrors[pair]
    m.gains[np.uint64(pair)] = m.gains[np.uint64(mirror)] = gain


@inline
def _gain(m: _Merging, slots: Partitions, scores: Scores, u: Word, v: Word) -> Word:
    if slots.cells[u] * slots.cells[v] > MOST_CELLS or m.sizes[u] + m.sizes[v] > m.largest:
        return NEVER
    row = find_tables(scores, _key(slots.cells[u] * slots.cells[v]))
    apart = m.lengths[u] + m.lengths[v] - m.weight * scores.penalty[row]
    longer = max(m.lengths[u] - m.penalties[u], m.lengths[v] - m.penalties[v])
    if m.is_likelihood and apart <= longer:
        return np.float32(0)
    return np.float32(apart + _fit(slots, scores, row, u, v))


@inline
def _fit(slots: Partitions, scores: Scores, row: Word, u: Word, v: Word) -> Word:
    """The score of two groups as one, without its penalty."""
    return scores.total[row, slots.labels.shape[1]] + sum_by_count(slots, u, v, scores.cell[row])

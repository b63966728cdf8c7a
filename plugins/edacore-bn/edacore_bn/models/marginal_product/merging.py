"""Merges groups of variables, the best two at a time, while the description gets shorter."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Genomes
from edacore.kernels import Word, inline, jit
from edacore_bn.alphabets import MOST_CELLS, alphabet_of
from edacore_bn.kernels.entropies import Entropies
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
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push


class _Merging(NamedTuple):
    """A group goes by its first variable, whose pairs hold the nats that its merges save."""

    pairs: Pairs
    gains: Array
    # Unless the pairs are complete: each from its other end.
    mirrors: Array
    # By variable: the group that it joined; and for a group, its size and its data's length.
    leaders: Array
    sizes: Array
    lengths: Array
    # Groups by the gain of their best merge when they were queued.
    heap: Array
    length_by_count: Array
    price: float
    largest: int


def merge_groups(genomes: Genomes, price: float, largest: int, context: Context) -> Array:
    """Each variable's group. `price` is that of one parameter, in nats."""
    (rows, size), alphabet = genomes.shape, alphabet_of(context.problem)
    pairs, entropies, labels = candidates(context), Entropies(genomes), np.arange(size)
    lengths, counts = rows * entropies.single, np.arange(rows + 1)
    # A merge saves at most the shorter length, so few solutions never pay for large tables.
    if largest == 1 or lengths.max() <= price * (alphabet.min() - 1) ** 2:
        return labels
    mirrors = context.derived("mirrors", lambda: np.argsort(pairs.partners, kind="stable"))
    groups = labels, np.ones(size, np.int64), lengths, np.empty(2 * size + 2, np.int64)
    gains, by_count = np.empty(pairs.starts[-1], np.float32), counts * np.log(rows / counts.clip(1))
    merging = _Merging(pairs, gains, mirrors, *groups, by_count, price, largest)
    slots = Partitions.of(genomes, alphabet, planes_of(genomes, alphabet))
    waiting = _start(merging, alphabet, rows, information(entropies, pairs))
    while waiting:
        waiting = _merge(merging, slots, waiting, pairs_per_call(rows))
    while (labels[labels] != labels).any():
        labels = labels[labels]
    return labels


@jit(_nrt=False)
def _start(m: _Merging, alphabet: Array, rows: int, shared: Array) -> Word:
    """Enter the gains of single variables, and return the length of the queue."""
    waiting = np.int64(0)
    for u in range(len(alphabet)):
        partners, price = m.pairs.partners[partner_span(m.pairs, u)], m.price * (alphabet[u] - 1)
        gains, own = m.gains[span(m.pairs, u)], shared[span(m.pairs, u)]
        for i in range(np.uint64(len(gains))):
            gains[i] = rows * own[i] - price * (alphabet[np.uint64(partners[i])] - 1)
        if m.pairs.is_complete:
            gains[u] = NEVER
        waiting = _queue(m, u, waiting)
    return waiting


@jit(_nrt=False)
def _merge(m: _Merging, slots: Partitions, waiting: Word, work: int) -> Word:
    """Make the best merges until `work` is used up, and return the length of the queue."""
    while work > 0 and waiting:
        key, group = m.heap[0], heap_item(m.heap[0])
        waiting = heap_pop(m.heap, waiting)
        partners = m.pairs.partners[partner_span(m.pairs, group)]
        place, gain = best_of(m.gains[span(m.pairs, group)])
        if heap_key(gain, group) >= key:  # or else its partner has changed
            other = np.int64(partners[place])
            _join(m, slots, min(group, other), max(group, other))
            group = min(group, other)
        waiting, work = _queue(m, group, waiting), work - 1 - len(partners)
    return waiting


@inline
def _queue(m: _Merging, group: Word, waiting: Word) -> Word:
    _, gain = best_of(m.gains[span(m.pairs, group)])
    return heap_push(m.heap, waiting, heap_key(gain, group)) if gain else waiting


@inline
def _join(m: _Merging, slots: Partitions, kept: Word, ended: Word) -> None:
    """The new group can merge only with those that both of its parts could."""
    m.lengths[kept] = sum_by_count(slots, kept, ended, m.length_by_count)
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
            _set(m, kept, i, _gain(m, slots, kept, np.int64(ours[i])) if is_open else NEVER)
    for i in range(len(theirs)):
        if gains[i] > NEVER:
            _set(m, ended, i, NEVER)


@inline
def _set(m: _Merging, group: Word, place: Word, gain: Word) -> None:
    pair = m.pairs.starts[group] + place
    mirror = m.pairs.starts[place] + group if m.pairs.is_complete else m.mirrors[pair]
    m.gains[np.uint64(pair)] = m.gains[np.uint64(mirror)] = gain


@inline
def _gain(m: _Merging, slots: Partitions, u: Word, v: Word) -> Word:
    if slots.cells[u] * slots.cells[v] > MOST_CELLS or m.sizes[u] + m.sizes[v] > m.largest:
        return NEVER
    cost = m.price * (slots.cells[u] - 1) * (slots.cells[v] - 1)
    if min(m.lengths[u], m.lengths[v]) <= cost:
        return np.float32(0)
    joint = sum_by_count(slots, u, v, m.length_by_count)
    return np.float32(m.lengths[u] + m.lengths[v] - joint - cost)

"""Steepest ascent on a sum of tables, re-reading only the terms that a change touches."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes, Structure
from edacore.kernels import Word, inline, jit, parallel_for
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push


class _Terms(NamedTuple):
    alphabet: Array
    origins: Array
    table: Array
    starts: Array
    terms: Array
    strides: Array
    neighbour_starts: Array
    neighbours: Array
    sign: float
    least_gain: float


class _Scratch(NamedTuple):
    indices: Array  # each term's place in the table
    gains: Array  # of each variable's best change
    moves: Array  # the value that it changes to
    heap: Array


def least_gain(table: Array) -> float:
    """A smaller gain may be rounding, on which a climber could go round in circles."""
    return max(1e-30, 1e-13 * float(np.abs(table).max()))


def climb_tables(genomes: Genomes, structure: Structure, sign: float) -> Array:
    """Climb in place. Returns each row's work: its table look-ups over those of an evaluation."""
    graph = structure.graph
    terms = _Terms(
        *(structure.alphabet, structure.origins, structure.table, *structure.incidence),
        *(graph.starts, graph.neighbours, sign, least_gain(structure.table)),
    )
    lookups = np.empty(len(genomes))
    row_ns = 10 * len(structure.variables) * structure.alphabet.max()
    parallel_for(_climb_rows, len(genomes), genomes, terms, lookups, item_ns=row_ns)
    return lookups / len(structure.origins)


def _climb_rows(start: int, stop: int, genomes: Genomes, terms: _Terms, lookups: Array) -> None:
    size = genomes.shape[1]
    scratch = _Scratch(
        np.empty_like(terms.origins), np.empty(size), np.empty(size, int), np.empty(4 * size, int)
    )
    _climb(genomes[start:stop], terms, scratch, lookups[start:stop])


@jit(_nrt=False)
def _climb(genomes: Genomes, terms: _Terms, scratch: _Scratch, lookups: Array) -> None:
    indices, gains, moves, heap = scratch
    for row in range(len(genomes)):
        x, read = genomes[row], len(indices)
        for term in range(len(indices)):
            indices[term] = terms.origins[term]
        for variable in range(len(x)):
            _shift(terms, indices, variable, np.int64(x[variable]))
        for variable in range(len(x)):
            read += _find_move(terms, scratch, x, variable)
        queued = _queue_gains(gains, terms.least_gain, heap)
        while queued > 0:
            key, variable = heap[0], heap_item(heap[0])
            queued = heap_pop(heap, queued)
            if key != heap_key(gains[variable], variable):
                continue
            _shift(terms, indices, variable, moves[variable] - x[variable])
            x[variable], gains[variable] = moves[variable], 0.0
            if queued + len(x) > len(heap):
                queued = _queue_gains(gains, terms.least_gain, heap)
            first, last = terms.neighbour_starts[variable], terms.neighbour_starts[variable + 1]
            for edge in range(first, last):
                other = np.int64(terms.neighbours[edge])
                read += _find_move(terms, scratch, x, other)
                if gains[other] > terms.least_gain:
                    queued = heap_push(heap, queued, heap_key(gains[other], other))
        lookups[row] = read


@inline
def _queue_gains(gains: Array, least: float, heap: Array) -> Word:
    """Fill the heap afresh. Its entries go stale as gains change, and are then passed over."""
    queued = 0
    for variable in range(len(gains)):
        if gains[variable] > least:
            queued = heap_push(heap, queued, heap_key(gains[variable], variable))
    return queued


@inline
def _shift(terms: _Terms, indices: Array, variable: Word, change: Word) -> None:
    for slot in range(np.uint64(terms.starts[variable]), np.uint64(terms.starts[variable + 1])):
        indices[np.uint64(terms.terms[slot])] += change * terms.strides[slot]


@inline
def _find_move(terms: _Terms, scratch: _Scratch, x: Array, variable: Word) -> Word:
    """Note the variable's best change, and return the number of new entries read."""
    first, last = np.uint64(terms.starts[variable]), np.uint64(terms.starts[variable + 1])
    values, current = terms.alphabet[variable], np.int64(x[variable])
    best, move = 0.0, current
    for other in range(values - 1):
        value, gain = other + (other >= current), 0.0
        for slot in range(first, last):
            index = scratch.indices[np.uint64(terms.terms[slot])]
            changed = index + (value - current) * terms.strides[slot]
            gain += terms.table[np.uint64(index)] - terms.table[np.uint64(changed)]
        if terms.sign * gain > best:
            best, move = terms.sign * gain, value
    scratch.gains[variable], scratch.moves[variable] = best, move
    return (values - 1) * np.int64(last - first)

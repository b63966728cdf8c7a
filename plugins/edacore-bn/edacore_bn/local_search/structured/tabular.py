"""Steepest ascent on a sum of tables, re-reading only the terms that a change touches."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes, Structure
from edacore.kernels import Word, inline, jit, parallel_for
from edacore_bn.kernels.terms import Terms, load_terms, shift_terms
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push

_EPSILON = 2.0**-53


class _Climb(NamedTuple):
    alphabet: Array
    sign: float
    gains: Array  # of each variable's best change
    moves: Array  # the value that it changes to
    heap: Array


def climb_tables(genomes: Genomes, structure: Structure, sign: float) -> Array:
    """Climb in place. Returns each row's work: its table look-ups over those of an evaluation."""
    size, lookups = genomes.shape[1], np.empty(len(genomes))

    def climb_rows(start: int, stop: int) -> None:
        scratch = np.empty(size), np.empty(size, int), np.empty(4 * size, int)
        climb = _Climb(structure.alphabet, sign, *scratch)
        _climb(genomes[start:stop], Terms.of(structure), climb, lookups[start:stop])

    row_ns = 10 * len(structure.variables) * structure.alphabet.max()
    parallel_for(climb_rows, len(genomes), item_ns=row_ns)
    return lookups / len(structure.origins)


@jit(_nrt=False)
def _climb(genomes: Genomes, terms: Terms, climb: _Climb, lookups: Array) -> None:
    """Make each row's best change until none gains, and note the entries that it read."""
    _, _, gains, moves, heap = climb
    for row in range(len(genomes)):
        x, read = genomes[row], len(terms.origins)
        load_terms(terms, x)
        for variable in range(len(x)):
            read += _find_move(terms, climb, x, variable)
        queued = _queue_gains(gains, heap)
        while queued > 0:
            key, variable = heap[0], heap_item(heap[0])
            queued = heap_pop(heap, queued)
            if key != heap_key(gains[variable], variable):
                continue
            shift_terms(terms, terms.indices, variable, moves[variable] - x[variable])
            x[variable], gains[variable] = moves[variable], 0.0
            if queued + len(x) > len(heap):
                queued = _queue_gains(gains, heap)
            first, last = terms.neighbour_starts[variable], terms.neighbour_starts[variable + 1]
            for edge in range(first, last):
                other = np.int64(terms.neighbours[edge])
                read += _find_move(terms, climb, x, other)
                if gains[other] > 0:
                    queued = heap_push(heap, queued, heap_key(gains[other], other))
        lookups[row] = read


@inline
def _queue_gains(gains: Array, heap: Array) -> Word:
    """Fill the heap afresh. Its entries go stale as gains change, and are then passed over."""
    queued = 0
    for variable in range(len(gains)):
        if gains[variable] > 0:
            queued = heap_push(heap, queued, heap_key(gains[variable], variable))
    return queued


@inline
def _find_move(terms: Terms, climb: _Climb, x: Array, variable: Word) -> Word:
    """Note the variable's best change, and return the number of new entries read."""
    first, last = np.uint64(terms.starts[variable]), np.uint64(terms.starts[variable + 1])
    values, current = climb.alphabet[variable], np.int64(x[variable])
    best, move = 0.0, current
    for other in range(values - 1):
        value, gain, bulk = other + (other >= current), 0.0, 0.0
        for slot in range(first, last):
            index = terms.indices[np.uint64(terms.incident[slot])]
            changed = index + (value - current) * terms.strides[slot]
            step = terms.table[np.uint64(index)] - terms.table[np.uint64(changed)]
            gain, bulk = gain + step, bulk + abs(step)
        # A gain within the sum's rounding could lead the climber round in circles.
        if climb.sign * gain > max(best, _EPSILON * (last - first) * bulk):
            best, move = climb.sign * gain, value
    climb.gains[variable], climb.moves[variable] = best, move
    return (values - 1) * np.int64(last - first)

"""Steepest ascent on a quadratic function of bits, where a flip shifts its neighbours' gains."""

import numpy as np

from edacore import Array, Genomes, Structure
from edacore.kernels import (
    LANES,
    Couplings,
    Lanes,
    Word,
    inline,
    jit,
    load_lanes,
    lowest_bit,
    parallel_for,
)
from edacore_bn.local_search.structured.tabular import least_gain
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push


def climb_quadratic(genomes: Genomes, structure: Structure, sign: float) -> Array:
    """Climb in place. Returns each row's work: its couplings read over an evaluation's terms."""
    couplings, size, least = structure.couplings, genomes.shape[1], least_gain(structure.table)
    assert couplings is not None
    if sign < 0:
        couplings = couplings._replace(linear=-couplings.linear, weights=-couplings.weights)

    def climb_blocks(start: int, stop: int) -> None:
        lanes, rows = Lanes.empty(size, couplings.weights.dtype), slice(start * LANES, stop * LANES)
        heaps, queued = np.empty((LANES, 3 * size), np.int64), np.empty(LANES, np.int64)
        _descend(genomes[rows], couplings, least, lanes, heaps, queued, reads[rows])

    reads = np.full(len(genomes), len(couplings.weights) + size)
    parallel_for(climb_blocks, -(-len(genomes) // LANES), item_ns=20 * reads[0])
    return np.asarray(reads / len(structure.origins))


@jit(_nrt=False)
def _descend(
    genomes: Genomes,
    couplings: Couplings,
    least: float,
    lanes: Lanes,
    heaps: Array,
    queued: Array,
    reads: Array,
) -> None:
    for first in range(0, len(genomes), LANES):
        load_lanes(genomes, first, couplings, lanes)
        _queue_lanes(lanes, least, heaps, queued)
        for lane in range(min(LANES, len(genomes) - first)):
            x, fields = genomes[first + lane], lanes.fields[:, lane]
            reads[first + lane] += _flip_all(x, fields, couplings, least, heaps[lane], queued[lane])


@inline
def _queue_lanes(lanes: Lanes, least: float, heaps: Array, queued: Array) -> None:
    """Queue each lane's improving flips."""
    for lane in range(LANES):
        queued[lane] = 0
    for variable in range(len(lanes.bits)):
        bits, fields = lanes.bits[variable], lanes.fields[variable]
        improving: Word = 0
        for lane in range(len(bits)):
            improving |= np.int64((fields[lane] > 0) if bits[lane] else (fields[lane] < 0)) << lane
        while improving:
            lane = lowest_bit(improving)
            improving &= improving - 1
            if abs(fields[lane]) > least:
                key = heap_key(abs(fields[lane]), variable)
                queued[lane] = heap_push(heaps[lane], queued[lane], key)


@inline
def _flip_all(
    x: Array, fields: Array, couplings: Couplings, least: float, heap: Array, queued: Word
) -> Word:
    """Returns the couplings read. Heap entries go stale as gains change, and are passed over."""
    read = 0
    while queued > 0:
        key, variable = heap[0], np.uint64(heap_item(heap[0]))
        queued = heap_pop(heap, queued)
        if key != heap_key(_gain(x, fields, variable), heap_item(key)):
            continue
        x[variable] ^= 1
        if queued + len(x) > len(heap):
            queued = 0
            for other in range(len(x)):
                queued = _offer(x, fields, np.uint64(other), least, heap, queued)
        step = 2 * np.int64(x[variable]) - 1
        first, last = couplings.starts[variable], couplings.starts[variable + np.uint64(1)]
        for edge in range(np.uint64(first), np.uint64(last)):
            neighbour = np.uint64(couplings.neighbours[edge])
            fields[neighbour] += step * couplings.weights[edge]
            queued = _offer(x, fields, neighbour, least, heap, queued)
        read += last - first
    return read


@inline
def _gain(x: Array, fields: Array, variable: Word) -> Word:
    return fields[variable] * (2 * np.int64(x[variable]) - 1)


@inline
def _offer(
    x: Array, fields: Array, variable: Word, least: float, heap: Array, queued: Word
) -> Word:
    gain = _gain(x, fields, variable)
    return heap_push(heap, queued, heap_key(gain, np.int64(variable))) if gain > least else queued

"""Runs programs over all rows of a table, block by block, so that memory does not grow with it."""

import math

import numpy as np

from edacore import Array, Genomes
from edacore.kernels import inline, jit, parallel_for
from edacore_gp.kernels.forward import BLOCK, Workspace, aligned, forward, load, workspace
from edacore_gp.kernels.trees import OFFSET, SCALE

# Loops over a multiple of this many rows leave no scalar remainder.
_WHOLE_VECTORS = 32


@inline
def padded(count: int) -> int:
    """The count, rounded up to whole vectors."""
    return (count + _WHOLE_VECTORS - 1) // _WHOLE_VECTORS * _WHOLE_VECTORS


def as_columns(inputs: Array) -> Array:
    """A matrix of rows as padded columns. The padding repeats the last row."""
    rows, width = inputs.shape
    columns = aligned(width, rows + -rows % _WHOLE_VECTORS)
    columns[:, :rows], columns[:, rows:] = inputs.T, inputs[-1:].T
    return columns


def outputs(genome: Array, symbols: Array, columns: Array) -> Array:
    """One program's output for each row, and NaN where it is not finite."""
    size, rows = len(genome) // 2 - 1, columns.shape[1]
    tape, values = np.empty((3, size), np.int64), np.empty((size, min(BLOCK, rows)))
    _outputs(
        genome, symbols, columns, Workspace(tape, np.empty(size), values), result := np.empty(rows)
    )
    return result


@jit(_nrt=False)
def _outputs(genome: Array, symbols: Array, columns: Array, room: Workspace, result: Array) -> None:
    load(genome, symbols, room.tape, room.numbers)
    for first in range(0, len(result), BLOCK):
        count = min(BLOCK, len(result) - first)
        forward(room, columns, first, count)
        for i in range(count):
            value = genome[SCALE] * room.values[0, i] + genome[OFFSET]
            result[first + i] = value + (value - value)


def errors(genomes: Genomes, symbols: Array, columns: Array, targets: Array) -> Array:
    """Root mean squared errors on the first rows, which have targets.

    NaN for a program that is not finite on every row, with a target or without.
    """
    result = np.empty(len(genomes))
    max_size = genomes.shape[1] // 2 - 1

    def fill(start: int, stop: int) -> None:
        rows = slice(start, stop)
        _errors(genomes[rows], symbols, columns, targets, workspace(max_size), result[rows])

    parallel_for(fill, len(genomes), item_ns=0.1 * max_size * columns.shape[1])
    return result


@jit(_nrt=False)
def _errors(
    genomes: Genomes, symbols: Array, columns: Array, targets: Array, room: Workspace, result: Array
) -> None:
    for row in range(len(genomes)):
        load(genomes[row], symbols, room.tape, room.numbers)
        scale, offset, total, out = genomes[row, SCALE], genomes[row, OFFSET], 0.0, room.values[0]
        for first in range(0, columns.shape[1], BLOCK):
            count = min(BLOCK, columns.shape[1] - first)
            forward(room, columns, first, count)
            scored = max(0, min(count, len(targets) - first))
            for i in range(scored):
                out[i] = scale * out[i] + offset - targets[np.uint64(first + i)]
            for i in range(scored, count):
                out[np.uint64(i)] = 0.0 * (scale * out[np.uint64(i)])
            total += dot(out, out, count)
            if not total < np.inf:
                break
        result[row] = math.sqrt(total / len(targets)) if total < np.inf else np.nan


@jit(_nrt=False, fastmath={"reassoc", "contract"})
def dot(a: Array, b: Array, count: int) -> float:
    """The dot product of the first `count` entries, summed in any order."""
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total

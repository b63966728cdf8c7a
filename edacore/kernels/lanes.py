"""Works on 64 bit strings at once, one to a vector lane."""

from typing import Any, NamedTuple

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.kernels.bits import Word
from edacore.kernels.compiler import inline

# The bit strings that are worked on at once.
LANES = 64
# Each byte's bits as eight bytes.
_SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


class Couplings(NamedTuple):
    """A quadratic function of bits. `weights` lines up with `neighbours`."""

    linear: Array
    starts: Array
    neighbours: Array
    weights: Array


class Lanes(NamedTuple):
    """`bits[v, lane]`, and in `fields[v, lane]` what setting that bit adds to the function."""

    bits: Array
    fields: Array
    words: Array  # `bits`, eight lanes at a time
    octets: Array

    @classmethod
    def empty(cls, size: int, dtype: Any) -> "Lanes":
        """Room for strings of `size` bits, with fields of this type."""
        bits, fields = np.empty((size, LANES), np.uint8), np.empty((size, LANES), dtype)
        return cls(bits, fields, bits.view(np.uint64), np.empty(size, np.uint8))


@inline
def load_lanes(genomes: Genomes, first: Word, couplings: Couplings, lanes: Lanes) -> None:
    """Fill the lanes with the rows from `first` on, and past the last row with zeros."""
    for group in range(LANES // 8):
        _gather_octets(genomes, first + 8 * group, lanes.octets)
        for variable in range(len(lanes.octets)):
            lanes.words[variable, group] = _SPREAD[lanes.octets[variable]]
    linear, starts, neighbours, weights = couplings
    for variable in range(len(linear)):
        field, own = lanes.fields[variable], linear[variable]
        for lane in range(len(field)):
            field[lane] = own
        for edge in range(np.uint64(starts[variable]), np.uint64(starts[variable + 1])):
            bits, weight = lanes.bits[np.uint64(neighbours[edge])], weights[edge]
            for lane in range(len(field)):
                field[lane] += weight * bits[lane]


@inline
def _gather_octets(genomes: Genomes, first: Word, octets: Array) -> None:
    for variable in range(len(octets)):
        octets[variable] = 0
    for offset in range(min(8, len(genomes) - first)):
        row, place = genomes[first + offset], np.uint8(1 << offset)
        for variable in range(len(octets)):
            octets[variable] |= place if row[variable] else 0

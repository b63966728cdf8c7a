"""Flips two coupled bits at once, which can keep a squared constraint that either alone breaks."""

import numpy as np

from edacore import Array, Genomes
from edacore.kernels import Couplings, Word, inline, jit


@jit(_nrt=False)
def flip_pairs(genomes: Genomes, couplings: Couplings, least: float, fields: Array) -> int:
    """In each row, flip bits and pairs while one gains over twice `least`. Returns the reads.

    `fields` is scratch, with a float for each bit.
    """
    linear, starts, neighbours, weights = couplings
    reads = 0
    for x in genomes:
        for bit in range(len(x)):
            fields[bit] = linear[bit]
            for edge in range(starts[bit], starts[bit + 1]):
                fields[bit] += weights[edge] * x[neighbours[edge]]
        bit, idle, reads = 0, 0, reads + len(weights)
        while idle < len(x):
            sign, partner = 2.0 * x[bit] - 1, -1
            best = max(2 * least, sign * fields[bit])
            for edge in range(np.uint64(starts[bit]), np.uint64(starts[bit + 1])):
                other = np.uint64(neighbours[edge])
                gain = sign * fields[bit] + (2.0 * x[other] - 1) * (
                    fields[other] - sign * weights[edge]
                )
                if gain > best:
                    partner, best = int(neighbours[edge]), gain
            for flipped in (bit, partner):
                if flipped >= 0 and best > 2 * least:
                    reads += _flip(x, flipped, couplings, fields)
            reads += starts[bit + 1] - starts[bit]
            bit, idle = (bit + 1) % len(x), (idle + 1) * (best <= 2 * least)
    return reads


@inline
def _flip(x: Array, bit: Word, couplings: Couplings, fields: Array) -> Word:
    x[bit] ^= 1
    for edge in range(couplings.starts[bit], couplings.starts[bit + 1]):
        fields[couplings.neighbours[edge]] += (2.0 * x[bit] - 1) * couplings.weights[edge]
    return couplings.starts[bit + 1] - couplings.starts[bit]

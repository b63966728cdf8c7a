"""Bit vectors: counting, and packing matrices of zeros and ones."""

from typing import Any, TypeAlias

import numpy as np
from numba.extending import intrinsic
from numba.types import boolean, int64, uint64

from edacore.arrays import Array

# A machine scalar inside a kernel, usually a uint64.
Word: TypeAlias = Any


def _popcount(_: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return int64(uint64), generate


def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(boolean, False))

    return int64(uint64), generate


# In kernels only: the number of ones in a word.
popcount = intrinsic(_popcount)
# In kernels only: the index of a word's lowest one, or 64 if it has none.
lowest_bit = intrinsic(_lowest_bit)


def pack_rows(bits: Array) -> Array:
    """uint64 words for each row: bit `j % 64` of `[i, j // 64]` is `bits[i, j]`."""
    rows, width = bits.shape
    packed = np.zeros((rows, (width + 63) // 64), np.uint64)
    packed.view(np.uint8)[:, : (width + 7) // 8] = np.packbits(bits, axis=1, bitorder="little")
    return packed

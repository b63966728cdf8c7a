"""Bit strings that take one bit of memory for each variable."""

from typing import Any

import numpy as np
from pydantic import Field

from edacore import Binary, Genomes, Space, require_memory
from edacore.kernels import pack_rows


class PackedBinary(Space):
    """Bit `j` of a solution is bit `j % 64` of word `j // 64` of its genome. Spare bits are 0."""

    family = "packed-binary"
    repair = Space.repair  # type: ignore[pydantic-field]

    size: int = Field(ge=1, le=2**40, description="The number of bits.")

    @property
    def width(self) -> int:
        return (self.size + 63) // 64

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint64)

    @property
    def variables(self) -> range:
        return range(self.size)

    def random(self, count: int, rng: np.random.Generator) -> Genomes:
        words: Genomes = rng.bit_generator.random_raw((count, self.width))
        words[:, -1] >>= np.uint64(-self.size % 64)
        return words

    def decode(self, genomes: Genomes) -> Any:
        require_memory(9 * len(genomes) * self.size, f"unpacking {self.size:,} bits")
        octets = np.ascontiguousarray(genomes).view(np.uint8)
        return np.unpackbits(octets, 1, self.size, "little").astype(np.int64)

    def encode(self, solutions: Any) -> Genomes:
        return pack_rows(Binary(self.size).encode(solutions))

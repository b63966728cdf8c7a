"""Problems that count ones."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Binary, Genomes, Problem, ProblemSpec
from edacore.kernels import jit, parallel_for, popcount
from edacore_problems.problems.structures import bit_structure, structured
from edacore_problems.readers.text import require_room
from edacore_problems.spaces.packed_binary import PackedBinary

_LONGEST_UNPACKED = 2**20


class OneMax(ProblemSpec):
    """Maximise the number of ones."""

    size: int = Field(ge=1, le=2**40, description="The number of bits.")
    noise: float = Field(
        0.0, ge=0, le=1e100, description="The variance of Gaussian noise on each evaluation."
    )
    packed: bool | None = Field(
        None, description="Store 64 bits a word, which only cga takes. By default, above 2**20."
    )

    def build(self) -> Problem:
        structure, packed = None, self.size > _LONGEST_UNPACKED
        if self.packed is not None:
            packed = self.packed
        if not packed:
            require_room(self.size)
            structure = bit_structure(self.size, np.arange(self.size)[:, None], 1, 0, [0, 1])
        return Problem(
            PackedBinary(size=self.size) if packed else Binary(self.size),
            "maximize",
            _count_ones,
            optimum=self.size if self.noise == 0 else None,
            structure=structure,
            noise=math.sqrt(self.noise),
            details=(lambda x: {"ones": int(x.sum())}) if self.noise else None,
        )


def _count_ones(genomes: Genomes) -> Array:
    values = np.empty(len(genomes))
    parallel_for(_popcounts, len(genomes), genomes, values, item_ns=genomes.shape[1] / 8)
    return values


@jit
def _popcounts(start: int, stop: int, genomes: Genomes, values: Array) -> None:
    for row in range(start, stop):
        ones = 0
        for column in range(np.uint64(genomes.shape[1])):
            ones += popcount(np.uint64(genomes[row, column]))
        values[row] = ones


class Trap(ProblemSpec):
    """Maximise a sum of traps: k bits with u ones score k if u = k, and else k - 1 - u."""

    size: int = Field(ge=1, description="The number of bits, a multiple of the order.")
    order: int = Field(5, ge=1, le=64, description="The bits in one trap.")
    shuffled: bool = Field(False, description="Scatter each trap's bits over the string.")
    seed: int = Field(0, ge=0, description="Chooses the shuffle.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.size % self.order:
            raise ValueError(f"size {self.size} is not a multiple of order {self.order}")
        if self.seed and not self.shuffled:
            raise ValueError("seed has an effect only with shuffled = true")
        return self

    def build(self) -> Problem:
        require_room(self.size)
        bits = np.arange(self.size)
        if self.shuffled:
            np.random.default_rng(self.seed).shuffle(bits)
        table = [*range(self.order - 1, -1, -1), self.order]
        structure = bit_structure(self.size, bits.reshape(-1, self.order), 1, 0, table)
        return structured(structure, "maximize", optimum=self.size)

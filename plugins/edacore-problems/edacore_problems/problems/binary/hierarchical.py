"""Problems whose blocks, once solved, are the symbols of the next level."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Binary, DistanceMatrix, Genomes, Problem, ProblemSpec, require_memory
from edacore.kernels import inline, jit, parallel_for


class Hierarchy(ProblemSpec):
    """A block of equal symbols passes that symbol up. Any other spoils the blocks above it.

    The distance between two bits is the level of the smallest block that holds both.
    """

    branching: ClassVar[int]

    size: int = Field(ge=2, le=2**24, description="The number of bits: a power of the block size.")

    @property
    def levels(self) -> int:
        """The number of levels above the bits."""
        return round(math.log(self.size, self.branching))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.branching**self.levels != self.size:
            raise ValueError(f"size {self.size} is not a power of {self.branching}")
        return self

    @abstractmethod
    def scores(self) -> tuple[float, Array]:
        """A constant, and the score of an unspoilt block by its level and its number of ones."""

    def build(self) -> Problem:
        (constant, table), places = self.scores(), tuple(range(self.branching))

        def evaluate(genomes: Genomes) -> Array:
            values = np.empty(len(genomes))
            arguments = genomes, constant, table, places, values
            parallel_for(_add_blocks, len(genomes), *arguments, item_ns=self.size / 2)
            return values

        optimum = evaluate(np.ones((1, self.size), np.uint8))[0]
        distances = DistanceMatrix(self._distances)
        return Problem(
            Binary(self.size), "maximize", evaluate, optimum=float(optimum), distances=distances
        )

    def _distances(self) -> Array:
        require_memory(2 * self.size**2, "the distances")
        distances = np.zeros((self.size, self.size), np.uint8)
        for level in range(self.levels):
            blocks = np.arange(self.size) // self.branching**level
            distances += blocks[:, None] != blocks
        return distances


class Hiff(Hierarchy):
    """Maximise hierarchical if-and-only-if: each block of equal bits scores its length.

    Watson, Hornby and Pollack (1998). Single bits are blocks too.
    """

    branching = 2

    def scores(self) -> tuple[float, Array]:
        return float(self.size), np.outer(2.0 ** np.arange(1, self.levels + 1), [1, 0, 1])


class HierarchicalTrap(Hierarchy):
    """Maximise traps of order 3, nested, in which only the top level prefers ones to zeros.

    Pelikan and Goldberg (2001). A block scores 1, 0.5, 0 or 1 times its length for 0 to 3 ones;
    at the top level 0.9, 0.45, 0 or 1.
    """

    branching = 3

    def scores(self) -> tuple[float, Array]:
        traps = np.tile([1, 0.5, 0, 1], (self.levels, 1))
        traps[-1, :3] *= 0.9
        return 0.0, traps * 3.0 ** np.arange(1, self.levels + 1)[:, None]


_SPOILT = 4
_BITS_AT_ONCE = 4096


@jit
def _add_blocks(
    start: int,
    stop: int,
    genomes: Genomes,
    constant: float,
    table: Array,
    places: Any,
    values: Array,
) -> None:
    """Several rows go as one string, so that even the top levels fill vectors."""
    size = genomes.shape[1]
    rows = max(1, _BITS_AT_ONCE // size)
    symbols, totals = np.empty((2, rows * size // 2), np.uint8), np.empty((2, rows * size // 2))
    for first in range(start, stop, rows):
        below, sums = genomes[first : min(stop, first + rows)].reshape(-1), totals[1, :0]
        for level in range(len(table)):
            count = len(below) // len(places)
            blocks, scores = symbols[level % 2, :count], totals[level % 2, :count]
            _score_level(below, sums, table[level], places, blocks, scores)
            below, sums = blocks, scores
        for row in range(len(sums)):
            values[first + row] = constant + sums[row]


@inline
def _score_level(
    below: Array, sums: Array, by_ones: Array, places: Any, blocks: Array, scores: Array
) -> None:
    """`places` is a tuple so that its length, the size of a block, is known to the compiler."""
    size = len(places)
    for block in range(len(blocks)):
        ones = 0
        for place in range(size):
            ones += below[np.uint64(size * block + place)]
        blocks[block] = ones
    # Blocks have at most three symbols, and choosing is quicker than looking up.
    none, one, two, full = by_ones[0], by_ones[1], by_ones[2], by_ones[size]
    for block in range(len(blocks)):
        ones = blocks[block]
        score = none if ones == 0 else one if ones == 1 else two if ones == 2 else full
        scores[block] = score if ones <= size else 0.0
        blocks[block] = 1 if ones == size else _SPOILT if ones else 0
    for block in range(len(sums) // size):
        for place in range(size):
            scores[block] += sums[np.uint64(size * block + place)]

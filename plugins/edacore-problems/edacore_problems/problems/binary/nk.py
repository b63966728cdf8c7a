"""Kauffman's NK landscapes."""

from dataclasses import replace
from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Genomes, Problem, ProblemSpec
from edacore.kernels import jit, parallel_for
from edacore_problems.problems.structures import bit_structure, structured
from edacore_problems.readers.text import require_room

# Values are multiples of its inverse, so that their sums are exact in any order.
_RESOLUTION = 2**24
# The optimum takes 2**(2 * k + 1) additions for each bit.
_LARGEST_ADJACENT_K = 10


class NK(ProblemSpec):
    """Maximise a sum of uniformly random tables, one for each bit with its k neighbours."""

    size: int = Field(ge=1, description="The number of bits.")
    k: int = Field(4, ge=0, le=16, description="The neighbours of each bit.")
    neighborhood: Literal["adjacent", "random"] = Field(
        "adjacent", description="The next k bits on a ring, with a known optimum; or any k bits."
    )
    shuffled: bool = Field(False, description="Scatter the ring over the string.")
    seed: int = Field(0, ge=0, description="Chooses the tables, neighbours and shuffle.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.k >= self.size:
            raise ValueError(f"k must be less than size {self.size}")
        if self.neighborhood == "random" and self.shuffled:
            raise ValueError("shuffled has an effect only on adjacent neighborhoods")
        if self.neighborhood == "adjacent" and self.k > _LARGEST_ADJACENT_K:
            raise ValueError(f"with adjacent neighborhoods k is at most {_LARGEST_ADJACENT_K}")
        return self

    def build(self) -> Problem:
        size, k, rng = self.size, self.k, np.random.default_rng(self.seed)
        require_room(size * (2**k + k))
        tables = rng.integers(_RESOLUTION, size=(size, 2 << k)) / _RESOLUTION
        offsets, optimum = np.tile(np.arange(k + 1), (size, 1)), None
        if self.neighborhood == "adjacent":
            optimum = _ring_optimum(tables, k)
        else:
            offsets[:, 1:] = [1 + rng.choice(size - 1, k, replace=False) for _ in range(size)]
        places = rng.permutation(size) if self.shuffled else np.arange(size)
        scopes = places[(np.arange(size)[:, None] + offsets) % size]
        strides, origins = 2 ** np.arange(k + 1), np.arange(size) * (2 << k)
        structure = bit_structure(size, scopes, strides, origins, tables)
        problem = structured(structure, "maximize", optimum=optimum)
        if self.neighborhood == "random":
            return problem
        ring = np.resize(places, size + k).astype(np.uint32)
        return replace(problem, evaluate=partial(_evaluate_ring, ring, tables))


def _evaluate_ring(ring: Array, tables: Array, genomes: Genomes) -> Array:
    values = np.empty(len(genomes))
    parallel_for(_sum_windows, len(genomes), genomes, ring, tables, values, item_ns=len(ring))
    return values


@jit(_nrt=False)
def _sum_windows(
    start: int, stop: int, genomes: Genomes, ring: Array, tables: Array, values: Array
) -> None:
    """Each table's index is the last one's, shifted by one bit."""
    one, k = np.uint64(1), np.uint64(len(ring) - len(tables))
    for row in range(start, stop):
        x, index, total = genomes[row], np.uint64(0), 0.0
        for place in range(k):
            index = index >> one | np.uint64(x[ring[place]]) << k
        for term in range(np.uint64(len(tables))):
            index = index >> one | np.uint64(x[ring[term + k]]) << k
            total += tables[term, index]
        values[row] = total


def _ring_optimum(tables: Array, k: int) -> float:
    """Dynamic programming over windows of k bits, which must end as they began."""
    best = np.where(np.eye(2**k), 0.0, -np.inf)  # by the current window, and by the first
    for table in tables:
        totals = (best + table.reshape(2, -1, 1)).reshape(2**k, 2, -1)
        best = np.maximum(totals[:, 0], totals[:, 1])
    return float(best.diagonal().max())

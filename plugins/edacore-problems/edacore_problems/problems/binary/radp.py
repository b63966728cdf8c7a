"""Random additively decomposable problems (Pelikan, Sastry, Butz and Goldberg, 2006)."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Problem, ProblemSpec
from edacore_problems.problems.structures import bit_structure, structured
from edacore_problems.readers.text import require_room


class Radp(ProblemSpec):
    """Maximise a sum of uniformly random tables over a chain of overlapping blocks of bits."""

    size: int = Field(ge=1, description="The bits: order + a multiple of (order - overlap).")
    order: int = Field(5, ge=1, le=16, description="The bits in one block.")
    overlap: int = Field(1, ge=0, description="The bits that neighbouring blocks share.")
    seed: int = Field(0, ge=0, description="Chooses the tables.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (step := self.order - self.overlap) < 1:
            raise ValueError("overlap must be less than order")
        if self.size < self.order or (self.size - self.order) % step:
            fitting = self.order + max(0, (self.size - self.order) // step) * step
            raise ValueError(
                f"blocks do not fill size {self.size}; try {fitting} or {fitting + step}"
            )
        return self

    def build(self) -> Problem:
        firsts = range(0, self.size - self.order + 1, self.order - self.overlap)
        require_room(len(firsts) * 2**self.order)
        tables = np.random.default_rng(self.seed).random((len(firsts), 2**self.order))
        scopes = np.add.outer(firsts, np.arange(self.order))
        strides, origins = 2 ** np.arange(self.order), np.arange(len(firsts)) * 2**self.order
        structure = bit_structure(self.size, scopes, strides, origins, tables)
        return structured(structure, "maximize", optimum=_optimum(tables, self.overlap))


def _optimum(tables: Array, overlap: int) -> float:
    """Dynamic programming along the chain. It adds in the evaluation's order, to round alike."""
    best = np.zeros(2**overlap)  # by the bits that the next block shares: its lowest ones
    for table in tables:
        totals = best + table.reshape(-1, 2**overlap)
        best = totals.reshape(2**overlap, -1).max(axis=1)
    return float(best.max())

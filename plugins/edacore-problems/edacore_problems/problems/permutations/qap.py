"""The quadratic assignment problem."""

from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import (
    Array,
    DistanceMatrix,
    Genomes,
    InputError,
    InputFile,
    Permutation,
    Problem,
    ProblemSpec,
)
from edacore.kernels import jit, parallel_for
from edacore_problems.readers.matrices import Matrix, as_square
from edacore_problems.readers.numbers import (
    from_one,
    require_one,
)
from edacore_problems.readers.qaplib import holds_matrices, read_matrices
from edacore_shared.facts import FacilityFlows


class Qap(ProblemSpec):
    """Minimise the sum of A[i][j] * B[p[i]][p[j]], where p[i] is the site of facility i."""

    file: InputFile | None = Field(None, description="A QAPLIB file: n, then A and B.")
    flows: Any = Field(None, description="In place of file: A, between facilities.")
    distances: Any = Field(None, description="With flows: B, between sites.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        for matrix in (self.flows, self.distances):
            require_one("file, and flows with distances", self.file, matrix)
        return self

    @classmethod
    def recognises(cls, file: Path) -> bool:
        return holds_matrices(file)

    def build(self) -> Problem:
        if self.file is not None:
            flows, distances = map(Matrix, read_matrices(self.file))
        else:
            flows = as_square(self.flows, "flows")
            distances = as_square(self.distances, "distances")
        first, second = flows.values, distances.values
        if len(first) != len(second):
            raise InputError(f"flows has {len(first)} rows, but distances has {len(second)}")
        evaluate = partial(_costs, first, second)

        def details(sites: Any) -> dict[str, Any]:
            facilities, names = (each.rows or range(len(first)) for each in (flows, distances))
            return {"sites": {str(f): names[s] for f, s in zip(facilities, sites, strict=True)}}

        def solution_text(sites: Any) -> str:
            cost = evaluate(np.array([sites], np.int32))[0]
            return f"{len(sites)} {cost:.17g}\n{from_one(sites)}\n"

        # QAPLIB has the flows first in some files and second in others. They are the sparser.
        nearness = first if np.count_nonzero(first) <= np.count_nonzero(second) else -first
        return Problem(
            Permutation(len(first)),
            evaluate=evaluate,
            distances=DistanceMatrix(partial(partner_ranks, nearness)),
            facts=(FacilityFlows(first, second),),
            details=details if flows.rows or distances.rows else None,
            solution_text=solution_text,
        )


def partner_ranks(nearness: Array) -> Array:
    """k, for a pair of which one is the other's k-th nearest. Ties share their last rank."""
    gaps = -(nearness + nearness.T)
    np.fill_diagonal(gaps, -np.inf)
    ranks = np.array([np.searchsorted(np.sort(row), row, "right") - 1 for row in gaps])
    return np.asarray(np.minimum(ranks, ranks.T))


def _costs(first: Array, second: Array, genomes: Genomes) -> Array:
    costs = np.empty(len(genomes))
    parallel_for(_add_products, len(genomes), genomes, first, second, costs, item_ns=first.size / 2)
    return costs


@jit(fastmath={"reassoc"})
def _add_products(
    start: int, stop: int, genomes: Genomes, first: Array, second: Array, costs: Array
) -> None:
    """Fill `costs` with each row's sum of `first[i, j] * second[x[i], x[j]]`."""
    for row in range(start, stop):
        total = 0.0
        for i in range(len(first)):
            site = np.uint64(genomes[row, i])
            for j in range(len(first)):
                total += first[i, j] * second[site, np.uint64(genomes[row, j])]
        costs[row] = total

"""Inexact matching of two weighted graphs."""

from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, DistanceMatrix, Genomes, InputError, Permutation, Problem, ProblemSpec
from edacore.kernels import jit, parallel_for
from edacore_problems.problems.permutations.qap import partner_ranks
from edacore_problems.readers.matrices import as_square
from edacore_problems.readers.numbers import require_one
from edacore_problems.readers.qaplib import MOST_FACILITIES
from edacore_shared.facts import FacilityFlows


class GraphMatching(ProblemSpec):
    """Match vertex i of a pattern to vertex p[i] of a scene, so that their weights differ least.

    The value is the sum of (pattern[i][j] - scene[p[i]][p[j]]) ** 2. A diagonal holds the
    vertices' own attributes. A scene's vertices that no vertex of the pattern takes cost nothing.
    """

    pattern: Any = Field(None, description="The first graph's matrix of weights.")
    scene: Any = Field(None, description="The second graph's matrix of weights.")
    size: int | None = Field(
        None, ge=1, le=MOST_FACILITIES, description="In place of both: a random pattern's vertices."
    )
    density: float = Field(0.3, gt=0, le=1, description="The part of its pairs that are edges.")
    noise: float = Field(0.05, ge=0, le=1e3, description="The deviation of the scene's weights.")
    seed: int = Field(0, ge=0, description="Chooses the pattern, the noise and the true matching.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        for graph in (self.pattern, self.scene):
            require_one("size, and pattern with scene", self.size, graph)
        for option in ("density", "noise", "seed"):
            if not self.size and getattr(self, option) != type(self).model_fields[option].default:
                raise ValueError(f"{option} needs size")
        return self

    def build(self) -> Problem:
        pattern, scene = self._generate(self.size) if self.size else self._given()
        used, size = len(pattern), len(scene)
        if used > size:
            raise InputError(
                f"pattern has {used} vertices, more than the {size} of scene; swap them"
            )
        nearness = np.pad(np.abs(pattern), (0, size - used))
        return Problem(
            Permutation(size),
            evaluate=partial(_mismatches, pattern, scene),
            distances=DistanceMatrix(partial(partner_ranks, nearness)),
            # Between graphs of one size, expanding the squares leaves a quadratic assignment.
            facts=(FacilityFlows(pattern, -2 * scene),) if used == size else (),
            details=lambda partners: {"pairs": [[i, int(partners[i])] for i in range(used)]},
        )

    def _given(self) -> tuple[Array, Array]:
        return as_square(self.pattern, "pattern").values, as_square(self.scene, "scene").values

    def _generate(self, size: int) -> tuple[Array, Array]:
        rng = np.random.default_rng(self.seed)
        present = np.triu(rng.random((size, size)) < self.density) | np.eye(size, dtype=bool)
        weights = rng.random((size, size))
        noisy = weights + self.noise * rng.standard_normal((size, size))
        pattern, scene = (w * present + np.triu(w * present, 1).T for w in (weights, noisy))
        shuffled = rng.permutation(size)
        return pattern, scene[np.ix_(shuffled, shuffled)]


def _mismatches(pattern: Array, scene: Array, genomes: Genomes) -> Array:
    sums = np.zeros(len(genomes))
    parallel_for(_add_squares, len(genomes), genomes, pattern, scene, sums, item_ns=pattern.size)
    return sums


@jit(_nrt=False)
def _add_squares(
    start: int, stop: int, genomes: Genomes, pattern: Array, scene: Array, sums: Array
) -> None:
    """Fill `sums` with each row's squared differences between the pattern and its image."""
    for row in range(start, stop):
        partners, total = genomes[row], 0.0
        for i in range(len(pattern)):
            for j in range(len(pattern)):
                total += (
                    pattern[i, j] - scene[np.uint64(partners[i]), np.uint64(partners[j])]
                ) ** 2
        sums[row] = total

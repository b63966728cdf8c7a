"""Ising spin glasses."""

import math
from itertools import islice
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, InputFile, Problem, ProblemSpec
from edacore_problems.problems.structures import structured, weighted_structure
from edacore_problems.readers.bonds import read_bonds
from edacore_problems.readers.text import require_room, uncommented


class SpinGlass(ProblemSpec):
    """Minimise the energy -sum(J * s[i] * s[j]), in which bit 0 is spin -1.

    A generated instance is a periodic lattice with J = +1 or -1.
    """

    shape: tuple[Annotated[int, Field(ge=2)], ...] | None = Field(
        None, min_length=1, max_length=8, description="The lattice's sides."
    )
    seed: int = Field(0, ge=0, description="Chooses the couplings.")
    file: InputFile | None = Field(None, description='In place of shape: lines "i j J", from 0.')

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.shape is None) == (self.file is None) or (self.file and self.seed):
            raise ValueError("give either shape and seed, or file")
        return self

    @classmethod
    def recognises(cls, file: Path) -> bool:
        head = list(islice(uncommented(file), 50))
        if [len(line.words) for line in head[:3]] == [2, 1, 3]:
            return set(head[0].words[1]) <= {"0", "1"}
        bonds = all(len(line.words) == 3 and line.words[1].isdigit() for line in head)
        return bonds and any("0" in line.words[:2] for line in head)

    def build(self) -> Problem:
        size, bonds, couplings = read_bonds(self.file) if self.file else self._generate()
        return structured(weighted_structure(size, bonds, couplings, [-1, 1, -1]), "minimize")

    def _generate(self) -> tuple[int, Array, Array]:
        assert self.shape is not None
        size, axes = math.prod(self.shape), range(len(self.shape))
        require_room(2 * size * len(axes))
        sites = np.arange(size).reshape(self.shape)
        following = np.stack([np.roll(sites, -1, axis).ravel() for axis in axes], axis=1)
        bonds = np.column_stack([sites.repeat(len(axes)), following.ravel()])
        return size, bonds, np.random.default_rng(self.seed).choice([-1, 1], len(bonds))

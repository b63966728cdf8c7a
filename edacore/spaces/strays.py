"""A repair for a space that tells what it holds only by refusing the rest in `encode`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from edacore.arrays import Array, Genomes


class Encoding(Protocol):
    """As much of a `Space` as screening needs."""

    def random(self, count: int, rng: np.random.Generator) -> Genomes: ...
    def decode(self, genomes: Genomes) -> Any: ...
    def encode(self, solutions: Any) -> Genomes: ...


Repair = Callable[[Any, Genomes, np.random.Generator], None]

# The most points that are tried on the way from a stray to a valid genome.
_MOST_STOPS = 64


def screening(inherited: Repair) -> Repair:
    """`inherited`, after which each genome that `encode` still refuses is replaced."""

    def repair(space: Encoding, genomes: Genomes, rng: np.random.Generator) -> None:
        inherited(space, genomes, rng)
        if len(genomes) == 0 or _holds(space, genomes):
            return
        for genome in genomes:
            if not _holds(space, genome[None]):
                _walk_back(space, genome, rng)

    return repair


def _holds(space: Encoding, genomes: Genomes) -> bool:
    try:
        space.encode(space.decode(genomes))
    except ValueError:
        return False
    return True


def _walk_back(space: Encoding, stray: Array, rng: np.random.Generator) -> None:
    """Copy columns from a random genome until it is valid, so that most of the stray is kept."""
    goal = space.random(1, rng)[0]
    differing = rng.permutation(np.flatnonzero(stray != goal))
    for columns in np.array_split(differing, max(1, min(len(differing), _MOST_STOPS))):
        stray[columns] = goal[columns]
        if _holds(space, stray[None]):
            return
    space.encode(space.decode(stray[None]))  # its own `random` gave a stray, so let it say why

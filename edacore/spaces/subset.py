"""Sets of items, of a given size."""

import math
from collections.abc import Set
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from edacore.arrays import Array, Genomes
from edacore.errors import InputError
from edacore.spaces.base import FromNumpy, Space, compiled

# With more items than this both inside and outside, subsets are too many to count.
_MOST_COUNTED = 20


class Subset(Space):
    """Some of the numbers 0 to `items - 1`. The objective gets them sorted.

    A genome has a slot for each item of the largest size. It holds the sorted items, and then
    `items` itself in each empty slot.
    """

    family = "subset"
    positional = ("items", "size")

    if TYPE_CHECKING:

        def __init__(self, items: int, size: int | tuple[int, int]) -> None: ...

    items: int = Field(ge=1, lt=2**31, description="The number of items to choose from.")
    size: Annotated[NonNegativeInt | tuple[NonNegativeInt, NonNegativeInt], FromNumpy] = Field(
        description="How many are chosen; or the least and the most."
    )

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.least > self.width:
            raise ValueError(f"the least size, {self.least}, is above the most, {self.width}")
        if not 1 <= self.width <= self.items:
            raise ValueError(f"size must be from 1 to items ({self.items}), not {self.width}")
        return self

    @cached_property
    def least(self) -> int:
        """The least size. `width` is the most."""
        return self.size if isinstance(self.size, int) else self.size[0]

    @cached_property
    def width(self) -> int:
        return self.size if isinstance(self.size, int) else self.size[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int32)

    @cached_property
    def volume(self) -> float:
        middle = min(max(self.items // 2, self.least), self.width)
        if min(middle, self.items - middle) > _MOST_COUNTED:
            return np.inf
        return float(sum(math.comb(self.items, n) for n in range(self.least, self.width + 1)))

    def sizes(self, genomes: Genomes) -> Array:
        """The number of items in each genome."""
        return np.asarray(np.count_nonzero(genomes < self.items, axis=1))

    def random(self, count: int, rng: np.random.Generator) -> Genomes:
        genomes = np.full((count, self.width), self.items, self.dtype)
        self._fill(genomes, rng.integers(self.least, self.width + 1, count), rng)
        return genomes

    def repair(self, genomes: Genomes, rng: np.random.Generator) -> None:
        self._fill(genomes, np.full(len(genomes), self.least), rng)

    def canonical(self, genomes: Genomes) -> Genomes:
        return np.sort(genomes, axis=1)

    def decode(self, genomes: Genomes) -> Any:
        chosen = self.canonical(genomes).astype(np.int64)
        if self.least == self.width:
            return chosen
        return [row[:size] for row, size in zip(chosen, self.sizes(chosen).tolist(), strict=True)]

    def encode(self, solutions: Any) -> Genomes:
        rows = solutions.to_numpy() if hasattr(solutions, "to_numpy") else solutions
        genomes = np.full((len(rows), self.width), self.items, self.dtype)
        for row, solution in enumerate(rows):
            try:
                chosen = self._chosen(solution)
            except ValueError as error:
                raise InputError(f"solution {row}: {error}") from None
            genomes[row, : len(chosen)] = chosen
        return genomes

    def is_one(self, given: Any) -> bool:
        empty_set = self.least == 0 and getattr(given, "shape", None) == (0,)
        return empty_set or super().is_one(given)

    @property
    def move_kinds(self) -> tuple[str, ...]:
        if self.least < self.width:
            return ("swap", "add", "drop")
        return ("swap",) if self.width < self.items else ()

    def vary(self, genomes: Genomes, move: str, reach: float, rng: np.random.Generator) -> None:
        moves, key = compiled(rng)
        moves.exchange_items(genomes, self.items, self.least, self.move_kinds.index(move), key)

    def _fill(self, genomes: Genomes, least: Array, rng: np.random.Generator) -> None:
        moves, key = compiled(rng)
        moves.mend_subsets(genomes, least, np.zeros(self.items, bool), key)
        genomes.sort(axis=1)

    def _chosen(self, solution: Any) -> Array:
        given = np.asarray(list(solution) if isinstance(solution, Set) else solution)
        if given.ndim != 1 or given.dtype.kind not in "iuf":
            raise ValueError(f"it must list the numbers of the chosen items, not {solution!r}")
        for item in given[(given < 0) | (given >= self.items) | (given != np.round(given))][:1]:
            raise ValueError(f"{item} is not a whole number from 0 to {self.items - 1}")
        if not self.least <= len(given) <= self.width:
            wanted = self.width if self.least == self.width else f"{self.least} to {self.width}"
            raise ValueError(f"it has {len(given)} items, and must have {wanted}")
        chosen = np.sort(given)
        for item in chosen[1:][chosen[1:] == chosen[:-1]][:1]:
            raise ValueError(f"it repeats item {item}")
        return chosen

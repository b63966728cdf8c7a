"""Strings over finite alphabets."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from edacore.arrays import Array, Genomes
from edacore.spaces.base import FromNumpy, Size, Space, compiled


class Discrete(Space):
    """Variable `j` is stored as a code from 0 to `alphabet[j] - 1`; as uint8 if all codes fit."""

    repair = Space.repair  # type: ignore[pydantic-field]

    @property
    @abstractmethod
    def alphabet(self) -> Array:
        """The number of values of each variable."""

    @cached_property
    def largest_alphabet(self) -> int:
        return int(self.alphabet.max())

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.largest_alphabet <= 256 else np.int64)

    @property
    def volume(self) -> float:
        return float(self.alphabet.astype(float).prod()) if self.width < 20 else np.inf

    def random(self, count: int, rng: np.random.Generator) -> Genomes:
        return rng.integers(self.alphabet, size=(count, self.width)).astype(self.dtype)

    def decode(self, genomes: Genomes) -> Any:
        return genomes.astype(np.int64)

    def encode(self, solutions: Any) -> Genomes:
        def allowed(x: Array) -> Any:
            return (x >= 0) & (x < self.alphabet) & (x == np.round(x))

        matrix = self._matrix(solutions, allowed, "one of its values")
        return np.ascontiguousarray(matrix, dtype=self.dtype)

    @property
    def is_scalar(self) -> bool:
        return self.width == 1

    @cached_property
    def move_kinds(self) -> tuple[str, ...]:
        """A step to a near value, a change to any value, and a swap of two variables' values."""
        steps = ("step",) if self.spans.any() else ()
        return (*steps, *("change", "swap")[: len(self._free)])

    def vary(self, genomes: Genomes, move: str, reach: float, rng: np.random.Generator) -> None:
        moves, key = compiled(rng)
        if move == "step":
            moves.step_numbers(genomes, self._code_bounds, self._free, True, float(reach), key)
        else:
            moves.change_codes(genomes, self._alphabet, self._free, move == "swap", key)

    @cached_property
    def _alphabet(self) -> Array:
        return self.alphabet.astype(np.int64)

    @cached_property
    def _free(self) -> Array:
        return np.flatnonzero(self.alphabet > 1)

    @cached_property
    def _code_bounds(self) -> Array:
        return np.array([np.zeros(self.width), self.alphabet - 1])


class Binary(Discrete):
    """Strings of zeros and ones."""

    family = "binary"
    positional = ("size",)

    if TYPE_CHECKING:

        def __init__(self, size: int) -> None: ...

    size: Size = Field(description="The number of bits.")

    @property
    def width(self) -> int:
        return self.size

    @property
    def alphabet(self) -> Array:
        return np.full(self.size, 2)

    @cached_property
    def largest_alphabet(self) -> int:
        return 2

    def random(self, count: int, rng: np.random.Generator) -> Genomes:
        words = rng.bit_generator.random_raw((count, (self.size + 63) // 64))
        return np.unpackbits(words.view(np.uint8), axis=1, count=self.size)


class Categorical(Discrete):
    """Unordered values: variable `j` takes one of 0 to `cardinalities[j] - 1`."""

    family = "categorical"
    positional = ("cardinalities", "size")

    if TYPE_CHECKING:

        def __init__(self, cardinalities: Any, size: int | None = None) -> None: ...

    cardinalities: Annotated[Size | tuple[Size, ...], FromNumpy] = Field(
        description="The number of values of each variable, or one number for all."
    )
    size: Size | None = Field(None, description="The number of variables, if one number is given.")

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.width == 0:
            raise ValueError("cardinalities must list at least one number")
        if self.size not in (None, self.width):
            raise ValueError(f"size is {self.size}, but {self.width} cardinalities are listed")
        return self

    @property
    def width(self) -> int:
        return len(self.cardinalities) if isinstance(self.cardinalities, tuple) else self.size or 1

    @property
    def alphabet(self) -> Array:
        return np.broadcast_to(self.cardinalities, self.width).copy()

    @cached_property
    def largest_alphabet(self) -> int:
        return int(np.max(self.cardinalities))

    @property
    def is_scalar(self) -> bool:
        return self.width == 1 and self.size is None

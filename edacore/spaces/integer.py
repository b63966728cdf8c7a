"""Whole numbers between bounds."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from edacore.arrays import Array, Genomes
from edacore.spaces.base import FromNumpy, Size, Space, bounded_width
from edacore.spaces.discrete import Discrete

# Within this range a float64 holds every integer, as a mixed genome requires.
Whole = Annotated[int, Field(ge=-(2**52), le=2**52)]
# Up to here, the logarithms of two neighbours differ by far more than their rounding.
_HIGHEST_ON_LOG_SCALE = 10**12
# The least number of codes for each number on a log scale. Above 1, so that none is skipped.
_CODES_PER_NUMBER = 1.25


class Integer(Discrete):
    """Ordered whole numbers between bounds, both included.

    A code is the number of steps above `low`. On a log scale, codes are evenly spread over the
    logarithm, so that every model searches on that scale and a small number has many codes.
    """

    family = "integer"
    positional = ("low", "high", "size")
    repair = Space.repair  # type: ignore[pydantic-field]

    if TYPE_CHECKING:

        def __init__(
            self, low: Any, high: Any, size: int | None = None, *, step: int = 1, log: bool = False
        ) -> None: ...

    low: Annotated[Whole | tuple[Whole, ...], FromNumpy] = Field(description="The least value(s).")
    high: Annotated[Whole | tuple[Whole, ...], FromNumpy] = Field(
        description="The greatest value(s)."
    )
    size: Size | None = Field(None, description="The number of variables, if the bounds are one.")
    step: int = Field(1, ge=1, le=2**52, description="Allow only low plus multiples of it.")
    log: bool = Field(False, description="Search on a logarithmic scale.")

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        bounded_width(self.low, self.high, self.size)
        if self.log and self.step > 1:
            raise ValueError("give step or log, not both")
        if self.log and (np.min(self.low) < 1 or np.max(self.high) > _HIGHEST_ON_LOG_SCALE):
            raise ValueError(f"a log scale needs bounds from 1 to {_HIGHEST_ON_LOG_SCALE:,}")
        return self

    @cached_property
    def width(self) -> int:
        return bounded_width(self.low, self.high, self.size)

    @property
    def alphabet(self) -> Array:
        return np.broadcast_to(self._codes, self.width).copy()

    @cached_property
    def largest_alphabet(self) -> int:
        return int(np.max(self._codes))

    @property
    def spans(self) -> Array:
        return self.alphabet - 1.0

    @property
    def volume(self) -> float:
        if self.width >= 20:
            return np.inf
        return float(np.broadcast_to(self._numbers, self.width).prod(dtype=float))

    @cached_property
    def is_scalar(self) -> bool:
        return self.size is None and np.ndim(self.low) == np.ndim(self.high) == 0

    def decode(self, genomes: Genomes) -> Any:
        if not self.log:
            return genomes.astype(np.int64) * self.step + np.asarray(self.low)
        numbers = np.subtract(self.low, 0.5) * np.exp((genomes + 0.5) * self._log_cell)
        return np.rint(numbers).astype(np.int64)

    def encode(self, solutions: Any) -> Genomes:
        low = np.asarray(self.low)

        def allowed(x: Array) -> Any:
            within = (x >= low) & (x <= self.high)
            return within & ((np.where(within, x, low) - low) % self.step == 0)

        numbers = self._matrix(solutions, allowed, "one of its values").astype(np.int64)
        return self._coded(numbers)

    def canonical(self, genomes: Genomes) -> Genomes:
        return self._coded(self.decode(genomes)) if self.log else genomes

    def vary(self, genomes: Genomes, move: str, reach: float, rng: np.random.Generator) -> None:
        if not self.log:
            return super().vary(genomes, move, reach, rng)
        before = self.decode(genomes)
        super().vary(genomes, move, reach, rng)
        # Where the new code stands for the old number, go to the next number.
        unmoved = (self.decode(genomes) == before).all(axis=1)
        steps = self._linear.encode(before[unmoved])
        self._linear.vary(steps, "step", np.finfo(float).tiny, rng)
        genomes[unmoved] = self._coded(self._linear.decode(steps))

    def _coded(self, numbers: Array) -> Genomes:
        if not self.log:
            return np.ascontiguousarray((numbers - self.low) // self.step, self.dtype)
        middles = np.sqrt((numbers - 0.5) * (numbers + 0.5))
        codes = np.log(middles / np.subtract(self.low, 0.5)) / self._log_cell
        return np.ascontiguousarray(codes, self.dtype)

    @cached_property
    def _linear(self) -> "Integer":
        return Integer(self.low, self.high, self.size)

    @cached_property
    def _numbers(self) -> Any:
        return np.subtract(self.high, self.low) // self.step + 1

    @cached_property
    def _log_range(self) -> Any:
        return np.log1p(self._numbers / np.subtract(self.low, 0.5))

    @cached_property
    def _codes(self) -> Any:
        if not self.log:
            return self._numbers
        narrowest = np.log1p(1 / np.subtract(self.high, 0.5))
        codes = np.ceil(_CODES_PER_NUMBER * self._log_range / narrowest).astype(np.int64)
        return np.where(self._numbers > 1, codes, 1)

    @cached_property
    def _log_cell(self) -> Any:
        return self._log_range / self._codes

"""Real vectors in a box."""

from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from edacore.arrays import Array, Genomes
from edacore.spaces.base import FromNumpy, Size, Space, bounded_width, compiled

Bound = Annotated[FiniteFloat | tuple[FiniteFloat, ...], FromNumpy]
# How far from a step, as a share of one, a number may lie through rounding.
_ROUNDING = 1e-4


class Real(Space):
    """Real numbers between bounds, both included.

    A genome holds the numbers themselves or, on a log scale, their natural logarithms. With a
    `step` it holds the number of steps above `low`, which decoding rounds.
    """

    family = "real"
    positional = ("low", "high", "size")
    repair = Space.repair  # type: ignore[pydantic-field]

    if TYPE_CHECKING:

        def __init__(
            self,
            low: Any,
            high: Any,
            size: int | None = None,
            *,
            log: bool = False,
            step: float | None = None,
        ) -> None: ...

    low: Bound = Field(description="The least value(s).")
    high: Bound = Field(description="The greatest value(s).")
    size: Size | None = Field(None, description="The number of variables, if the bounds are one.")
    log: bool = Field(False, description="Search on a logarithmic scale.")
    step: FiniteFloat | None = Field(None, gt=0, description="Allow only low plus multiples of it.")

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        bounded_width(self.low, self.high, self.size)
        if self.log and np.min(self.low) <= 0:
            raise ValueError("a log scale needs low above 0")
        if max(np.abs(self.low).max(), np.abs(self.high).max()) > 1e150:
            raise ValueError("bounds must lie within 1e150 of 0")
        if self.step and self.log:
            raise ValueError("give step or log, not both")
        if self.step and max(np.abs(self.low).max(), np.abs(self.high).max()) > 1e11 * self.step:
            raise ValueError("step is too fine for these bounds; leave it out")
        return self

    @cached_property
    def width(self) -> int:
        return bounded_width(self.low, self.high, self.size)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float64)

    @property
    def bounds(self) -> Array:
        """The least and the greatest genome, as two rows."""
        bounds = np.array([np.broadcast_to(bound, self.width) for bound in (self.low, self.high)])
        if self.step:
            return np.asarray(np.floor((bounds - bounds[0]) / self.step + _ROUNDING))
        return np.log(bounds) if self.log else bounds

    def random(self, count: int, rng: np.random.Generator) -> Genomes:
        low, high = self.bounds
        if self.step:
            return np.asarray(np.floor(rng.random((count, self.width)) * (high + 1)))
        genomes = rng.random((count, self.width))
        genomes *= high - low
        genomes += low
        np.minimum(genomes, high, out=genomes)
        return genomes

    def decode(self, genomes: Genomes) -> Any:
        if self.step:
            numbers = np.rint(genomes) * self.step + self.low
            tidy = numbers if self._decimals is None else numbers.round(self._decimals) + 0.0
            return tidy.clip(self.low, self.high)
        # exp(log(bound)) may round to just outside the bound.
        return np.exp(genomes).clip(self.low, self.high) if self.log else genomes.copy()

    def encode(self, solutions: Any) -> Genomes:
        def allowed(x: Array) -> Any:
            return (x >= self.low) & (x <= self.high)

        def steps(x: Array) -> Any:
            return (x.astype(np.float64) - self.low) / (self.step or 1)

        def on_step(x: Array) -> Any:
            near = np.rint(steps(x)).clip(*self.bounds)
            return np.abs(steps(x) - near) <= _ROUNDING

        if self.step:
            matrix = self._matrix(
                solutions, on_step, f"low plus a multiple of {self.step}, up to high"
            )
            return np.ascontiguousarray(np.rint(steps(matrix)) + 0.0)
        matrix = self._matrix(solutions, allowed, "within its bounds")
        genomes = np.array(matrix, dtype=np.float64, order="C")
        return np.log(genomes) if self.log else genomes

    @property
    def spans(self) -> Array:
        return np.asarray(np.ptp(self.bounds, axis=0))

    @property
    def lows(self) -> Array:
        return np.asarray(self.bounds[0], np.float64)

    @property
    def volume(self) -> float:
        return float((self.spans + 1).prod()) if self.step and self.width < 20 else np.inf

    @cached_property
    def is_scalar(self) -> bool:
        return self.size is None and np.ndim(self.low) == np.ndim(self.high) == 0

    def canonical(self, genomes: Genomes) -> Genomes:
        return np.rint(genomes) + 0.0 if self.step else genomes

    @property
    def move_kinds(self) -> tuple[str, ...]:
        return ("step",) if len(self._room[1]) else ()

    def vary(self, genomes: Genomes, move: str, reach: float, rng: np.random.Generator) -> None:
        moves, key = compiled(rng)
        moves.step_numbers(genomes, *self._room, bool(self.step), float(reach), key)

    @cached_property
    def _room(self) -> tuple[Array, Array]:
        """The bounds, and the columns that can vary."""
        return self.bounds, np.flatnonzero(self.spans)

    @cached_property
    def _decimals(self) -> int | None:
        """The places that `low` and `step` are written with, so that 3 steps of 0.05 are 0.15."""
        written = [Decimal(repr(x)).as_tuple() for x in {self.step, *np.ravel(self.low).tolist()}]
        places = max(-int(each.exponent) for each in written)
        return places if all(len(each.digits) < 12 for each in written) and places < 23 else None

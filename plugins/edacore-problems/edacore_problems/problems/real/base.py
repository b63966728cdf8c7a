"""What the real test functions share."""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Distances, Graph, Problem, ProblemSpec, Real, require_memory
from edacore.kernels import single_blas_thread

_SHIFT_RANGE = 0.8  # the part of the cube in which a shifted minimum lies


class RealFunction(ProblemSpec):
    """A function on a cube, with a known best value."""

    bounds: ClassVar[tuple[float, float]]
    direction: ClassVar[Literal["minimize", "maximize"]] = "minimize"

    size: int = Field(ge=1, le=10**7, description="The number of variables.")

    @abstractmethod
    def values(self, x: Array) -> Array:
        """The value of each row."""

    def optimum(self) -> float | None:
        """The best value, if it is known exactly."""
        return 0.0

    def interactions(self) -> Distances | None:
        """The graph of the variables that share a term, unless all of them do."""
        return Graph.from_edges(self.size, np.empty((0, 2)))

    def build(self) -> Problem:
        space, optimum = Real(*self.bounds, size=self.size), self.optimum()
        return Problem(
            space, self.direction, self.values, optimum=optimum, distances=self.interactions()
        )


class Movable(RealFunction):
    """A function with its minimum at the origin, where a search that starts centrally is lucky."""

    shifted: bool = Field(False, description="Move the minimum to a random place in the cube.")
    rotated: bool = Field(False, description="Rotate the function at random about its minimum.")
    seed: int = Field(0, ge=0, description="Chooses the shift and the rotation.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.seed and not (self.shifted or self.rotated):
            raise ValueError("seed has an effect only with shifted = true or rotated = true")
        return self

    def build(self) -> Problem:
        rng, rotation = np.random.default_rng(self.seed), None
        centre = _SHIFT_RANGE * rng.uniform(*self.bounds, self.size) * self.shifted
        if self.rotated:
            require_memory(32 * self.size**2, f"a rotation of {self.size:,} variables")
            with single_blas_thread():
                q, r = np.linalg.qr(rng.standard_normal((self.size, self.size)))
            rotation = q * np.sign(r.diagonal())

        def evaluate(x: Array) -> Array:
            # Unlike BLAS, einsum rounds a row alike in any batch and on any number of threads.
            moved = x - centre
            return self.values(moved if rotation is None else np.einsum("ij,jk", moved, rotation))

        distances = None if self.rotated else self.interactions()
        space = Real(*self.bounds, size=self.size)
        return Problem(space, evaluate=evaluate, optimum=self.optimum(), distances=distances)

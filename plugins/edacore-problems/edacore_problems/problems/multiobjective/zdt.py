"""The test functions of Zitzler, Deb and Thiele (2000)."""

from typing import Literal

import numpy as np
from pydantic import Field

from edacore import Array, Genomes, Problem, ProblemSpec, Real


class Zdt(ProblemSpec):
    """Minimise the two objectives of a real-valued ZDT function. On its front, g = 1."""

    number: Literal[1, 2, 3, 4, 6] = Field(1, description="Which function.")
    size: int = Field(30, ge=2, le=10**6, description="The number of variables.")

    def build(self) -> Problem:
        low, high = (-5.0, 5.0) if self.number == 4 else (0.0, 1.0)
        space = Real([0.0] + [low] * (self.size - 1), [1.0] + [high] * (self.size - 1))
        return Problem(space, directions=("minimize",) * 2, evaluate=self._evaluate)

    def _evaluate(self, genomes: Genomes) -> Array:
        first, rest = genomes[:, 0], genomes[:, 1:]
        if self.number == 4:
            g = 1 + (rest**2 + 10 - 10 * np.cos(4 * np.pi * rest)).sum(axis=1)
        elif self.number == 6:
            first = 1 - np.exp(-4 * first) * np.sin(6 * np.pi * first) ** 6
            g = 1 + 9 * rest.mean(axis=1) ** 0.25
        else:
            g = 1 + 9 * rest.mean(axis=1)
        ratio = first / g
        h = 1 - (ratio**2 if self.number in (2, 6) else np.sqrt(ratio))
        if self.number == 3:
            h -= ratio * np.sin(10 * np.pi * first)
        return np.column_stack([first, g * h])

"""Functions to maximise whose wide peaks lead away from the best one."""

import numpy as np
from pydantic import Field

from edacore import Array, Graph
from edacore_problems.problems.real.base import RealFunction


class TwoPeaks(RealFunction):
    """Maximise a sum of two triangles on [0, 12]: a narrow one of 5 at 1, a wide one of 4 at 7."""

    bounds = (0, 12)
    direction = "maximize"

    def values(self, x: Array) -> Array:
        return np.asarray(np.interp(x, [0, 1, 2, 7, 12], [0, 5, 0, 4, 0]).sum(axis=1))

    def optimum(self) -> float:
        return 5.0 * self.size


class RealDeceptive(RealFunction):
    """Maximise a sum over pairs on [0, 1]: 1 if both reach 0.8, and else 0.8 - their rms."""

    bounds = (0, 1)
    direction = "maximize"

    size: int = Field(ge=2, le=10**7, multiple_of=2, description="The number of variables, even.")

    def values(self, x: Array) -> Array:
        first, second = x[:, ::2], x[:, 1::2]
        slope = 0.8 - np.sqrt((first**2 + second**2) / 2)
        return np.asarray(np.where(np.minimum(first, second) >= 0.8, 1, slope).sum(axis=1))

    def optimum(self) -> float:
        return self.size / 2

    def interactions(self) -> Graph:
        return Graph.from_edges(self.size, np.arange(self.size))

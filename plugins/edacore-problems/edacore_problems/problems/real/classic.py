"""The usual functions to minimise. Variables are counted from 1 in the formulas."""

from functools import cached_property

import numpy as np
from pydantic import Field

from edacore import Array, Graph
from edacore_problems.problems.real.base import Movable, RealFunction


class Sphere(Movable):
    """Minimise the sum of x^2 on [-5, 5]."""

    bounds = (-5, 5)

    def values(self, x: Array) -> Array:
        return np.asarray((x * x).sum(axis=1))


class Ellipsoid(Movable):
    """Minimise the sum of condition^((i - 1) / (n - 1)) x_i^2 on [-5, 5]."""

    bounds = (-5, 5)

    condition: float = Field(1e6, ge=1, le=1e30, description="The last weight over the first.")

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.condition ** np.linspace(0, 1, self.size))

    def values(self, x: Array) -> Array:
        return np.asarray((self.weights * x * x).sum(axis=1))


class Rosenbrock(RealFunction):
    """Minimise the sum of 100 (x_(i+1) - x_i^2)^2 + (1 - x_i)^2 on [-5, 5]."""

    bounds = (-5, 5)

    size: int = Field(ge=2, le=10**7, description="The number of variables.")

    def values(self, x: Array) -> Array:
        return np.asarray((100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(1))

    def interactions(self) -> Graph:
        return Graph.from_edges(self.size, np.arange(self.size - 1)[:, None] + [0, 1])


class Rastrigin(Movable):
    """Minimise the sum of x^2 + 10 (1 - cos(2 pi x)) on [-5.12, 5.12]."""

    bounds = (-5.12, 5.12)

    def values(self, x: Array) -> Array:
        return np.asarray((x * x + 10 * (1 - np.cos(2 * np.pi * x))).sum(axis=1))


class Ackley(Movable):
    """Minimise 20 + e - 20 exp(-0.2 rms(x)) - exp(mean(cos(2 pi x))) on [-32.768, 32.768]."""

    bounds = (-32.768, 32.768)

    def values(self, x: Array) -> Array:
        funnel = -20 * np.expm1(-0.2 * np.sqrt((x * x).mean(axis=1)))
        return np.asarray(funnel - np.e * np.expm1(np.cos(2 * np.pi * x).mean(axis=1) - 1))

    def interactions(self) -> None:
        return None


class Griewank(Movable):
    """Minimise 1 + sum(x^2) / 4000 - product(cos(x_i / sqrt(i))) on [-600, 600]."""

    bounds = (-600, 600)

    def values(self, x: Array) -> Array:
        waves = np.cos(x / np.sqrt(np.arange(1, self.size + 1))).prod(axis=1)
        return np.asarray((x * x).sum(axis=1) / 4000 + (1 - waves))

    def interactions(self) -> None:
        return None


class Schwefel(RealFunction):
    """Minimise the sum of 418.9828872724338 - x sin(sqrt(|x|)) on [-500, 500]."""

    bounds = (-500, 500)

    def values(self, x: Array) -> Array:
        return np.asarray((418.9828872724338 - x * np.sin(np.sqrt(np.abs(x)))).sum(axis=1))

    def optimum(self) -> None:
        # The constant is rounded, so the least value is only near 0.
        return None

"""What the Gaussian models share: bounds, variance scaling and the anticipated mean shift.

The last two are those of AMaLGaM: Bosman, Grahl and Thierens (2013).
"""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    Distribution,
    Genomes,
    Law,
    Model,
    Population,
    Problem,
    State,
    Variables,
)
from edacore_realvalued.layout import Layout, layout_of
from edacore_realvalued.models.gaussian.chains import components, partition

# The multiplier's factor after a generation without an improvement.
_DECREASE = 0.9
# It falls below 1 only after this many such generations, and one more for each variable.
_PATIENCE = 25
# Half of the share that AMaLGaM selects is shifted, by twice the last move of the mean.
_SHIFTED, _SHIFT_LENGTH = 0.175, 2.0
_LARGEST_MULTIPLIER = 1e6


@dataclass
class Density(State):
    """An unbounded distribution, with each variable's mean and standard deviation."""

    mean: Array
    deviations: Array

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        """Points, with the deviations of each normal distribution multiplied by `widening`."""
        raise NotImplementedError

    def as_law(self, variables: Variables, widening: float) -> Law:
        """What `draw` draws from."""
        raise NotImplementedError

    def distance(self, point: Array) -> float:
        """The most conditional deviations by which a variable is off the nearest centre."""
        raise NotImplementedError

    def standard(self, point: Array) -> Array:
        """A point in deviations from the mean, with 0 for constant variables."""
        return np.asarray((point - self.mean) / np.where(self.deviations, self.deviations, np.inf))

    def edges(self) -> Array:
        """Rows of (parent, child)."""
        return np.empty((0, 2), np.int64)

    def groups(self) -> list[Array]:
        """The sets of variables that are drawn independently of each other."""
        parents, children = self.edges().T.copy()
        return partition(components(parents, children, len(self.mean)))


@dataclass
class Scaled(Distribution):
    """A density within bounds, whose variances are multiplied by `multiplier`."""

    density: Density
    layout: Layout
    reflect: bool
    is_directed: bool
    multiplier: float = 1.0
    shift: Array | None = None
    best: float = math.inf
    # Generations without an improvement, at a multiplier of at most 1.
    idle: int = 0
    spent: bool = False

    @property
    def directed(self) -> bool:
        return self.is_directed

    @property
    def collapsed(self) -> bool:
        return self.spent

    def edges(self) -> Array:
        return self.density.edges()

    def linkage_sets(self) -> list[Array]:
        return self.density.groups()

    def as_law(self, variables: Variables) -> Law:
        """Without the mean shift, and with `reflect` taken for clipping."""
        return self.density.as_law(variables, math.sqrt(self.multiplier))

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        points = self.density.draw(count, rng, math.sqrt(self.multiplier))
        if self.shift is not None:
            points[: int(_SHIFTED * count)] += _SHIFT_LENGTH * self.multiplier * self.shift
        if self.reflect:
            low, high, span = self.layout.low, self.layout.high, self.layout.span
            images = high - np.abs((points - low) % np.where(span, 2 * span, 1) - span)
            points = np.where((points < low) | (points > high), images, points)
        return self.layout.clipped(points)


class GaussianModel(Model[Scaled]):
    """A model of normal distributions. A subclass says how to `estimate` them."""

    spaces = ("real",)

    variance_scaling: bool = Field(
        False, description="Widen the distribution while improvements lie far from its mean."
    )
    mean_shift: bool = Field(
        False, description="Move some of the samples ahead, along the last move of the mean."
    )
    reflect: bool = Field(
        False, description="Mirror samples at the bounds, instead of moving them onto the bounds."
    )

    @abstractmethod
    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        """The density, before any scaling or shift."""

    def population(self, problem: Problem) -> int:
        return 50 + 10 * problem.space.width

    def memory(self, problem: Problem, population: int) -> float:
        return 24.0 * population * problem.space.width

    def bounded(self, density: Density, context: Context) -> Scaled:
        """The density as a distribution over the space."""
        return Scaled(density, layout_of(context), self.reflect, "metric" in self.uses)

    def learn(self, selected: Population, previous: Scaled | None, context: Context) -> Scaled:
        density = self.estimate(selected, previous.density if previous else None, context)
        new = self.bounded(density, context)
        new.best = min(float(selected.costs.min()), previous.best if previous else math.inf)
        if previous and self.mean_shift:
            new.shift = density.mean - previous.density.mean
        if previous and self.variance_scaling:
            new.multiplier, new.idle = _scaling(previous, selected)
        deviations = density.deviations * math.sqrt(new.multiplier)
        new.spent = new.layout.has_collapsed(deviations, density.mean, selected.costs)
        return new


def _scaling(old: Scaled, selected: Population) -> tuple[float, int]:
    """The next multiplier, and the generations without an improvement."""
    improvements = selected.genomes[selected.costs < old.best]
    if len(improvements):
        multiplier = max(old.multiplier, 1.0)
        far = old.density.distance(improvements.mean(axis=0)) > math.sqrt(old.multiplier)
        return min(multiplier / _DECREASE if far else multiplier, _LARGEST_MULTIPLIER), 0
    idle = old.idle + (old.multiplier <= 1)
    if idle >= _PATIENCE + selected.genomes.shape[1]:
        return old.multiplier * _DECREASE, idle
    return max(old.multiplier * _DECREASE, 1.0), idle

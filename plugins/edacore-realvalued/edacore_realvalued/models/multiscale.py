"""A kernel density that cannot collapse, for models that are learned without any memory."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import Array, Context, Distribution, Genomes, Model, Population, Problem
from edacore_realvalued.layout import Layout, layout_of

# A jump's deviation is log-uniform between these powers of ten of the variable's range.
_JUMPS = (-2.5, -0.3)


@dataclass
class Multiscale(Distribution):
    """Kernels on the rows of `centres`, with the options of `MultiscaleKernels`."""

    centres: Array
    layout: Layout
    width: float
    jumps: float

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        layout, (rows, size) = self.layout, self.centres.shape
        own, one, other = self.centres[rng.integers(rows, size=(3, count))]
        donated = self.centres[rng.integers(rows, size=own.shape), np.arange(size)]
        blurred = donated + self.width * ~layout.nominal * (one - other) * rng.normal(
            size=own.shape
        )
        # Each sample has its own rate, from a change of one variable to a univariate draw.
        points = np.where(rng.random(own.shape) < rng.random((count, 1)), blurred, own)
        jumping, columns = np.nonzero(rng.random(own.shape) < self.jumps / max(size, 2))
        span = layout.span[columns]
        steps = span * 10 ** rng.uniform(*_JUMPS, len(span)) * rng.normal(size=len(span))
        steps += np.sign(steps) / 2 * layout.discrete[columns]  # so that rounding cannot undo it
        anywhere = np.floor((span + 1) * rng.random(len(span)))
        moved = points[jumping, columns] + steps
        points[jumping, columns] = np.where(layout.nominal[columns], anywhere, moved)
        return layout.clipped(points)


class MultiscaleKernels(Model[Multiscale]):
    """Selected solutions, with some variables redrawn from kernels and a few moved at any scale."""

    spaces = ("real", "integer", "mixed")

    width: float = Field(
        0.2, ge=0, le=10, description="A kernel's deviation, over the gap between two solutions."
    )
    jumps: float = Field(
        1.0, ge=0, le=1e6, description="The mean number of variables that jump in one sample."
    )

    def memory(self, problem: Problem, population: int) -> float:
        return 96.0 * population * problem.space.width

    def learn(
        self, selected: Population, previous: Multiscale | None, context: Context
    ) -> Multiscale:
        centres = selected.genomes.astype(np.float64)
        return Multiscale(centres, layout_of(context), self.width, self.jumps)

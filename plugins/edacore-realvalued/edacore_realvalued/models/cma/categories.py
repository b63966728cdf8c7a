"""Independent probabilities for the variables that have no order."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edacore import Array, State
from edacore_realvalued.layout import Layout

# The part of the solutions in which some settled variable still takes another value.
_EXPLORING = 0.25


@dataclass
class Categories(State):
    """The probabilities of column `columns[i]` are `chances[starts[i]:starts[i + 1]]`."""

    columns: Array
    starts: Array
    chances: Array

    @classmethod
    def uniform(cls, layout: Layout) -> "Categories":
        """Equal chances for every unordered column."""
        columns = np.flatnonzero(layout.nominal)
        sizes = layout.high[columns].astype(np.int64) + 1
        return cls(columns, np.append(0, sizes.cumsum()), np.repeat(1 / sizes, sizes))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """`count` rows of codes, with a column for each of `columns`."""
        # Each variable's chances add up to 1, so their running total is i where variable i starts.
        levels = rng.random((count, len(self.columns))) + np.arange(len(self.columns))
        codes = np.searchsorted(self.chances.cumsum(), levels) - self.starts[:-1]
        return np.asarray(codes.clip(0, np.diff(self.starts) - 1))

    def towards(self, genomes: Array, weights: Array, rate: float) -> "Categories":
        """Moved towards the weighted frequencies in `genomes`, with every value kept possible."""
        cells = genomes[:, self.columns].astype(np.int64) + self.starts[:-1]
        seen = np.bincount(cells.ravel(), weights.repeat(len(self.columns)), len(self.chances))
        sizes = np.diff(self.starts)
        least = np.repeat(_EXPLORING / max(len(sizes), 2) / (sizes - 1), sizes)
        excess = np.maximum((1 - rate) * self.chances + rate * seen - least, 0)
        room = (1 - least[self.starts[:-1]] * sizes) / np.add.reduceat(excess, self.starts[:-1])
        return replace(self, chances=least + excess * room.repeat(sizes))

    def rate(self, parents: float) -> float:
        """A rate at which drift among `parents` stays slower than selection."""
        return min(0.5, 0.3 * math.sqrt(parents / len(self.chances)))

"""IDEA's normal kernels, over groups of variables."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import Array, Context, Law, Population, Variables
from edacore.kernels import Word, below, jit, parallel_for, random_bits, random_key
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.models.gaussian.base import Density
from edacore_realvalued.models.gaussian.chains import Chains, partition
from edacore_realvalued.models.gaussian.grouping import learn_groups
from edacore_realvalued.models.gaussian.moments import standardize
from edacore_realvalued.models.gaussian.single import GaussianProduct
from edacore_shared.laws.compound import Factor, mixture, product
from edacore_shared.laws.gaussian import Gaussian

# Samples that are drawn together, so that one variable's centres stay in the cache.
_BLOCK = 512


@dataclass
class KernelDensity(Density):
    """The variables that share a label are drawn about their values in one column of `centres`."""

    centres: Array
    widths: Array
    labels: Array

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        points = standard_normals(count, len(self.mean), rng)
        model = self.centres, widening * self.widths, self.labels
        parallel_for(_centre, count, *model, random_key(rng), points, item_ns=3 * len(self.mean))
        return points

    def as_law(self, variables: Variables, widening: float) -> Law:
        def kernels(own: Array) -> Law:
            centres, widths = self.centres[own].T, widening * self.widths[own]
            parts: list[Law] = [Gaussian.over(variables, own, each, widths) for each in centres]
            return mixture(np.ones(len(parts)), parts)

        return product([Factor(kernels(group), group) for group in self.groups()])

    def distance(self, point: Array) -> float:
        gaps = np.abs(self.centres.T - point) / np.where(self.widths, self.widths, np.inf)
        return float(max(gaps[:, group].max(axis=1).min() for group in self.groups()))

    def edges(self) -> Array:
        return Chains.of_groups(self.groups()).edges()

    def groups(self) -> list[Array]:
        return partition(self.labels)


class Kernels(GaussianProduct):
    """A normal kernel on each selected solution, by groups. Bosman and Thierens (2000)."""

    width: float = Field(
        8.0, gt=0, le=1e6, description="A kernel's deviation, in units of range / solutions."
    )

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        data, centres = standardize(selected.genomes), selected.genomes.T.copy()
        labels = learn_groups(data.columns, self.max_size, self.penalty, context)
        widths = np.ptp(centres, axis=1) * min(0.25, self.width / len(selected))
        return KernelDensity(data.mean, data.deviations, centres, widths, labels)


@jit
def _centre(
    start: int, stop: int, centres: Array, widths: Array, labels: Array, key: Word, points: Array
) -> None:
    """Turn standard normal `points` into samples."""
    for first in range(start, stop, _BLOCK):
        for v in range(len(labels)):
            shared, width = random_bits(key, labels[v]), widths[v]
            for row in range(first, min(first + _BLOCK, stop)):
                chosen = np.uint64(below(shared, row, centres.shape[1]))
                points[row, v] = centres[v, chosen] + width * points[row, v]

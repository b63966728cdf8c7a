"""mIDEA's mixture of Gaussian networks."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Context, Law, Population, Variables
from edacore_realvalued.models.gaussian.base import Density
from edacore_realvalued.models.gaussian.chains import partition
from edacore_realvalued.models.gaussian.clustering import Clustered
from edacore_realvalued.models.gaussian.moments import standardize
from edacore_realvalued.models.gaussian.normal import Normal
from edacore_shared.laws.compound import mixture


@dataclass
class Mixture(Density):
    """Its `deviations` are the greatest within any component."""

    shares: Array
    components: list[Normal]

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        points = np.empty((count, len(self.mean)))
        ends = rng.multinomial(count, self.shares).cumsum()
        places = np.split(rng.permutation(count), ends[:-1])
        for component, rows in zip(self.components, places, strict=True):
            points[rows] = component.draw(len(rows), rng, widening)
        return points

    def as_law(self, variables: Variables, widening: float) -> Law:
        return mixture(self.shares, [each.as_law(variables, widening) for each in self.components])

    def distance(self, point: Array) -> float:
        return min(each.distance(point) for each in self.components)

    def edges(self) -> Array:
        return np.unique(np.concatenate([each.edges() for each in self.components]), axis=0)


class GaussianMixture(Clustered):
    """Clusters of solutions, each with its own Gaussian network. Bosman and Thierens (2001)."""

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        rows, data = selected.genomes, standardize(selected.genomes)
        (clusters,) = self.clustered(data.columns, np.zeros(len(data.mean), int), context)
        components = [self.network(rows[each], context) for each in partition(clusters)]
        within = np.max([each.deviations for each in components], axis=0)
        return Mixture(data.mean, within, np.bincount(clusters) / len(rows), components)

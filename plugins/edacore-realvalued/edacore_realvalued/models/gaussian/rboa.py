"""rBOA: an independent Gaussian mixture for each connected part of one network."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Law, Population, Variables
from edacore.kernels import Word, jit, parallel_for, random_key, uniform
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.models.gaussian.base import Density
from edacore_realvalued.models.gaussian.chains import Chains, Slots, partition
from edacore_realvalued.models.gaussian.clustering import Clustered
from edacore_realvalued.models.gaussian.moments import Standardized, standardize
from edacore_realvalued.models.gaussian.network import learn_network
from edacore_realvalued.models.gaussian.normal import Normal, Regressions, regress
from edacore_shared.laws.compound import Factor, mixture, product
from edacore_shared.laws.gaussian import Gaussian


class _Clusters(NamedTuple):
    """Solution `i` is in layer `clusters[g, i]` for the variables that have the label `g`."""

    labels: Array
    clusters: Array
    # The solutions by label and layer, and the variables' values by solution and means by layer.
    counts: Array
    columns: Array
    means: Array


class _Lottery(NamedTuple):
    """What chooses each label's layer. `thresholds` are running totals of the shares."""

    labels: Array
    thresholds: Array
    key: Word


@dataclass
class Subproblems(Density):
    """The variables with label `g` are drawn from layer `k` with the chance `shares[g, k]`.

    A layer is a `Normal` with the mean `centres[k]`, and with `units` for its deviations.
    """

    chains: Chains
    labels: Array
    shares: Array
    centres: Array
    units: Array
    weights: Array
    residuals: Array

    @classmethod
    def fit(
        cls, data: Standardized, chains: Chains, labels: Array, clusters: Array
    ) -> "Subproblems":
        """The maximum-likelihood estimate, given each solution's cluster for each label."""
        (size, rows), layers, slots = data.columns.shape, clusters.max() + 1, len(chains.members)
        cells = clusters + layers * np.arange(len(clusters))[:, None]
        counts = np.bincount(cells.ravel(), minlength=layers * len(clusters)).reshape(-1, layers)
        means, residuals = np.zeros((2, layers, size))
        weights = np.zeros((layers, slots, chains.longest))
        given = _Clusters(labels, clusters, counts, data.columns, means)
        parallel_for(_average, size, given, item_ns=rows)
        parallel_for(_covary, slots, chains.slots, given, weights, item_ns=rows * chains.longest)
        within = np.empty(size)
        variances = weights[:, chains.drawn, chains.drawn - chains.firsts[chains.drawn]]
        within[chains.members[chains.drawn]] = np.sqrt(variances.max(axis=0))
        for layer in range(layers):
            regress(chains, weights[layer], residuals[layer])
        units = data.deviations * math.sqrt(rows)
        mixtures = counts / rows, data.mean + units * means, units, weights, residuals
        return cls(data.mean, units * within, chains, labels, *mixtures)

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        points = standard_normals(count, len(self.mean), rng)
        lottery = _Lottery(self.labels, self.shares.cumsum(axis=1), random_key(rng))
        model = Regressions(self.centres, widening * self.units, self.weights, self.residuals)
        parallel_for(
            _draw, count, self.chains.slots, lottery, model, points, item_ns=5 * len(self.mean)
        )
        return points

    def as_law(self, variables: Variables, widening: float) -> Law:
        layers = zip(self.centres, self.weights, self.residuals, strict=True)
        normals = [Normal(centre, self.units, self.chains, *rest) for centre, *rest in layers]
        scaled = [(each.mean, each.factor() * (widening * self.units)) for each in normals]

        def subproblem(own: Array, shares: Array) -> Factor:
            parts: list[Law] = [
                Gaussian.of_factor(variables, own, mean[own], factor[:, own])
                for mean, factor in scaled
            ]
            return Factor(mixture(shares, parts), own)

        return product(list(map(subproblem, partition(self.labels), self.shares)))

    def distance(self, point: Array) -> float:
        gaps = np.where(self.shares.T, 0.0, np.inf)
        for own, centre, *rest in zip(
            gaps, self.centres, self.weights, self.residuals, strict=True
        ):
            layer = Normal(centre, self.units, self.chains, *rest)
            np.maximum.at(own, self.labels, layer.gaps(point))
        return float(gaps.min(axis=0).max())

    def edges(self) -> Array:
        return self.chains.edges()


class Rboa(Clustered):
    """A network whose connected parts each get a mixture. Ahn, Ramakrishna and Goldberg (2004)."""

    max_parents: int = Field(1, ge=0, le=256, description="The most parents of one variable.")

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        data = standardize(selected.genomes)
        chains = learn_network(data.columns, self.max_parents, context)
        labels = chains.labels()
        return Subproblems.fit(data, chains, labels, self.clustered(data.columns, labels, context))


@jit
def _average(start: int, stop: int, given: _Clusters) -> None:
    """Fill in the means of these variables."""
    labels, clusters, counts, columns, means = given
    for v in range(start, stop):
        group = labels[v]
        for row in range(columns.shape[1]):
            means[np.uint64(clusters[group, row]), v] += columns[v, row]
        for layer in range(len(means)):
            means[layer, v] /= max(counts[group, layer], 1)


@jit
def _covary(start: int, stop: int, slots: Slots, given: _Clusters, weights: Array) -> None:
    """Within each cluster, the covariances of each slot with those up to it in its list."""
    (members, firsts, _), (labels, clusters, counts, columns, means) = slots, given
    for slot in range(start, stop):
        one, group = members[slot], labels[members[slot]]
        for place in range(slot + 1 - firsts[slot]):
            other = members[firsts[slot] + place]
            for row in range(columns.shape[1]):
                own = np.uint64(clusters[group, row])
                offset = columns[one, row] - means[own, one]
                weights[own, slot, place] += offset * (columns[other, row] - means[own, other])
            for layer in range(len(means)):
                weights[layer, slot, place] /= max(counts[group, layer], 1)


@jit
def _draw(
    start: int, stop: int, slots: Slots, lottery: _Lottery, model: Regressions, points: Array
) -> None:
    """Turn standard normal `points` into samples. `model` has a leading axis for the layers."""
    (members, firsts, drawn), (labels, thresholds, key) = slots, lottery
    centres, scales, weights, residuals = model
    layers = np.empty(len(thresholds), np.uint64)
    for row in range(start, stop):
        point = points[row]
        for group in range(len(layers)):
            lot, layer = uniform(key, row * len(layers) + group) * thresholds[group, -1], 0
            for earlier in range(thresholds.shape[1] - 1):
                layer += thresholds[group, earlier] < lot
            layers[group] = layer
        for slot in drawn:
            v = np.uint64(members[slot])
            own, first = layers[labels[v]], firsts[slot]
            total = residuals[own, v] * point[v]
            for place in range(slot - first):
                total += weights[own, slot, place] * point[members[first + place]]
            point[v] = total
        for i in range(len(point)):
            point[i] = centres[layers[labels[i]], i] + scales[i] * point[i]

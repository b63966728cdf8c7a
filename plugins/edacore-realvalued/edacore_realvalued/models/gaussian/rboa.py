"""rBOA: an independent Gaussian mixture for each connected part of one network."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import Array, Context, Population
from edacore.kernels import Word, jit, parallel_for, random_key, uniform
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.models.gaussian.base import Density
from edacore_realvalued.models.gaussian.chains import Chains, partition
from edacore_realvalued.models.gaussian.clustering import Clustered
from edacore_realvalued.models.gaussian.moments import Standardized, standardize
from edacore_realvalued.models.gaussian.network import learn_network
from edacore_realvalued.models.gaussian.normal import Normal, regress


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
        given = labels, clusters, counts, data.columns, means
        parallel_for(_average, size, *given, item_ns=rows)
        lists = chains.members, chains.firsts
        parallel_for(_covary, slots, *lists, *given, weights, item_ns=rows * chains.longest)
        within = np.empty(size)
        variances = weights[:, chains.drawn, chains.drawn - chains.firsts[chains.drawn]]
        within[chains.members[chains.drawn]] = np.sqrt(variances.max(axis=0))
        for layer in range(layers):
            regress(chains, weights[layer], residuals[layer])
        units = data.deviations * math.sqrt(rows)
        mixtures = counts / rows, data.mean + units * means, units, weights, residuals
        return cls(data.mean, units * within, chains, labels, *mixtures)

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        points, chains = standard_normals(count, len(self.mean), rng), self.chains
        lists = chains.members, chains.firsts, chains.drawn
        choice = self.labels, self.shares.cumsum(axis=1), random_key(rng)
        layers = self.centres, widening * self.units, self.weights, self.residuals
        parallel_for(_draw, count, *lists, *choice, *layers, points, item_ns=5 * len(self.mean))
        return points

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

    def groups(self) -> list[Array]:
        return partition(self.labels)


class Rboa(Clustered):
    """A network whose connected parts each get a mixture. Ahn, Ramakrishna and Goldberg (2004)."""

    offers = ("exact-sampling", "linkage-sets")

    max_parents: int = Field(1, ge=0, le=256, description="The most parents of one variable.")

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        data = standardize(selected.genomes)
        chains = learn_network(data.columns, self.max_parents, context)
        labels = chains.labels()
        return Subproblems.fit(data, chains, labels, self.clustered(data.columns, labels, context))


@jit
def _average(
    start: int,
    stop: int,
    labels: Array,
    clusters: Array,
    counts: Array,
    columns: Array,
    means: Array,
) -> None:
    for v in range(start, stop):
        group = labels[v]
        for row in range(columns.shape[1]):
            means[np.uint64(clusters[group, row]), v] += columns[v, row]
        for layer in range(len(means)):
            means[layer, v] /= max(counts[group, layer], 1)


@jit
def _covary(
    start: int,
    stop: int,
    members: Array,
    firsts: Array,
    labels: Array,
    clusters: Array,
    counts: Array,
    columns: Array,
    means: Array,
    weights: Array,
) -> None:
    """Within each cluster, the covariances of each slot with those up to it in its list."""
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
    start: int,
    stop: int,
    members: Array,
    firsts: Array,
    drawn: Array,
    labels: Array,
    thresholds: Array,
    key: Word,
    centres: Array,
    scales: Array,
    weights: Array,
    residuals: Array,
    points: Array,
) -> None:
    """Turn standard normal `points` into samples. `thresholds` are running totals of shares."""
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

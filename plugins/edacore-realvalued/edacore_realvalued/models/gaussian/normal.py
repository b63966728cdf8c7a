"""A sparse multivariate normal distribution, as a chain of regressions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore import Array, Law, Variables, require_memory
from edacore.kernels import jit, parallel_for
from edacore_realvalued.kernels.linear import ZERO, add_row, back_substitute, cholesky, dot
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.models.gaussian.base import Density
from edacore_realvalued.models.gaussian.chains import Chains, Slots
from edacore_realvalued.models.gaussian.moments import Standardized
from edacore_shared.laws.gaussian import Gaussian

# Samples are drawn this many at a time, one to a vector lane.
_BLOCK = 64


class Regressions(NamedTuple):
    """A `Normal`'s numbers, as kernels take them. A variable is its mean plus `scales` units."""

    mean: Array
    scales: Array
    weights: Array
    residuals: Array


@dataclass
class Normal(Density):
    """In standard units, a variable is a weighted sum of its parents plus its residual's noise.

    Row `s` of `weights` belongs to slot `s`, and has an entry for each earlier slot of its list.
    """

    chains: Chains
    weights: Array
    residuals: Array

    @classmethod
    def fit(cls, data: Standardized, chains: Chains) -> "Normal":
        """The maximum-likelihood estimate."""
        members, columns = chains.members, data.columns
        weights, residuals = np.zeros((len(members), chains.longest)), np.empty(len(columns))
        item_ns = weights.shape[1] * columns.shape[1] / 8
        parallel_for(_correlate, len(members), chains.slots, columns, weights, item_ns=item_ns)
        regress(chains, weights, residuals)
        return cls(data.mean, data.deviations, chains, weights, residuals)

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        chains, blocks, size = self.chains, -(-count // _BLOCK), len(self.mean)
        points = standard_normals(blocks * _BLOCK, size, rng)
        model = Regressions(self.mean, widening * self.deviations, self.weights, self.residuals)
        item_ns = _BLOCK * len(chains.members)
        views = points.reshape(-1, _BLOCK), points
        parallel_for(_inherit, blocks, chains.slots, model, *views, item_ns=item_ns)
        return points[:count]

    def as_law(self, variables: Variables, widening: float) -> Law:
        factor = self.factor() * (widening * self.deviations)
        return Gaussian.of_factor(variables, np.arange(len(self.mean)), self.mean, factor)

    def factor(self) -> Array:
        """In standard units, a point is a row of independent normals times this matrix."""
        members, firsts, drawn = self.chains.slots
        require_memory(32.0 * len(drawn) ** 2, "the covariance matrix")
        loadings = np.diag(self.residuals)
        for slot in drawn:
            parents = members[firsts[slot] : slot]
            loadings[members[slot]] += self.weights[slot, : len(parents)] @ loadings[parents]
        return loadings.T

    def distance(self, point: Array) -> float:
        return float(self.gaps(point).max())

    def gaps(self, point: Array) -> Array:
        """By how many conditional deviations each variable is off its conditional mean."""
        chains = self.chains
        standard = self.standard(point)
        places = chains.firsts[chains.drawn, None] + np.arange(self.weights.shape[1])
        inherited = self.weights[chains.drawn] * standard[chains.members.take(places, mode="clip")]
        standard[chains.members[chains.drawn]] -= inherited.sum(axis=1)
        return np.asarray(np.abs(standard) / np.where(self.residuals, self.residuals, np.inf))

    def edges(self) -> Array:
        return self.chains.edges()


def regress(chains: Chains, weights: Array, residuals: Array) -> None:
    """Turn the covariances in `weights`, of each slot with those up to it, into coefficients."""
    matrix, factor = np.empty((2, weights.shape[1], weights.shape[1]))
    _regress(chains.slots, matrix, factor, weights, residuals)


@jit
def _correlate(start: int, stop: int, slots: Slots, columns: Array, weights: Array) -> None:
    """Fill `weights` with the correlations of each slot with those up to it in its list."""
    members, firsts, _ = slots
    for slot in range(start, stop):
        for other in range(firsts[slot], slot + 1):
            weights[slot, other - firsts[slot]] = dot(
                columns, members[slot], columns, members[other]
            )


@jit
def _regress(slots: Slots, matrix: Array, factor: Array, weights: Array, residuals: Array) -> None:
    """One Cholesky factor serves each list. `matrix` and `factor` are scratch."""
    members, firsts, drawn = slots
    factorised = -1
    for slot in drawn:
        first = firsts[slot]
        if first != factorised:
            factorised, size = first, 0
            while first + size < len(firsts) and firsts[first + size] == first:
                for i in range(size + 1):
                    matrix[i, size] = weights[first + size, i]
                size += 1
            cholesky(matrix, factor, size)
        place = slot - first
        for i in range(place):
            weights[slot, i] = factor[i, place]
        back_substitute(weights, slot, factor, place)
        weights[slot, place], residuals[members[slot]] = 0.0, factor[place, place]


@jit
def _inherit(
    start: int, stop: int, slots: Slots, model: Regressions, noise: Array, points: Array
) -> None:
    """Turn these blocks of standard normal `points` into samples.

    `noise` is the memory of `points`, with a row for each variable of each block.
    """
    (members, firsts, drawn), (mean, scales, weights, residuals) = slots, model
    size, lanes = len(mean), noise.shape[1]
    columns = np.empty((size, lanes))
    for block in range(start, stop):
        for slot in drawn:
            variable = members[slot]
            residual = residuals[variable]
            for lane in range(lanes):
                columns[variable, lane] = residual * noise[block * size + variable, lane]
            for parent in range(firsts[slot], slot):
                weight = weights[slot, parent - firsts[slot]]
                add_row(columns, variable, weight, columns, members[parent], ZERO, lanes)
        for lane in range(lanes):
            for v in range(size):
                points[block * lanes + lane, v] = mean[v] + scales[v] * columns[v, lane]

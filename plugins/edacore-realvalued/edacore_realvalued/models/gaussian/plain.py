"""The two normal distributions that have no structure to learn: no dependencies, and all."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Law, Variables
from edacore.kernels import parallel_for, single_blas_thread
from edacore_realvalued.kernels.linear import cholesky, whiten
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.models.gaussian.base import Density
from edacore_realvalued.models.gaussian.moments import Standardized, correlations_of
from edacore_shared.laws.gaussian import Gaussian

# Samples are multiplied in fixed blocks, so that their rounding does not depend on the threads.
_BLOCK, _BAND = 512, 192


@dataclass
class IndependentNormal(Density):
    """A normal distribution without correlations."""

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        points = standard_normals(count, len(self.mean), rng)
        points *= widening * self.deviations
        points += self.mean
        return points

    def as_law(self, variables: Variables, widening: float) -> Law:
        everything = np.arange(len(self.mean))
        return Gaussian.over(variables, everything, self.mean, widening * self.deviations)

    def distance(self, point: Array) -> float:
        return float(np.abs(self.standard(point)).max())


@dataclass
class FullNormal(Density):
    """`factor` is that of the correlation matrix."""

    factor: Array

    @classmethod
    def fit(cls, data: Standardized) -> "FullNormal":
        """The maximum-likelihood estimate."""
        correlations = correlations_of(data.columns)
        factor = np.empty_like(correlations)
        cholesky(correlations, factor, len(factor))
        return cls(data.mean, data.deviations, factor)

    def draw(self, count: int, rng: np.random.Generator, widening: float) -> Array:
        points = standard_normals(count, len(self.mean), rng)
        factor = self.factor * (widening * self.deviations)

        def colour(start: int, stop: int) -> None:
            for first in range(start * _BLOCK, stop * _BLOCK, _BLOCK):
                block = points[first : first + _BLOCK]
                # The factor is triangular, so a band of columns needs none of the later ones.
                for end in range(len(factor), 0, -_BAND):
                    band = slice(max(0, end - _BAND), end)
                    np.add(block[:, :end] @ factor[:end, band], self.mean[band], out=block[:, band])

        with single_blas_thread():
            parallel_for(colour, -(-count // _BLOCK), item_ns=_BLOCK * factor.size / 32)
        return points

    def distance(self, point: Array) -> float:
        standard = self.standard(point)[None]
        whiten(0, 1, standard, self.factor)
        return float(np.abs(standard).max())

    def as_law(self, variables: Variables, widening: float) -> Law:
        factor = self.factor * (widening * self.deviations)
        return Gaussian.of_factor(variables, np.arange(len(self.mean)), self.mean, factor)

    def edges(self) -> Array:
        return np.column_stack(np.triu_indices(len(self.mean), 1))

"""The tests that a decision tree can make, each as one bit vector over the solutions."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Genomes, Graph
from edacore_bn.kernels.columns import pack_columns, unpack_columns


@dataclass(frozen=True)
class Features:
    """Variable `v` owns the features from `starts[v]` on: whether it is 1, 2, ..., and last 0.

    A bit needs no feature for 0, and a constant none at all.
    """

    starts: Array
    owners: Array
    values: Array

    @classmethod
    def of(cls, alphabet: Array) -> "Features":
        """The features of variables with these numbers of values."""
        counts = alphabet - (alphabet <= 2)
        starts = np.append(0, counts.cumsum())
        owners = np.repeat(np.arange(len(alphabet)), counts)
        values = (np.arange(len(owners)) - starts[owners] + 1) % alphabet[owners]
        return cls(starts, owners, values.astype(np.uint8))

    @property
    def are_bits(self) -> bool:
        """Whether each variable is its own only feature."""
        return len(self.owners) == len(self.starts) - 1 and bool((self.values == 1).all())

    def pack(self, genomes: Genomes) -> Array:
        """A bit vector over the solutions for each feature."""
        return pack_columns(genomes if self.are_bits else genomes[:, self.owners] == self.values)

    def unpack(self, columns: Array, count: int) -> Genomes:
        """The `count` solutions that have these features."""
        holds = unpack_columns(columns, count)
        if self.are_bits:
            return holds
        genomes = np.zeros((count, len(self.starts) - 1), np.uint8)
        varying = np.flatnonzero(np.diff(self.starts))
        if len(varying):
            genomes[:, varying] = np.maximum.reduceat(holds * self.values, self.starts[varying], 1)
        return genomes

    def candidates(self, allowed: Graph | None) -> tuple[Array, Array, Array]:
        """Each variable's tree may test `features[first:last]`. Returns first, last, features."""
        size = len(self.starts) - 1
        if allowed is None:
            # One list serves all: a variable's test of itself is refused as a cycle.
            return np.zeros(size, int), np.full(size, len(self.owners)), np.arange(len(self.owners))
        counts = np.diff(self.starts)[allowed.neighbours]
        ends = np.append(0, counts.cumsum())
        features = np.arange(ends[-1]) + np.repeat(
            self.starts[allowed.neighbours] - ends[:-1], counts
        )
        return ends[allowed.starts[:-1]], ends[allowed.starts[1:]], features

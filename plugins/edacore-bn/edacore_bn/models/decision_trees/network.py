"""The distribution that a network of decision trees stands for."""

from dataclasses import dataclass, replace

import numpy as np

from edacore import (
    Array,
    Distribution,
    Genomes,
)
from edacore.kernels import random_key
from edacore_bn.models.decision_trees.features import Features
from edacore_bn.models.decision_trees.sampling import sample_columns
from edacore_bn.models.decision_trees.trees import LEAF, Trees
from edacore_bn.models.tables import after_mutation

# The whole, where a leaf holds chances in place of counts.
_CERTAIN = 2**20


@dataclass
class TreeNetwork(Distribution):
    alphabet: Array
    order: Array
    nodes: tuple[Array, ...]

    @property
    def trees(self) -> Trees:
        return Trees(*self.nodes)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        features, key = Features.of(self.alphabet), random_key(rng)
        columns = sample_columns(self.trees, self.order, self.alphabet, features, count, key)
        return features.unpack(columns, count)

    def splits(self) -> Array:
        """A row (parent, child) for each test in a tree, in the order in which they were made."""
        trees = self.trees
        inner = np.flatnonzero(trees.test != LEAF)
        inner = inner[np.argsort(trees.child[inner])]
        parents = Features.of(self.alphabet).owners[trees.test[inner]]
        return np.column_stack([parents, trees.variable[inner]])

    def edges(self) -> Array:
        keys = np.sort(self.splits() @ [len(self.alphabet), 1])
        return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(self.alphabet)))

    def mutated(self, rate: float) -> "TreeNetwork":
        """The network in which each variable mutates before its children are drawn."""
        trees = self.trees
        values = self.alphabet[trees.variable, None]
        chances = after_mutation(trees.sizes / trees.sizes.sum(axis=1, keepdims=True), values, rate)
        sizes = np.rint(_CERTAIN * chances) * (np.arange(chances.shape[1]) < values)
        return replace(self, nodes=tuple(trees._replace(sizes=sizes.astype(np.uint32))))

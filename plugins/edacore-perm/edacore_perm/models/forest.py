"""Forests over the positions of a permutation, with sparse counts in place of tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edacore import Array, Genomes, Law, Variables
from edacore.kernels import Word, jit, parallel_for, random_bits, random_key
from edacore_perm.kernels.tally import Pool, Tally, draw, tally_of
from edacore_perm.models.histograms import Tallied
from edacore_shared.laws.orders import Histogram


@dataclass
class Forest(Tallied):
    """Row `p * size + e` of its tally has seen the elements at `p` when its parent held `e`.

    A root has the parent -1, and uses the row of `e = 0`. `order` lists parents before children.
    """

    order: Array
    parents: Array

    @classmethod
    def counted(cls, genomes: Genomes, order: Array, parents: Array, smoothing: float) -> Self:
        """The forest of this shape, with the counts of these permutations."""
        size, columns = len(order), np.ascontiguousarray(genomes.T)
        starts, seen = np.zeros(size * size + 2, np.int64), np.empty(genomes.size, np.int32)
        _group_by_parent(columns, parents, starts, seen)
        return cls(*tally_of(seen, starts[:-1], size, smoothing), order, parents)

    def edges(self) -> Array:
        children = np.flatnonzero(self.parents >= 0)
        return np.column_stack([self.parents[children], children])

    def as_law(self, variables: Variables) -> Law:
        size = len(self.order)
        shape = size * np.arange(size), self.parents
        return Histogram(self.order, np.ones(size, int), *shape, *self.cells(), self.bias)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        genomes = np.empty((count, len(self.order)), np.int32)
        given = self.order, self.parents, self.tally, genomes, random_key(rng)
        parallel_for(_draw_forest, count, *given, item_ns=50 * len(self.order))
        return genomes


@jit(_nrt=False)
def _group_by_parent(columns: Array, parents: Array, starts: Array, seen: Array) -> None:
    """A counting sort. `starts` is one entry too long, so that it ends up holding the starts."""
    size, rows = columns.shape
    for position in range(size):
        parent, first = parents[position], position * size
        for row in range(rows):
            starts[first + 2 + (columns[parent, row] if parent >= 0 else 0)] += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1]
    for position in range(size):
        parent, first = parents[position], position * size
        for row in range(rows):
            group = first + 1 + (columns[parent, row] if parent >= 0 else 0)
            seen[starts[group]] = columns[position, row]
            starts[group] += 1


@jit
def _draw_forest(
    start: int, stop: int, order: Array, parents: Array, tally: Tally, genomes: Genomes, key: Word
) -> None:
    size = len(order)
    pool = Pool(np.empty(size, np.int32), np.empty(size, np.int32))
    for row in range(start, stop):
        for element in range(size):
            pool.elements[element] = pool.slots[element] = element
        for step in range(size):
            position = order[step]
            given = genomes[row, parents[position]] if parents[position] >= 0 else 0
            draws = random_bits(key, row * size + step)
            genomes[row, position] = draw(tally, position * size + given, pool, size - step, draws)

"""Forests over the places of a permutation, with sparse counts in place of tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edacore import Array, Distribution, Genomes
from edacore.kernels import Word, jit, parallel_for, random_bits, random_key
from edacore_perm.kernels.tally import Pool, Tally, draw, new_pool, tally_of


@dataclass
class Forest(Distribution):
    """Row `place * size + e` of its tally has seen the place's elements when its parent held `e`.

    A root has the parent -1, and uses the row of `e = 0`. `order` lists parents before children.
    """

    order: Array
    parents: Array
    starts: Array
    lengths: Array
    elements: Array
    counts: Array
    smoothing: float

    @classmethod
    def counted(cls, genomes: Genomes, order: Array, parents: Array, smoothing: float) -> Self:
        size, columns = len(order), np.ascontiguousarray(genomes.T)
        starts, seen = np.zeros(size * size + 2, np.int64), np.empty(genomes.size, np.int32)
        _group_by_parent(columns, parents, starts, seen)
        return cls(order, parents, *tally_of(seen, starts[:-1], size, smoothing))

    def edges(self) -> Array:
        children = np.flatnonzero(self.parents >= 0)
        return np.column_stack([self.parents[children], children])

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        genomes = np.empty((count, len(self.order)), np.int32)
        tally = Tally(self.starts, self.lengths, self.elements, self.counts, self.smoothing)
        size, key = len(self.order), random_key(rng)

        def piece(start: int, stop: int) -> None:
            _draw_forest(start, stop, self.order, self.parents, tally, new_pool(size), genomes, key)

        parallel_for(piece, count, item_ns=50 * size)
        return genomes


@jit(_nrt=False)
def _group_by_parent(columns: Array, parents: Array, starts: Array, seen: Array) -> None:
    """A counting sort. `starts` is one entry too long, so that it ends up holding the starts."""
    size, rows = columns.shape
    for place in range(size):
        parent, first = parents[place], place * size
        for row in range(rows):
            starts[first + 2 + (columns[parent, row] if parent >= 0 else 0)] += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1]
    for place in range(size):
        parent, first = parents[place], place * size
        for row in range(rows):
            group = first + 1 + (columns[parent, row] if parent >= 0 else 0)
            seen[starts[group]] = columns[place, row]
            starts[group] += 1


@jit(_nrt=False)
def _draw_forest(
    start: int,
    stop: int,
    order: Array,
    parents: Array,
    tally: Tally,
    pool: Pool,
    genomes: Genomes,
    key: Word,
) -> None:
    size = len(order)
    for row in range(start, stop):
        for element in range(size):
            pool.elements[element] = pool.slots[element] = element
        for step in range(size):
            place = order[step]
            given = genomes[row, parents[place]] if parents[place] >= 0 else 0
            draws = random_bits(key, row * size + step)
            genomes[row, place] = draw(tally, place * size + given, pool, size - step, draws)

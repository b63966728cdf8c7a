"""Histograms of which element follows which, and of which element is where."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from edacore import Array, Context, Distribution, Genomes, Model, Population, Problem
from edacore.kernels import Word, below, inline, jit, parallel_for, random_bits, random_key
from edacore_perm.kernels.tally import (
    Pool,
    Tally,
    draw,
    fill,
    new_pool,
    take,
    tally_edges,
    tally_places,
)
from edacore_shared.kernels.moves import signed, wrapped

Bias = Annotated[
    float, Field(gt=0, le=1e3, description="Added to every count, as a part of the mean count.")
]


@dataclass
class Histogram(Distribution):
    starts: Array
    lengths: Array
    elements: Array
    counts: Array
    bias: float

    @property
    def tally(self) -> Tally:
        return Tally(self.starts, self.lengths, self.elements, self.counts, self.bias)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        size = len(self.lengths)
        genomes = np.tile(np.arange(size, dtype=np.int32), (count, 1))
        self.resample(genomes, np.full(count, size), rng)
        return genomes

    def resample(self, genomes: Genomes, amounts: Array, rng: np.random.Generator) -> None:
        """Draw this many elements of each row again, in place."""
        size, by_edge, key = len(self.lengths), isinstance(self, Edges), random_key(rng)

        def piece(start: int, stop: int) -> None:
            scratch = new_pool(size), np.empty(size, np.int32)
            _resample(start, stop, genomes, amounts, self.tally, by_edge, *scratch, key)

        parallel_for(piece, len(genomes), item_ns=40 * size)


@dataclass
class Nodes(Histogram):
    """Its rows are places."""


@dataclass
class Edges(Histogram):
    """Its rows are elements, and so are the vertices of its graph."""

    symmetric: bool

    @property
    def directed(self) -> bool:
        return not self.symmetric

    def edges(self) -> Array:
        pairs = np.empty((self.lengths.sum() + 1, 2), np.int32)
        return pairs[: _list_edges(self.tally, self.symmetric, pairs)].astype(np.int64)


@dataclass
class EdgesAndNodes(Distribution):
    by_edge: Edges
    by_successor: Edges
    by_node: Nodes
    # The solutions that they count.
    orders: Genomes

    @property
    def directed(self) -> bool:
        return False

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        parts = self.by_edge.sample(count // 2, rng), self.by_node.sample(count - count // 2, rng)
        return rng.permutation(np.concatenate(parts))

    def edges(self) -> Array:
        return self.by_edge.edges()


class HistogramModel(Model):
    spaces = ("permutation",)

    bias: Bias = 0.005

    def population(self, problem: Problem) -> int:
        return min(max(16, 2 * problem.space.width), 256)

    def memory(self, problem: Problem, population: int) -> float:
        return 32 * population * problem.space.width

    def count_edges(self, orders: Genomes, symmetric: bool) -> Edges:
        mean_count = len(orders) * (1 + symmetric) / max(1, orders.shape[1] - 1)
        return Edges(*tally_edges(orders, symmetric, self.bias * mean_count), symmetric)

    def count_nodes(self, orders: Genomes) -> Nodes:
        return Nodes(*tally_places(orders, self.bias * len(orders) / orders.shape[1]))


class EdgeHistogram(HistogramModel):
    """How often each element follows each other, around a cycle. Tsutsui (2002)."""

    offers = ("exact-sampling", "resampling", "edge-counts")

    symmetric: bool = Field(True, description="Count an edge in both of its directions.")

    def learn(self, selected: Population, previous: Distribution | None, context: Context) -> Edges:
        return self.count_edges(selected.genomes, self.symmetric)


class NodeHistogram(HistogramModel):
    """How often each element is at each place. Tsutsui, Pelikan and Goldberg (2006)."""

    offers = ("exact-sampling", "resampling")

    def learn(self, selected: Population, previous: Distribution | None, context: Context) -> Nodes:
        return self.count_nodes(selected.genomes)


class Histograms(HistogramModel):
    """The edge and the node histogram side by side, for a sampler that chooses between them."""

    offers = ("exact-sampling", "edge-and-node-counts")

    def memory(self, problem: Problem, population: int) -> float:
        return 2.5 * super().memory(problem, population)

    def learn(
        self, selected: Population, previous: Distribution | None, context: Context
    ) -> EdgesAndNodes:
        orders = selected.genomes
        # In most generations no member of a small population is replaced.
        if isinstance(previous, EdgesAndNodes) and previous.orders.tobytes() == orders.tobytes():
            return previous
        edges, successors = self.count_edges(orders, True), self.count_edges(orders, False)
        return EdgesAndNodes(edges, successors, self.count_nodes(orders), orders.copy())


@jit(_nrt=False)
def _resample(
    start: int,
    stop: int,
    genomes: Genomes,
    amounts: Array,
    tally: Tally,
    by_edge: bool,
    pool: Pool,
    places: Array,
    key: Word,
) -> None:
    for row in range(start, stop):
        resample_row(
            genomes[row], amounts[row], tally, by_edge, pool, places, random_bits(key, row)
        )


@jit(_nrt=False)
def resample_row(
    order: Array, amount: int, tally: Tally, by_edge: bool, pool: Pool, places: Array, key: Word
) -> None:
    """By edge, a stretch grows from the element before it. By node, random places are filled."""
    _choose_places(places, amount, by_edge, random_bits(key, -1))
    fill(pool, order, places, amount)

    previous = signed(order[wrapped(places[0] - 1, len(order))])
    if by_edge and amount == len(order):  # a whole cycle starts from a random element
        order[0] = previous = below(key, amount, amount)
        take(pool, amount, previous)
    for i in range(by_edge and amount == len(order), amount):
        row = previous if by_edge else signed(places[i])
        previous = order[places[i]] = draw(tally, row, pool, amount - i, random_bits(key, i))


@inline
def _choose_places(places: Array, amount: int, in_a_row: bool, key: Word) -> None:
    size = len(places)
    first = below(key, size, size) if in_a_row and amount < size else 0
    for i in range(size):
        places[i] = wrapped(first + i, size)
    for i in range(0 if in_a_row else amount):
        j = i + below(key, i, size - i)
        places[i], places[j] = places[j], places[i]


@jit(_nrt=False)
def _list_edges(tally: Tally, symmetric: bool, pairs: Array) -> int:
    count = 0
    for element in range(len(tally.lengths)):
        for at in range(tally.starts[element], tally.starts[element] + tally.lengths[element]):
            other = tally.elements[at]
            pairs[count, 0], pairs[count, 1] = element, other
            count += element < other if symmetric else element != other
    return count

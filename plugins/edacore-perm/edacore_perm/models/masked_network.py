"""Discrete networks over the positions of a permutation, sampled so that no element repeats."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Categorical,
    ConditionalTables,
    Context,
    Distribution,
    ForestShape,
    Genomes,
    Law,
    Model,
    Population,
    Problem,
    Unfit,
    Variables,
    implements,
)
from edacore.kernels import Word, inline, jit, parallel_for, random_key, uniform
from edacore_perm.models.borrowed import Borrowed, Borrowing
from edacore_perm.models.forest import Forest
from edacore_shared.laws.orders import MaskedTables

# A dense table has a cell for each element, and for each element at a parent.
_MOST_TABULATED = 256
# The count of an element that a position has not held, within the pooled value.
_UNSEEN = 0.02


class Network(NamedTuple):
    """Position `v` has `parents[links[v]:links[v + 1]]`, and the `tables` from row `firsts[v]`."""

    order: Array
    links: Array
    parents: Array
    firsts: Array
    tables: Array
    codes: Array
    shares: Array


@dataclass
class Masked(Borrowed):
    """A network whose positions are drawn in its order, each among the elements still free.

    In the network, `codes[position, element]` is the value that stands for an element, and
    `shares` holds the element's part of that value's probability.
    """

    codes: Array
    shares: Array

    def as_law(self, variables: Variables) -> Law:
        order, parents, tables = cast(ConditionalTables, self.inner).conditional_tables()
        stock = np.ones(len(order), int)
        return MaskedTables(order, stock, parents, tables, self.codes, self.shares)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        order, parents, tables = cast(ConditionalTables, self.inner).conditional_tables()
        size, values = len(order), tables[0].shape[-1]
        network = Network(
            order.astype(np.int64),
            np.cumsum([0, *map(len, parents)]),
            np.concatenate(parents).astype(np.int64),
            np.cumsum([0, *(table.size // values for table in tables)]),
            np.concatenate([table.reshape(-1, values) for table in tables]),
            self.codes,
            self.shares,
        )
        genomes = np.empty((count, size), np.int32)
        parallel_for(_draw_masked, count, network, genomes, random_key(rng), item_ns=size * size)
        return genomes


class MaskedNetwork(Borrowing[Masked | Forest]):
    """A discrete network whose tables lose each element once it has been placed.

    Bengoetxea, Larrañaga, Bloch, Perchant and Boeres (2000).
    """

    needs = (ConditionalTables,)

    model: Model = Field(
        "bayesian-network",
        validate_default=True,
        description="A model of categorical variables that offers conditional tables.",
    )
    values: int | None = Field(
        None,
        ge=2,
        le=_MOST_TABULATED,
        description="A position's commonest elements get a value each, and all others share the "
        "last. By default every element has its own.",
    )

    def inner_problem(self, problem: Problem) -> Problem:
        size = problem.space.width
        values = min(self.values or size, size)
        return Problem(Categorical([values] * size), distances=problem.distances)

    @property
    def is_sparse(self) -> bool:
        """Whether only the model's structure is borrowed, and its tables are never made."""
        return self.values is None and implements(type(self.model), ForestShape)

    def check(self, problem: Problem) -> None:
        if self.is_sparse:
            return
        if self.values is None and (size := problem.space.width) > _MOST_TABULATED:
            raise Unfit(
                f"its tables take up to {_MOST_TABULATED} elements, not {size:,}; "
                "set values, to pool the rare ones"
            )
        super().check(problem)

    def memory(self, problem: Problem, population: int) -> float:
        size = problem.space.width
        if self.is_sparse:
            return 48 * population * size + 36 * size**2
        return super().memory(problem, population) + 8 * size * (
            5 * size + 3 * (self.values or size) ** 2
        )

    def learn(
        self, selected: Population, previous: Distribution | None, context: Context
    ) -> Masked | Forest:
        orders = selected.genomes
        if self.is_sparse:
            inner, model = self.inner_context(context), cast(ForestShape, self.model)
            order, parents = model.shape(orders.astype(inner.space.dtype), inner)
            return Forest.counted(orders, order, parents, model.smoothing)
        codes, shares = _pooled(orders, self.values or orders.shape[1])
        rows = np.ascontiguousarray(codes[np.arange(len(codes)), orders])
        return Masked(self.learn_inner(rows, selected, previous, context), codes, shares)


def _pooled(orders: Genomes, values: int) -> tuple[Array, Array]:
    """The `codes` and `shares` of a `Masked` network with so many values to a variable."""
    size = orders.shape[1]
    if values >= size:
        return np.tile(np.arange(size, dtype=np.uint8), (size, 1)), np.ones((size, size))
    cells = orders + size * np.arange(size)
    counts = np.bincount(cells.ravel(), minlength=size * size).reshape(size, size)
    commonest = np.argsort(-counts, axis=1, kind="stable")[:, : values - 1]
    codes = np.full((size, size), values - 1, np.uint8)
    np.put_along_axis(codes, commonest, np.arange(values - 1), axis=1)
    is_pooled = codes == values - 1
    pooled = (counts * is_pooled).sum(axis=1, keepdims=True)
    return codes, np.where(is_pooled, (counts + _UNSEEN) / (pooled + _UNSEEN), 1.0)


@jit
def _draw_masked(start: int, stop: int, network: Network, genomes: Genomes, key: Word) -> None:
    size = genomes.shape[1]
    free, totals = np.empty(size, np.uint64), np.empty(size)
    for row in range(start, stop):
        for element in range(size):
            free[element] = element
        for step in range(size):
            position, setting, left = network.order[step], 0, size - step
            for link in range(network.links[position], network.links[position + 1]):
                parent = network.parents[link]
                setting *= network.tables.shape[1]
                setting += network.codes[parent, genomes[row, parent]]
            table, total = network.tables[network.firsts[position] + setting], 0.0
            codes, shares = network.codes[position], network.shares[position]
            for slot in range(left):
                total += table[codes[free[slot]]] * shares[free[slot]]
                totals[slot] = total
            slot = _pick(totals, left, uniform(key, row * size + step))
            genomes[row, position], free[slot] = free[slot], free[left - 1]


@inline
def _pick(totals: Array, left: int, chance: float) -> int:
    """A slot by the running totals of the weights. If all are 0, any slot is as likely."""
    for slot in range(left):
        if totals[slot] > chance * totals[left - 1]:
            return slot
    return int(chance * left)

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
    Model,
    Population,
    Problem,
    Unfit,
    implements,
)
from edacore.kernels import Word, below, inline, jit, parallel_for, random_key, uniform
from edacore_perm.models.borrowed import Borrowed, Borrowing
from edacore_perm.models.forest import Forest

# A dense table has a cell for each element, and for each element at a parent.
_MOST_TABULATED = 256


class Network(NamedTuple):
    """Place `v` has `parents[links[v]:links[v + 1]]`, and the rows of `tables` from `firsts[v]`."""

    order: Array
    links: Array
    parents: Array
    firsts: Array
    tables: Array


@dataclass
class Masked(Borrowed):
    """A network whose positions are drawn in its order, each among the elements still free."""

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        order, parents, tables = cast(ConditionalTables, self.inner).conditional_tables()
        size = len(order)
        network = Network(
            order.astype(np.int64),
            np.cumsum([0, *map(len, parents)]),
            np.concatenate(parents).astype(np.int64),
            np.cumsum([0, *(table.size // size for table in tables)]),
            np.concatenate([table.reshape(-1, size) for table in tables]),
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

    def inner_problem(self, problem: Problem) -> Problem:
        size = problem.space.width
        return Problem(Categorical([size] * size), distances=problem.distances)

    @property
    def is_sparse(self) -> bool:
        """Whether only the model's structure is borrowed, and its tables are never made."""
        return implements(type(self.model), ForestShape)

    def check(self, problem: Problem) -> None:
        if self.is_sparse:
            return
        if (size := problem.space.width) > _MOST_TABULATED:
            raise Unfit(
                f"its tables take up to {_MOST_TABULATED} elements, not {size:,}; "
                'the presets "dteda", "nhbsa" and "auto" take more'
            )
        super().check(problem)

    def memory(self, problem: Problem, population: int) -> float:
        size = problem.space.width
        if self.is_sparse:
            return 48 * population * size + 36 * size**2
        return super().memory(problem, population) + 24 * size**3

    def learn(
        self, selected: Population, previous: Distribution | None, context: Context
    ) -> Masked | Forest:
        inner, model = self.inner_context(context), cast(ForestShape, self.model)
        codes = selected.genomes.astype(inner.space.dtype)
        if self.is_sparse:
            order, parents = model.shape(codes, inner)
            return Forest.counted(selected.genomes, order, parents, model.smoothing)
        return Masked(self.learn_inner(codes, selected, previous, context))


@jit
def _draw_masked(start: int, stop: int, network: Network, genomes: Genomes, key: Word) -> None:
    size = genomes.shape[1]
    free = np.empty(size, np.uint64)
    for row in range(start, stop):
        for element in range(size):
            free[element] = element
        for step in range(size):
            position, setting, left = network.order[step], 0, size - step
            for link in range(network.links[position], network.links[position + 1]):
                setting = setting * size + genomes[row, network.parents[link]]
            weights = network.tables[network.firsts[position] + setting]
            slot = _pick(weights, free, left, key, row * size + step)
            genomes[row, position], free[slot] = free[slot], free[left - 1]


@inline
def _pick(weights: Array, free: Array, left: int, key: Word, counter: int) -> Word:
    """Where the table rules out every free element, all of them are equally likely."""
    total = 0.0
    for slot in range(left):
        total += weights[free[slot]]
    point, total = total * uniform(key, counter), 0.0
    for slot in range(left):
        total += weights[free[slot]]
        if total > point:
            return slot
    return below(key, counter, left)

"""Mallows models: permutations are the rarer the further they lie from a centre.

Either distance is a sum over stages, one for each position but the last. A stage picks one of the
elements that are still free, and the first of them in the centre's order costs nothing. Under
Kendall's distance the k-th costs k, and the rest keep their order. Under Cayley's any other costs
1, and trades places with the first.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    Distribution,
    Genomes,
    Law,
    Model,
    Population,
    Problem,
    Variables,
)
from edacore.kernels import (
    Word,
    inline,
    jit,
    lowest_bit,
    parallel_for,
    popcount,
    random_key,
    uniform,
)
from edacore_perm.kernels.tally import Tally, tally_columns
from edacore_shared.kernels.moves import copy, locate, signed
from edacore_shared.laws.orders import MallowsStages

_LEAST_CONCENTRATION = 1e-4
_BISECTIONS = 20
_ONE = np.uint64(1)


@dataclass
class MallowsDistribution(Distribution):
    """P(order) is proportional to exp(-sum(concentrations * the stages' costs))."""

    centre: Array
    concentrations: Array
    kendall: bool

    def as_law(self, variables: Variables) -> Law:
        order, stock = np.arange(len(self.centre)), np.ones(len(self.centre), int)
        return MallowsStages(order, stock, self.centre, self.concentrations, self.kendall)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        size, theta = len(self.centre), self.concentrations
        genomes, choices = np.empty((count, size), np.int32), np.arange(size, 1, -1)
        given = genomes, self.centre, random_key(rng)
        if self.kendall:
            masses = -np.expm1(-theta * choices)
            stays = -np.expm1(-theta) / masses
            item_ns = size * (15 + size / 256)
            parallel_for(_draw_kendall, count, *given, (stays, masses, -1 / theta), item_ns=item_ns)
        else:
            stays = 1 / (1 + (choices - 1) * np.exp(-theta))
            parallel_for(_draw_cayley, count, *given, stays, item_ns=5 * size)
        return genomes


class Mallows(Model[MallowsDistribution]):
    """A centre, and the concentration around it that is likeliest."""

    spaces = ("permutation",)

    distance: Literal["kendall", "cayley"] = Field(
        "kendall", description="Counts swaps of neighbours, for order, or of any two, for position."
    )
    generalized: bool = Field(False, description="Give each stage a concentration of its own.")
    most_concentration: float = Field(
        10.0, gt=_LEAST_CONCENTRATION, le=100, description="A lower limit keeps up the variety."
    )

    def population(self, problem: Problem) -> int:
        return min(10 * problem.space.width, 1000)

    def memory(self, problem: Problem, population: int) -> float:
        return 32 * population * problem.space.width

    def learn(
        self, selected: Population, previous: MallowsDistribution | None, context: Context
    ) -> MallowsDistribution:
        orders, kendall = selected.genomes, self.distance == "kendall"
        centre = _by_mean_position(orders) if kendall else _by_commonest_position(orders)
        (rows, size), costs = orders.shape, np.empty_like(orders)
        kernel = _kendall_costs if kendall else _cayley_costs
        parallel_for(kernel, rows, orders, centre, costs, item_ns=size * (3 + size / 256))
        theta = np.empty(size - 1)
        _fit(costs.sum(axis=0) / rows, kendall, self.generalized, self.most_concentration, theta)
        return MallowsDistribution(centre, theta, kendall)


def _by_mean_position(orders: Genomes) -> Array:
    """Borda's consensus."""
    totals = np.zeros(orders.shape[1], np.int64)
    _add_positions(orders, totals)
    return np.argsort(totals, kind="stable").astype(np.int32)


@jit(_nrt=False)
def _add_positions(orders: Genomes, totals: Array) -> None:
    for row in range(len(orders)):
        for position in range(len(totals)):
            totals[np.uint64(orders[row, position])] += position


def _by_commonest_position(orders: Genomes) -> Array:
    """Elements take positions greedily, the commonest pairs first."""
    (rows, size), tally = orders.shape, tally_columns(orders, 0.0)
    centre, firsts = np.full(size, -1, np.int32), np.full(rows + 1, -1)
    placed, links = np.zeros(size, bool), np.empty(orders.size, np.int64)
    _match_greedily(tally, firsts, links, centre, placed)
    centre[centre < 0] = np.flatnonzero(~placed)
    return centre


@jit(_nrt=False)
def _match_greedily(
    tally: Tally, firsts: Array, links: Array, centre: Array, placed: Array
) -> None:
    """`firsts` and `links` chain the pairs of each count, which spares a sort."""
    rows = len(firsts) - 1
    for position in range(len(centre)):
        for pair in range(position * rows, position * rows + tally.lengths[position]):
            links[pair], firsts[tally.counts[pair]] = firsts[tally.counts[pair]], pair
    for count in range(rows, 0, -1):
        pair = firsts[count]
        while pair >= 0:
            element = tally.elements[pair]
            if not placed[element] and centre[pair // rows] < 0:
                centre[pair // rows], placed[element] = element, True
            pair = links[pair]


@jit
def _kendall_costs(start: int, stop: int, orders: Genomes, centre: Array, costs: Array) -> None:
    """Each stage's cost: the free elements that precede its choice in the centre."""
    ranks, taken = np.empty(len(centre), np.int32), np.empty(len(centre) // 64 + 1, np.uint64)
    locate(centre, ranks)
    for row in range(start, stop):
        for word in range(len(taken)):
            taken[word] = 0
        for stage in range(len(centre)):
            rank = signed(ranks[np.uint64(orders[row, stage])])
            word, bit = rank >> 6, _ONE << np.uint64(rank & 63)
            cost = rank - popcount(taken[word] & (bit - _ONE))
            for earlier in range(word):
                cost -= popcount(taken[earlier])
            costs[row, stage] = cost
            taken[word] |= bit


@jit
def _cayley_costs(start: int, stop: int, orders: Genomes, centre: Array, costs: Array) -> None:
    """Each stage's cost: 1 if it takes a swap to bring its element there."""
    current, positions = np.empty(len(centre), np.int32), np.empty(len(centre), np.int32)
    for row in range(start, stop):
        copy(centre, current)
        locate(centre, positions)
        for stage in range(len(centre)):
            source, displaced = positions[np.uint64(orders[row, stage])], current[stage]
            costs[row, stage] = source != stage
            current[np.uint64(source)], positions[np.uint64(displaced)] = displaced, source


@inline
def _expected_cost(ratio: float, choices: int, kendall: bool) -> float:
    """`ratio` is exp(-concentration)."""
    if kendall:
        power = ratio**choices
        return ratio / (1 - ratio) - choices * power / (1 - power)
    return (choices - 1) * ratio / ((choices - 1) * ratio + 1)


@jit(_nrt=False)
def _fit(means: Array, kendall: bool, apart: bool, most: float, theta: Array) -> None:
    """The likelihood peaks where the expected cost is the mean cost, in each group of stages."""
    group, least_ratio = 1 if apart else len(means), math.exp(-most)
    for first in range(0, len(theta), group):
        low, high = least_ratio, math.exp(-_LEAST_CONCENTRATION)
        stop = min(first + group, len(theta))
        for _ in range(_BISECTIONS):
            middle, excess = math.sqrt(low * high), 0.0
            for stage in range(first, stop):
                excess += _expected_cost(middle, len(means) - stage, kendall) - means[stage]
            low, high = (low, middle) if excess > 0 else (middle, high)
        for stage in range(first, stop):
            theta[stage] = -math.log(low)


@jit
def _draw_kendall(
    start: int, stop: int, genomes: Genomes, centre: Array, key: Word, laws: tuple[Array, ...]
) -> None:
    """A stage's cost is geometric, cut off where it has `masses`. It is 0 with chance `stays`."""
    size, (stays, masses, scales) = len(centre), laws
    taken = np.empty(size // 64 + 1, np.uint64)
    for row in range(start, stop):
        # The row first holds the stages' costs.
        order, lowest = genomes[row], np.uint64(0)
        order[size - 1] = 0
        for stage in range(size - 1):
            chance, order[stage] = uniform(key, row * size + stage), 0
            if chance >= stays[stage]:
                cost = int(math.log(1 - chance * masses[stage]) * scales[stage])
                order[stage] = min(cost, size - 1 - stage)
        for i in range(len(taken)):
            taken[i] = 0
        for stage in range(size):
            word, skipped = lowest, signed(order[stage])
            while skipped >= popcount(~taken[word]):
                word, skipped = word + _ONE, skipped - popcount(~taken[word])
            bit = _nth_one(~taken[word], skipped)
            order[stage] = centre[np.uint64(64) * word + bit]
            taken[word] |= _ONE << bit
            while not ~taken[lowest]:
                lowest += _ONE


@inline
def _nth_one(word: Word, skipped: int) -> Word:
    """Where the next one is after so many, by bisection without branches."""
    if skipped == 0:
        return np.uint64(lowest_bit(word))
    bit = np.uint64(0)
    for level in range(6):
        ahead = bit + np.uint64(32 >> level)
        bit = ahead if popcount(word & ((_ONE << ahead) - _ONE)) <= skipped else bit
    return bit


@jit(_nrt=False)
def _draw_cayley(
    start: int, stop: int, genomes: Genomes, centre: Array, key: Word, stays: Array
) -> None:
    """Each stage keeps its element with chance `stays`, or else swaps it with a later one."""
    for row in range(start, stop):
        order = genomes[row]
        copy(centre, order)
        for stage in range(len(stays)):
            here, others = np.uint64(stage), len(stays) - stage
            excess = uniform(key, row * len(stays) + stage) - stays[here]
            step = min(1 + int(others * max(excess, 0.0) / max(1 - stays[here], 1e-300)), others)
            source = here + np.uint64(step * (excess >= 0))
            order[here], order[source] = order[source], order[here]

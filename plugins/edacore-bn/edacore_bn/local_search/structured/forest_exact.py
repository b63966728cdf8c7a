"""Cluster exact approximation with clusters that have no loop, for 64 solutions at once."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, Population, Problem, Steps
from edacore.kernels import (
    LANES,
    Couplings,
    Lanes,
    Word,
    below,
    inline,
    jit,
    load_lanes,
    parallel_for,
    random_bits,
    random_key,
)
from edacore_bn.local_search.structured.quadratic import QuadraticSearch, cost_couplings

_BONDS_PER_CALL = 4_000_000


class ForestExact(QuadraticSearch):
    """Gives a random cluster of bits without a loop its best values, by dynamic programming.

    Such clusters are smaller than those of cluster-exact, but one serves 64 solutions at once.
    """

    patience: int = Field(
        4, ge=1, le=10**4, description="Clusters in a row without an improvement that end it."
    )

    def memory(self, problem: Problem, population: int) -> float:
        return 11 * LANES * problem.space.width

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        structure = context.problem.structure
        assert structure is not None
        couplings = cost_couplings(structure, context.problem.sign)
        most = 1 + _BONDS_PER_CALL // (genomes.shape[1] + len(couplings.weights))
        idle, reads = np.zeros(len(genomes), int), np.zeros(len(genomes))
        rule = Rule(structure.rounding, self.patience, most, idle, reads)
        block_ns = 300 * self.patience * genomes.shape[1]
        while (idle < self.patience).any():
            arguments = genomes, couplings, rule, random_key(context.rng)
            parallel_for(_settle, -(-len(genomes) // LANES), *arguments, item_ns=block_ns)
            context.charge(0)  # lets a time limit end the run
        return (yield from context.evaluate(genomes, reads / len(structure.origins)))


class Rule(NamedTuple):
    """When a block of rows is done, and by row: its latest forests without a gain, and its work."""

    least_gain: float
    patience: int
    most_forests: int
    idle: Array
    reads: Array


class Forest(NamedTuple):
    """`order` lists parents before children. A root is its own parent, with a weight of 0."""

    order: Array
    parents: Array
    weights: Array
    touches: Array  # each bit's neighbours in the forest
    frontier: Array
    # By lane: the bits before the forest is settled, and the largest gain at any one of them.
    former: Array
    gains: Array

    @classmethod
    def empty(cls, couplings: Couplings) -> "Forest":
        """Room for one thread."""
        size, dtype = len(couplings.linear), couplings.weights.dtype
        order, parents, touches, frontier = np.empty((4, size + 1), np.uint32)
        former, gains = np.empty((size, LANES), np.uint8), np.empty(LANES, dtype)
        return cls(order, parents, np.empty(size + 1, dtype), touches, frontier, former, gains)


def _settle(
    start: int, stop: int, genomes: Genomes, bonds: Couplings, rule: Rule, key: Word
) -> None:
    lanes = Lanes.empty(genomes.shape[1], bonds.weights.dtype)
    settle_blocks((start, stop), genomes, bonds, rule, key, (lanes, Forest.empty(bonds)))


@jit(_nrt=False)
def settle_blocks(
    blocks: tuple[int, int],
    genomes: Genomes,
    couplings: Couplings,
    rule: Rule,
    key: Word,
    scratch: tuple[Lanes, Forest],
) -> None:
    """Settle forests in this range of blocks of 64 rows, in place, until the rule ends each."""
    lanes, forest = scratch
    for block in range(blocks[0], blocks[1]):
        first, read = block * LANES, 0
        waits = rule.idle[first : first + LANES]
        load_lanes(genomes, first, couplings, lanes)
        for turn in range(rule.most_forests):
            unfinished = 0
            for lane in range(len(waits)):
                unfinished += waits[lane] < rule.patience
            if not unfinished:
                break
            size = _grow(couplings, random_bits(random_bits(key, block), turn), forest)
            read += _lift(couplings, lanes, forest, size)
            _choose(lanes, forest, size)
            # A row that is done stays done, though it moves on with the others at no cost in time.
            for lane in range(len(waits)):
                gained = forest.gains[lane] > rule.least_gain and waits[lane] < rule.patience
                waits[lane] = 0 if gained else waits[lane] + 1
        for lane in range(len(waits)):
            rule.reads[first + lane] += read
            for bit in range(np.uint64(genomes.shape[1])):
                genomes[first + lane, bit] = lanes.bits[bit, lane]


@inline
def _grow(couplings: Couplings, key: Word, forest: Forest) -> int:
    """Take in random bits that touch the forest only once. Returns its size."""
    bits, size, draws = len(couplings.linear), 0, 0
    touches, frontier = forest.touches, forest.frontier
    for bit in range(bits):
        touches[bit] = 0
    offset = below(key, bits, bits)
    for position in range(offset, offset + bits):
        root = position - bits * (position >= bits)
        if touches[root]:
            continue
        frontier[0], touches[root], waiting = root, 1, 1
        forest.parents[root], forest.weights[root] = root, 0
        while waiting:
            chosen = np.uint64(below(key, draws, waiting))
            waiting, draws = waiting - 1, draws + 1
            bit, frontier[chosen] = frontier[chosen], frontier[np.uint64(waiting)]
            if touches[bit] > 1:
                continue
            forest.order[size], size = bit, size + 1
            first, last = couplings.starts[bit], couplings.starts[bit + np.uint32(1)]
            for bond in range(np.uint64(first), np.uint64(last)):
                other = np.uint32(couplings.neighbours[bond])
                is_new = touches[other] == 0
                frontier[np.uint64(waiting)] = other
                # A spare last place takes what is not wanted, which saves a branch.
                target = other if is_new else np.uint32(bits)
                forest.parents[target], forest.weights[target] = bit, couplings.weights[bond]
                waiting += is_new
                touches[other] += 1
    return size


@inline
def _lift(couplings: Couplings, lanes: Lanes, forest: Forest, size: int) -> Word:
    """Give each bit of the forest its cost of being 1, with the best values below it and a parent
    of 0. Returns the bonds read.
    """
    read = 0
    for bit in forest.order[:size]:
        values, former = lanes.bits[bit], forest.former[bit]
        for lane in range(len(values)):
            former[lane], values[lane] = values[lane], 0
    for bit in forest.order[:size]:
        field, own = lanes.fields[bit], couplings.linear[bit]
        for lane in range(len(field)):
            field[lane] = own
        first, last = couplings.starts[bit], couplings.starts[bit + np.uint32(1)]
        for bond in range(np.uint64(first), np.uint64(last)):
            values = lanes.bits[np.uint32(couplings.neighbours[bond])]
            weight = couplings.weights[bond]
            for lane in range(len(field)):
                field[lane] += weight * values[lane]
        read += 1 + last - first
    for position in range(size - 1, -1, -1):
        bit = forest.order[position]
        field, weight = lanes.fields[bit], forest.weights[bit]
        above = lanes.fields[forest.parents[bit]]
        for lane in range(len(field)):
            above[lane] += min(0, field[lane] + weight) - min(0, field[lane])
    return read


@inline
def _choose(lanes: Lanes, forest: Forest, size: int) -> None:
    """From the roots down. A tie flips the bit, so that plateaus are crossed."""
    gains = forest.gains
    for lane in range(len(gains)):
        gains[lane] = 0
    for bit in forest.order[:size]:
        field, weight, parent = lanes.fields[bit], forest.weights[bit], forest.parents[bit]
        values, former, above = lanes.bits[bit], forest.former[bit], forest.former[parent]
        # With the former parent, these gains add up to that of the whole forest.
        for lane in range(len(field)):
            cost = field[lane] + weight * above[lane]
            gains[lane] = max(gains[lane], cost if former[lane] else -cost)
        above = lanes.bits[parent]
        for lane in range(len(field)):
            cost = field[lane] + weight * above[lane]
            values[lane] = (cost < 0) | ((cost == 0) & (former[lane] == 0))

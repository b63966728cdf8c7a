"""What the walks share: an effort that grows in a run, and sets that kernels can draw from."""

from abc import abstractmethod
from typing import ClassVar, Generic, TypeVar

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, LocalSearch, Population, Problem, Steps
from edacore.kernels import Word, inline, parallel_for, random_bits, random_key

Prepared = TypeVar("Prepared")
_LEAST_EFFORT = 8


class Walk(LocalSearch, Generic[Prepared]):
    """Each solution gets an effort, counted in evaluations, that rises with those walked before.

    So a small budget is spread over several solutions, and a large one buys long walks.
    """

    # The rows that one kernel call takes, and its most reads for each: some tenths of a second.
    together: ClassVar[int] = 1
    most_reads: ClassVar[int] = 2**25

    growth: float = Field(
        16.0, ge=0, le=1e6, description="The evaluations that each solution adds to the effort."
    )

    @abstractmethod
    def prepare(self, problem: Problem) -> tuple[Prepared, int]:
        """What `walk` needs of the problem, and the reads that make one evaluation."""

    @abstractmethod
    def walk(self, genomes: Genomes, prepared: Prepared, allowance: int, key: Word) -> int:
        """Change `together` rows or fewer in place, in about `allowance` reads of each.

        Returns the reads of one row.
        """

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        name = type(self).__name__
        prepared, unit = context.derived(name, lambda: self.prepare(context.problem))
        walked = context.saved.get(name, 0)
        context.saved[name] = walked + len(genomes)
        effort = min(self.growth * walked, self.most_reads / unit)
        allowance = int(unit * (_LEAST_EFFORT + effort))
        step = self.together * max(2, self.most_reads // (8 * allowance))
        parts = []
        for first in range(0, len(genomes), step):
            rows = genomes[first : first + step]
            reads = self._walk_all(rows, prepared, allowance, random_key(context.rng))
            parts.append((yield from context.evaluate(rows, reads / unit)).costs)
        return Population(genomes, np.concatenate([np.empty(0), *parts]))

    def _walk_all(self, genomes: Genomes, prepared: Prepared, allowance: int, key: Word) -> Array:
        def walk_groups(start: int, stop: int) -> None:
            for group in range(start, stop):
                rows = slice(group * self.together, (group + 1) * self.together)
                reads[rows] = self.walk(genomes[rows], prepared, allowance, key ^ np.uint64(group))

        reads = np.empty(len(genomes))
        parallel_for(walk_groups, -(-len(genomes) // self.together), item_ns=2 * allowance)
        return reads


def new_bag(size: int) -> Array:
    """A set of numbers below `size`: its items and then their count, over each item's place."""
    bag = np.full((2, size + 1), -1, np.int32)
    bag[0, size] = 0
    return bag


@inline
def bag_size(bag: Array) -> Word:
    return np.int64(bag[0, bag.shape[1] - 1])


@inline
def bag_draw(bag: Array, key: Word, counter: int) -> Word:
    place = (random_bits(key, counter) >> np.uint64(32)) * np.uint64(bag_size(bag))
    return np.int64(bag[0, place >> np.uint64(32)])


@inline
def bag_set(bag: Array, item: Word, present: Word) -> None:
    place, count = bag[1, np.uint64(item)], np.uint64(bag.shape[1] - 1)
    if present and place < 0:
        bag[0, np.uint64(bag[0, count])], bag[1, np.uint64(item)] = item, bag[0, count]
        bag[0, count] += 1
    elif place >= 0 and not present:
        bag[0, count] -= 1
        last = bag[0, np.uint64(bag[0, count])]
        bag[0, np.uint64(place)], bag[1, np.uint64(last)] = last, place
        bag[1, np.uint64(item)] = -1

"""The base of the stochastic searches through a problem's structure or facts."""

from abc import abstractmethod
from typing import ClassVar, Generic, TypeVar

import numpy as np
from pydantic import Field

from edacore import Context, Costs, Genomes, LocalSearch, Population, Problem, Steps
from edacore.kernels import Word, random_key
from edacore_shared.local_search.slices import Pace, Rows, improve_in_slices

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

        def walk_items(start: int, stop: int, state: Rows, key: Word) -> None:
            group, running, work = state
            for item in range(start, stop):
                rows = slice(item * self.together, (item + 1) * self.together)
                reads = self.walk(group[rows], prepared, allowance, key ^ np.uint64(item))
                work[rows], running[rows] = reads / unit, False

        items = max(2, self.most_reads // (8 * allowance))
        pace = Pace(items * self.together, 2 * allowance, self.together)
        return improve_in_slices(
            genomes, lambda _: (walk_items, (random_key(context.rng),)), pace, context
        )

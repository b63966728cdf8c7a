"""The common form of searches that work through a problem's data."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from edacore import Array, Context, Costs, Genomes, LocalSearch, Population, Problem, Steps, Unfit
from edacore.kernels import parallel_for

# A kernel sets a row aside after about this many look-ups, so that limits and Ctrl-C are noticed.
SLICE = 20_000_000
_GROUP_NS = 1e8


class DataSearch(LocalSearch):
    spaces = ("permutation",)

    def check(self, problem: Problem) -> None:
        if problem.direction != "minimize":
            raise Unfit("this search only minimises")


class SlicedSearch(DataSearch):
    """Improves groups of rows in slices of work, and has each group evaluated after each slice."""

    @abstractmethod
    def row_ns(self, context: Context) -> float:
        """A generous guess at the time that one row takes."""

    @abstractmethod
    def prepare(
        self, group: Genomes, templates: Genomes | None, context: Context
    ) -> tuple[Callable[..., None], tuple[Any, ...]]:
        """A kernel, and the arguments that follow `start, stop, group, running, work`.

        The kernel adds to a row's `work`, in evaluations, and clears `running` when it is done.
        `templates` are the members of the population in the same rows, if there are as many.
        """

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        deme, row_ns, costs = context.deme, self.row_ns(context), np.empty(len(genomes))
        members = deme.population.genomes if deme and len(deme.population) == len(costs) else None
        stride = max(1, int(_GROUP_NS / row_ns))
        for first in range(0, len(genomes), stride):
            rows = slice(first, first + stride)
            group, templates = genomes[rows], None if members is None else members[rows]
            kernel, arguments = self.prepare(group, templates, context)
            running = np.ones(len(group), bool)
            while running.any():
                work = np.zeros(len(group))
                parallel_for(kernel, len(group), group, running, work, *arguments, item_ns=row_ns)
                costs[rows] = (yield from context.evaluate(group, work)).costs
        return Population(genomes, costs)


def tolerance(largest_sum: float, *terms: Array) -> float:
    """The gain below which rounding may be the cause: none, for sums of whole numbers."""
    exact = largest_sum < 2.0**50 and all((each == np.rint(each)).all() for each in terms)
    return 0.0 if exact else 1e-13 * float(largest_sum)

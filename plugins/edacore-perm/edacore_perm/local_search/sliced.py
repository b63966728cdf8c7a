"""The common form of searches that work through a problem's facts."""

from abc import abstractmethod

import numpy as np

from edacore import Array, Context, Costs, Genomes, LocalSearch, Population, Problem, Steps, Unfit
from edacore_shared.local_search.slices import Call, Pace, improve_in_slices

# A kernel sets a row aside after about this many look-ups, so that limits and Ctrl-C are noticed.
SLICE = 20_000_000
_GROUP_NS = 1e8
# Sums of whole numbers are exact below the first. Others may be off by the second, as a part.
_EXACT_SUM, _ROUNDING = 2.0**50, 1e-13


class DataSearch(LocalSearch):
    """A search that prices its moves from a fact of the problem, not by the objective."""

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
    def prepare(self, group: Genomes, templates: Genomes | None, context: Context) -> Call:
        """The kernel that improves the group, which it gets as `Rows`.

        `templates` are the members of the population in the same rows, if there are as many.
        """

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        deme, row_ns, count = context.deme, self.row_ns(context), len(genomes)
        members = deme.population.genomes if deme and len(deme.population) == count else None

        def prepare(rows: slice) -> Call:
            return self.prepare(genomes[rows], None if members is None else members[rows], context)

        pace = Pace(max(1, int(_GROUP_NS / row_ns)), row_ns)
        return improve_in_slices(genomes, prepare, pace, context)


def tolerance(largest_sum: float, *terms: Array) -> float:
    """The gain below which rounding may be the cause: none, for sums of whole numbers."""
    exact = largest_sum < _EXACT_SUM and all((each == np.rint(each)).all() for each in terms)
    return 0.0 if exact else _ROUNDING * float(largest_sum)

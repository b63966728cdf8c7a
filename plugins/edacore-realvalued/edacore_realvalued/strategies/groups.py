"""A global search within each small group of variables that interact only with one another."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Context, Genomes, Steps
from edacore_realvalued.layout import layout_of
from edacore_realvalued.local_search.turn import Turn
from edacore_realvalued.strategies.basins import BasinSearch

_LARGEST_GROUP = 5
# A group's evaluations, over the square of its size.
_EFFORT = 75
# Changes add up if they do so within this part of the costs.
_ROUNDING = 1e-11


@dataclass(kw_only=True)
class GroupSearch(Turn):
    """Finds groups by differential grouping, and gives each a population of difference kernels.

    It ends at the first large group, so that it costs little where the objective is not a sum.
    """

    columns: Array
    inner: BasinSearch | None = None

    def step(self, rival: float, context: Context) -> Steps[None]:
        if (inner := self.inner) is not None:
            yield from inner.step(self.cost, context)
            if inner.finished:
                self.note(inner.best)
                self.evaluations, self.inner = self.evaluations + inner.evaluations - 1, None
        elif len(self.columns) and context.is_feasible(self.best.costs)[0]:
            group = yield from self._next_group(context)
            if len(group) > min(_LARGEST_GROUP, len(layout_of(context).free) // 2):
                self.finished = True
            elif len(group) > 1:
                self.inner = BasinSearch.within(
                    self.best, group, _EFFORT * len(group) ** 2, context
                )
        else:
            self.finished = True

    def _next_group(self, context: Context) -> Steps[Array]:
        """Take the first column and all that it is linked with, or enough to be too many."""
        context.phase("local_search")
        origin, cost, other = self.genome, self.cost, context.space.random(1, context.rng)[0]

        def costs_with(*changes: Array) -> Steps[Array]:
            genomes: Genomes = origin[None].repeat(len(changes), axis=0)
            for genome, columns in zip(genomes, changes, strict=True):
                genome[columns] = other[columns]
            return (yield from self.evaluate(genomes, context)).costs

        def linked(group: Array, columns: Array, alone: float) -> Steps[list[int]]:
            """Those of `columns` that interact with the group, found by halving."""
            theirs, both = (yield from costs_with(columns, np.append(group, columns))).tolist()
            largest = max(map(abs, (cost, alone, theirs, both)))
            if abs(both - theirs - alone + cost) <= _ROUNDING * largest < np.inf:
                return []
            found: list[int] = columns.tolist() if len(columns) == 1 else []
            for half in np.array_split(columns, 2) if len(columns) > 1 else []:
                if len(found) < _LARGEST_GROUP:
                    found += yield from linked(group, half, alone)
            return found

        group, self.columns = self.columns[:1], self.columns[1:]
        while len(self.columns) and len(group) <= _LARGEST_GROUP:
            (alone,) = (yield from costs_with(group)).tolist()
            if not (found := (yield from linked(group, self.columns, alone))):
                break
            group, self.columns = (
                np.append(group, found),
                self.columns[~np.isin(self.columns, found)],
            )
        return group

"""Drives a compiled local search, so that it heeds the budget, the clock and Ctrl-C."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from edacore import Context, Genomes, Population, Steps
from edacore.kernels import parallel_for

# A kernel, and the arguments that follow `start, stop, group, running, work`.
Call = tuple[Callable[..., None], tuple[Any, ...]]


class Pace(NamedTuple):
    """The rows of a group, the time of one item, and the rows that make an item."""

    rows: int
    item_ns: float
    item_rows: int = 1


def improve_in_slices(
    genomes: Genomes, prepare: Callable[[slice], Call], pace: Pace, context: Context
) -> Steps[Population]:
    """Improve groups of rows in place, and evaluate each group after each slice of work.

    `prepare` gives the call for the group in these rows. Its kernel takes the items from `start`
    to `stop`, adds to a row's `work`, in evaluations, and clears `running` when the row is done.
    """
    costs = np.empty(len(genomes))
    for first in range(0, len(genomes), pace.rows):
        rows = slice(first, first + pace.rows)
        group, (kernel, arguments) = genomes[rows], prepare(rows)
        running, items = np.ones(len(group), bool), -(-len(group) // pace.item_rows)
        while running.any():
            work = np.zeros(len(group))
            parallel_for(kernel, items, group, running, work, *arguments, item_ns=pace.item_ns)
            costs[rows] = (yield from context.evaluate(group, work)).costs
    return Population(genomes, costs)

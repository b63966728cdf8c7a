"""Drives a compiled local search, so that it heeds the budget, the clock and Ctrl-C."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from edacore import Array, Context, Genomes, Population, Steps
from edacore.kernels import parallel_for

# A kernel, and the arguments that follow `start, stop, rows`.
Call: TypeAlias = tuple[Callable[..., None], tuple[Any, ...]]


class Rows(NamedTuple):
    """A kernel adds to a row's `work`, in evaluations, and clears `running` when it is done."""

    genomes: Genomes
    running: Array
    work: Array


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
    to `stop`.
    """
    costs = np.empty(len(genomes))
    for first in range(0, len(genomes), pace.rows):
        rows = slice(first, first + pace.rows)
        group, (kernel, arguments) = genomes[rows], prepare(rows)
        state = Rows(group, np.ones(len(group), bool), np.zeros(len(group)))
        items = -(-len(group) // pace.item_rows)
        while state.running.any():
            state.work.fill(0)
            parallel_for(kernel, items, state, *arguments, item_ns=pace.item_ns)
            costs[rows] = (yield from context.evaluate(group, state.work)).costs
    return Population(genomes, costs)

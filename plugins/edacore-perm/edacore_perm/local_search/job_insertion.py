"""Insertion for the flow shop, with all positions of a job priced in one pass."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Genomes
from edacore.kernels import Word, below, inline, jit, random_bits, random_key
from edacore_perm.local_search.sliced import SLICE, SlicedSearch, tolerance
from edacore_shared.facts import ProcessingTimes
from edacore_shared.kernels.moves import insert
from edacore_shared.local_search.slices import Call, Rows

# The entries of a row's progress: jobs tried in all, and since the last gain.
_TRIED, _IN_VAIN = range(2)


class Shop(NamedTuple):
    """The times, with a row for each job, and the gain that rounding might explain."""

    times: Array
    tolerance: float


def shop_of(context: Context) -> Shop:
    """The problem's `ProcessingTimes` as kernels take them."""
    times = np.ascontiguousarray(context.problem.fact(ProcessingTimes).times, np.float64)
    return context.derived("shop", lambda: Shop(times, tolerance(times.sum(), times)))


class JobInsertion(SlicedSearch):
    """Moves each job in turn to a best position, until a whole round gains nothing."""

    needs = (ProcessingTimes,)

    def row_ns(self, context: Context) -> float:
        times, _ = shop_of(context)
        return 1000 + 20 * len(times) * times.size

    def prepare(self, group: Genomes, templates: Genomes | None, context: Context) -> Call:
        turns = context.space.random(len(group), context.rng)
        progress = np.zeros((len(group), 2), int)
        return _reinsert, (shop_of(context), turns, progress, random_key(context.rng))


@jit
def _reinsert(
    start: int, stop: int, rows: Rows, shop: Shop, turns: Array, progress: Array, key: Word
) -> None:
    """Taillard's accelerated insertion, for a slice. `turns` orders each row's jobs."""
    (orders, running, work), (times, slack), (jobs, machines) = rows, shop, shop.times.shape
    heads, tails = np.zeros((jobs, machines)), np.zeros((jobs, machines))
    for row in range(start, stop):
        order, counts = orders[row], progress[row]
        while counts[_IN_VAIN] < jobs and work[row] * times.size < SLICE:
            job, source = turns[row, counts[_TRIED] % jobs], 0
            while order[source] != job:
                source += 1
            insert(order, source, jobs - 1)
            _schedule_others(times, order, heads, tails)
            draws = random_bits(random_bits(key, row), counts[_TRIED])
            target, gain = _best_position(times[job], heads, tails, source, draws)
            insert(order, jobs - 1, target)
            counts[_TRIED] += 1
            counts[_IN_VAIN] = 0 if gain > slack else counts[_IN_VAIN] + 1
            work[row] += 3
        running[row] = counts[_IN_VAIN] < jobs


@inline
def _schedule_others(times: Array, order: Array, heads: Array, tails: Array) -> None:
    """For each gap among all jobs but the last: the time before it and after it, by machine."""
    gaps, machines = times.shape
    for gap in range(1, gaps):
        here, there = np.uint64(gap), np.uint64(gaps - 1 - gap)
        early, late, end, rest = np.uint64(order[gap - 1]), np.uint64(order[there]), 0.0, 0.0
        for machine in range(machines):
            mirror = np.uint64(machines - 1 - machine)
            end = max(end, heads[np.uint64(gap - 1), machine]) + times[early, machine]
            rest = max(rest, tails[np.uint64(gaps - gap), mirror]) + times[late, mirror]
            heads[here, machine], tails[there, mirror] = end, rest


@inline
def _makespan(times: Array, heads: Array, tails: Array) -> float:
    """With a job of these times in the gap that has these heads and tails."""
    end = makespan = 0.0
    for machine in range(len(times)):
        end = max(end, heads[machine]) + times[machine]
        makespan = max(makespan, end + tails[machine])
    return makespan


@inline
def _best_position(
    times: Array, heads: Array, tails: Array, source: int, key: Word
) -> tuple[int, float]:
    """One of the best gaps at random, so that the search drifts over plateaus, and its gain."""
    target, ties, least, present = source, 0, np.inf, 0.0
    for gap in range(len(heads)):
        makespan = _makespan(times, heads[gap], tails[gap])
        present = makespan if gap == source else present
        if makespan <= least:
            ties = ties + 1 if makespan == least else 1
            target, least = gap if below(key, gap, ties) == 0 else target, makespan
    return target, present - least

"""Beam search for the flow shop, which builds a schedule from both of its ends."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, Population, Problem, State, Steps
from edacore.kernels import inline, jit, parallel_for
from edacore_perm.local_search.job_insertion import shop_of
from edacore_perm.local_search.sliced import DataSearch
from edacore_shared.facts import ProcessingTimes

# Width times jobs times machines, which bounds a level's time and memory.
_LARGEST_LEVEL = 2**25
_WIDEST = 2**17
# A partial schedule's rows by machine: the time taken at the front and at the back, the idle part
# of each, and the work that is left. The back's are those of a schedule that runs backwards.
_SPAN, _IDLE, _LEFT, _ROWS = 0, 2, 4, 5


class Beam(NamedTuple):
    """Partial schedules. The free jobs lie between those at the front and those at the back."""

    orders: Array
    at_front: Array
    machines: Array


@dataclass
class Widening(State):
    """The next search's width, the width earned so far, and the makespan to beat."""

    width: int = 1
    credit: float = 0
    bound: float = np.inf
    finished: bool = False


class JobBeam(DataSearch):
    """Now and then replaces the worst offspring by a new best from a widening beam search."""

    needs = (ProcessingTimes,)

    pace: float = Field(
        16, gt=0, le=1e6, description="The width that each offspring earns for the next search."
    )

    def memory(self, problem: Problem, population: int) -> float:
        jobs, machines = problem.fact(ProcessingTimes).times.shape
        return float(_widest(jobs * machines) * (40 * jobs + 80 * machines))

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        if costs is None:
            costs = (yield from context.evaluate(genomes)).costs
        state = context.saved.setdefault("job-beam", Widening())
        times = shop_of(context).times
        # Not from the costs, which may be estimates, noisy or penalised.
        state.bound = min(state.bound, _makespan(times, genomes[costs.argmin()]))
        state.credit += self.pace * len(genomes)
        if not state.finished and state.credit >= state.width:
            found, exhaustive = search(state.width, state.bound, context)
            state.credit, state.width = state.credit - state.width, 2 * state.width
            state.finished = exhaustive or state.width > _widest(times.size)
            if len(found):
                worst, state.bound = costs.argmax(), _makespan(times, found[0])
                costs[worst] = (yield from context.evaluate(found)).costs[0]
                genomes[worst] = found[0]
        return Population(genomes, costs)


def _widest(cells: int) -> int:
    return max(1, min(_WIDEST, _LARGEST_LEVEL // cells))


def search(width: int, bound: float, context: Context) -> tuple[Genomes, bool]:
    """One schedule shorter than `bound` or none, and whether no shorter one can exist."""
    times, slack = shop_of(context)
    (jobs, machines), exhaustive = times.shape, True
    order = np.arange(jobs, dtype=np.int32)
    beam = Beam(order[None], np.zeros(1, int), np.zeros((1, _ROWS, machines)))
    beam.machines[0, _LEFT] = times.sum(axis=0)
    for free in range(jobs, 0, -1):
        count = len(beam.orders)
        context.charge(3 * count * free / jobs)
        guides, sides = np.empty((count, free)), np.empty(count, int)
        given = times, beam, bound - slack, guides, sides
        parallel_for(_branch, count, *given, item_ns=4 * free * machines)
        kept = np.flatnonzero(guides < np.inf)
        if len(kept) > (room := width if free > 1 else 1):
            values, exhaustive = guides.ravel()[kept], exhaustive and free == 1
            limit = np.partition(values, room - 1)[room - 1]
            kept = np.concatenate([kept[values < limit], kept[values == limit]])[:room]
        parents = kept // free
        beam = Beam(*(each.take(parents, axis=0) for each in beam))
        _extend(times, beam, sides[parents], kept % free, free)
        if not len(kept):
            break
    return beam.orders, exhaustive


@jit
def _makespan(times: Array, order: Array) -> float:
    state = np.zeros((_ROWS, times.shape[1]))
    for job in order:
        _append(times[job], state, 0, state)
    return float(state[_SPAN, -1])


@jit
def _branch(
    start: int, stop: int, times: Array, beam: Beam, bound: float, guides: Array, sides: Array
) -> None:
    """Rate the children of each node, at the end where the bound leaves fewer of them."""
    free = guides.shape[1]
    bounds, child = np.empty((2, free)), np.empty((_ROWS, times.shape[1]))
    # The lower bound counts for more as the schedule grows, and idle time for less.
    weight = 1 - (free - 1) / len(times)
    for node in range(start, stop):
        state, jobs = beam.machines[node], beam.orders[node, beam.at_front[node] :]
        surplus, lead = 0, 0.0
        for k in range(free):
            front, back = _lower_bounds(times[jobs[k]], state)
            bounds[0, k], bounds[1, k] = front, back
            surplus += (front < bound) - (back < bound)
            lead += (front if front < bound else 0) - (back if back < bound else 0)
        side = sides[node] = 1 if surplus > 0 or (surplus == 0 and lead < 0) else 0
        for k in range(free):
            guides[node, k] = np.inf
            if bounds[side, k] < bound:
                _append(times[jobs[k]], state, side, child)
                idleness = _idleness(child, side) + _idleness(state, 1 - side)
                guides[node, k] = bounds[side, k] * (weight + (1 - weight) * idleness)


@inline
def _lower_bounds(times: Array, state: Array) -> tuple[float, float]:
    """With the job at the front, and at the back: no machine can finish before all its work."""
    front = back = front_bound = back_bound = 0.0
    for i in range(len(times)):
        j = np.uint64(len(times) - 1 - i)
        front, back = max(front, state[_SPAN, i]), max(back, state[_SPAN + 1, j])
        front_bound = max(front_bound, front + state[_LEFT, i] + state[_SPAN + 1, i])
        back_bound = max(back_bound, back + state[_LEFT, j] + state[_SPAN, j])
        front, back = front + times[i], back + times[j]
    return front_bound, back_bound


@inline
def _append(times: Array, state: Array, side: int, child: Array) -> None:
    """Write to `child` the state with one more job at the front (side 0) or the back."""
    end, span, idle = 0.0, np.uint64(_SPAN + side), np.uint64(_IDLE + side)
    for step in range(len(times)):
        i = np.uint64(len(times) - 1 - step if side else step)
        begin = max(end, state[span, i])
        child[idle, i] = state[idle, i] + begin - state[span, i]
        child[span, i] = end = begin + times[i]
        child[_LEFT, i] = state[_LEFT, i] - times[i]


@inline
def _idleness(state: Array, side: int) -> float:
    """The sum over the machines of the idle part of the time taken at this side."""
    total = 0.0
    for i in range(state.shape[1]):
        total += state[np.uint64(_IDLE + side), i] / (state[np.uint64(_SPAN + side), i] + 1e-300)
    return total


@jit(_nrt=False)
def _extend(times: Array, beam: Beam, sides: Array, choices: Array, free: int) -> None:
    """Add to each node the free job of its choice, at its side."""
    for node in range(len(sides)):
        order, first = beam.orders[node], beam.at_front[node]
        source, target = first + choices[node], first + (free - 1) * sides[node]
        order[source], order[target] = order[target], order[source]
        _append(times[order[target]], beam.machines[node], sides[node], beam.machines[node])
        beam.at_front[node] += 1 - sides[node]

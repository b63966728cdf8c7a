"""What a search knows of a travelling salesman problem: costs, and each city's near neighbours."""

import math
from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Problem
from edacore.kernels import inline, jit, parallel_for
from edacore_perm.local_search.sliced import tolerance
from edacore_shared.kernels.moves import wrapped
from edacore_shared.kernels.travel import TravelRule, travel_cost

_QUADRANTS = 4


class Roads(NamedTuple):
    table: Array
    rule: int
    # For each city, cheapest first. Unused places at a row's end cost infinity.
    neighbours: Array
    costs: Array
    tolerance: float


def is_symmetric(problem: Problem) -> bool:
    table, rule = problem.data["travel-costs"], int(problem.data["travel-rule"])
    return rule != TravelRule.MATRIX or np.array_equal(table, table.T)


def roads_of(context: Context, nearest: int) -> Roads:
    return context.derived(f"roads-{nearest}", lambda: find_roads(context.problem, nearest))


def find_roads(problem: Problem, nearest: int) -> Roads:
    """The `nearest` neighbours and, from coordinates, the nearest in each quadrant too.

    The latter connect clusters. Both are sought in a strip around the city, which holds all
    cities of a small instance and some 8 sqrt(n) of a large one.
    """
    table = np.ascontiguousarray(problem.data["travel-costs"], np.float64)
    rule, size = int(problem.data["travel-rule"]), len(table)
    if rule == TravelRule.MATRIX:
        sweep, strip, quadrants = np.arange(size), size, 0
        slack = tolerance(8 * np.abs(table).max(), table)
    else:
        spans = np.ptp(table, axis=0)
        sweep = np.argsort(table[:, spans.argmax()], kind="stable")
        strip, quadrants = min(size, 1000 + 8 * math.isqrt(size)), _QUADRANTS
        slack = 1e-8 + 1e-12 * spans.sum() if spans.sum() > 0.01 else 1e-10 * spans.sum()
    neighbours = np.zeros((size, nearest + quadrants), np.int32)
    costs = np.full(neighbours.shape, np.inf)
    found = Roads(table, rule, neighbours, costs, float(slack))
    parallel_for(_scan_strips, size, found, sweep, strip, nearest, item_ns=4 * strip)
    for column in range(nearest, nearest + quadrants):
        costs[(neighbours[:, :nearest] == neighbours[:, [column]]).any(axis=1), column] = np.inf
    ranking = np.argsort(costs, axis=1, kind="stable")
    neighbours, costs = (np.take_along_axis(each, ranking, 1) for each in (neighbours, costs))
    return found._replace(neighbours=neighbours, costs=costs)


@jit(_nrt=False)
def _scan_strips(start: int, stop: int, roads: Roads, sweep: Array, strip: int, kept: int) -> None:
    table, neighbours, costs = roads.table, roads.neighbours, roads.costs
    for rank in range(start, stop):
        city = sweep[rank]
        for step in range(1, strip):
            # Outwards on both sides by turns, which finds the nearest early.
            offset = (step + 1) // 2 if step % 2 else -(step // 2)
            other = sweep[wrapped(rank + offset, len(sweep))]
            cost = travel_cost(table, roads.rule, city, other)
            if cost < costs[city, kept - 1]:
                _enlist(neighbours[city], costs[city], kept - 1, other, cost)
            if costs.shape[1] > kept:
                east, north = table[other, 0] > table[city, 0], table[other, 1] > table[city, 1]
                slot = kept + 2 * east + north
                if cost < costs[city, slot]:
                    neighbours[city, slot], costs[city, slot] = other, cost


@inline
def _enlist(neighbours: Array, costs: Array, slot: int, city: int, cost: float) -> None:
    while slot > 0 and costs[slot - 1] > cost:
        neighbours[slot], costs[slot] = neighbours[slot - 1], costs[slot - 1]
        slot -= 1
    neighbours[slot], costs[slot] = city, cost

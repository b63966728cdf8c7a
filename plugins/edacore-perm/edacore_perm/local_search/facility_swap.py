"""Swaps for the quadratic assignment problem, each priced in constant time."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Genomes, Problem
from edacore.kernels import Word, inline, jit, random_bits, random_key, uniform
from edacore_perm.local_search.sliced import SLICE, SlicedSearch, tolerance
from edacore_shared.facts import FacilityFlows
from edacore_shared.kernels.moves import copy, signed
from edacore_shared.local_search.slices import Call, Rows

# The entries of a row's progress. Costs count from that of its first assignment.
_STEP, _COST, _BEST = range(3)


class Layout(NamedTuple):
    """A problem's `FacilityFlows`, in the forms that pricing a swap takes."""

    flows: Array
    distances: Array
    distances_back: Array  # transposed
    # M[i, i] + M[j, j] - M[i, j] - M[j, i]: their product is what a swap does within its pair.
    flow_pairs: Array
    distance_pairs: Array
    tolerance: float


class Walks(NamedTuple):
    """For each row: the assignment at which its walk is, and by facility and site..."""

    sites: Array
    prices: Array  # ...the cost of the flows with all facilities where they now are
    banned: Array  # ...the step until which a return is tabu
    progress: Array


class FacilitySwap(SlicedSearch):
    """Makes the best swap of two facilities' sites until none gains, or for longer with a tabu."""

    needs = (FacilityFlows,)

    tabu_steps: float = Field(
        0, ge=0, le=1e4, description="Steps for each facility in which the walk may also go uphill."
    )

    def memory(self, problem: Problem, population: int) -> float:
        return 56 * problem.space.width**2

    def row_ns(self, context: Context) -> float:
        return 1000 + 2 * (2 + self.tabu_steps) * context.space.width**3

    def prepare(self, group: Genomes, templates: Genomes | None, context: Context) -> Call:
        layout = context.derived("layout", lambda: _layout(context.problem.fact(FacilityFlows)))
        rows, size = group.shape
        progress, shape = np.zeros((rows, 3)), (rows, size, size)
        progress[:, _STEP] = -size  # the first steps fill the prices
        walks = Walks(group.copy(), np.zeros(shape), np.zeros(shape, np.int32), progress)
        return _walk, (layout, walks, round(self.tabu_steps * size), random_key(context.rng))


def _layout(fact: FacilityFlows) -> Layout:
    flows, distances = (np.ascontiguousarray(m, float) for m in (fact.flows, fact.distances))
    first, second = (np.add.outer(m.diagonal(), m.diagonal()) - m - m.T for m in (flows, distances))
    slack = tolerance(8 * np.abs(flows).sum() * np.abs(distances).max(), flows, distances)
    return Layout(flows, distances, distances.T.copy(), first, second, slack)


@jit
def _walk(
    start: int, stop: int, rows: Rows, layout: Layout, walks: Walks, tabu_steps: int, key: Word
) -> None:
    """Take a slice of tabu steps in each row. `rows` keeps the best that its walk has met."""
    (best, running, work), size = rows, len(layout.flows)
    scratch = np.empty((3, size))
    for row in range(start, stop):
        sites, prices, banned = walks.sites[row], walks.prices[row], walks.banned[row]
        progress, row_key = walks.progress[row], random_bits(key, row)
        walk = Walks(sites, prices, banned, progress)
        while running[row] and work[row] * size * size < 4 * SLICE:
            step = signed(progress[_STEP])
            progress[_STEP] += 1
            work[row] += 2 if step < 0 else 3
            if step < 0:
                _price(layout, sites, prices[step + size], step + size)
                continue
            record = progress[_BEST] - progress[_COST] - layout.tolerance
            i, j, change = _best_swap(layout, walk, step, record, scratch[2])
            running[row] = change < record or step < tabu_steps
            if running[row] and i != j:
                banned[i, sites[i]] = step + 2 + size * uniform(row_key, 2 * step)
                banned[j, sites[j]] = step + 2 + size * uniform(row_key, 2 * step + 1)
                _swap(layout, walk, i, j, scratch[0], scratch[1])
                progress[_COST] += change
                if change < record:
                    progress[_BEST] = progress[_COST]
                    copy(sites, best[row])


@inline
def _add(prices: Array, outflow: float, outward: Array, inflow: float, inward: Array) -> None:
    if outflow or inflow:
        for site in range(len(prices)):
            prices[site] += outflow * outward[site] + inflow * inward[site]


@inline
def _price(layout: Layout, sites: Array, prices: Array, i: int) -> None:
    """Fill in what facility `i` would cost at each site."""
    for k in range(len(sites)):
        outward, inward = layout.distances_back[sites[k]], layout.distances[sites[k]]
        _add(prices, layout.flows[i, k], outward, layout.flows[k, i], inward)


@jit(_nrt=False)
def _best_swap(
    layout: Layout, walk: Walks, step: int, record: float, own: Array
) -> tuple[int, int, float]:
    """Two facilities, and the change of cost from swapping them.

    A swap is tabu if both would return, unless its change is below `record`.
    """
    sites, prices, banned, _ = walk
    for i in range(len(sites)):
        own[i] = prices[i, sites[i]]
    first, second, least = 0, 0, np.inf
    for i in range(len(sites)):
        here = np.uint64(sites[i])
        for j in range(i):
            there = np.uint64(sites[j])
            change = prices[i, there] + prices[j, here] - own[i] - own[j]
            change += layout.flow_pairs[i, j] * layout.distance_pairs[here, there]
            if change < least and (
                change < record or min(banned[i, there], banned[j, here]) <= step
            ):
                first, second, least = i, j, change
    return first, second, least


@jit(_nrt=False)
def _swap(layout: Layout, walk: Walks, i: int, j: int, outward: Array, inward: Array) -> None:
    """Swap two facilities, and update all prices. `outward` and `inward` are scratch."""
    flows, sites, prices = layout.flows, walk.sites, walk.prices
    here, there = np.uint64(sites[i]), np.uint64(sites[j])
    for site in range(len(sites)):
        outward[site] = layout.distances_back[there, site] - layout.distances_back[here, site]
        inward[site] = layout.distances[there, site] - layout.distances[here, site]
    for k in range(len(sites)):
        _add(prices[k], flows[k, i] - flows[k, j], outward, flows[i, k] - flows[j, k], inward)
    sites[i], sites[j] = sites[j], sites[i]

"""Annealing over the feasible packings of a knapsack with any number of capacities."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes, Problem
from edacore.kernels import Word, below, inline, jit, uniform
from edacore_bn.kernels.sweep import copy_row
from edacore_bn.local_search.walk import Walk
from edacore_shared.facts import KnapsackItems

_PRICING_ROUNDS = 100
_MOST_FLIPS = 8
# The first and last temperature, in mean profits. The last is also below the least profit.
_HOT, _COLD = 0.1, 0.002


class _Items(NamedTuple):
    """By falling profit for the price of their weights. A greedy packing ends near `border`."""

    order: Array
    profits: Array
    weights: Array
    capacities: Array
    border: int
    hot: float
    cold: float


class ItemSwaps(Walk[_Items]):
    """Anneals a packing by exchanges that stay feasible, mostly among the marginal items."""

    spaces = ("binary",)
    needs = (KnapsackItems,)

    def prepare(self, problem: Problem) -> tuple[_Items, int]:
        items = problem.fact(KnapsackItems)
        given = items.profits, items.weights, items.capacities
        profits, weights, capacities = (each.astype(float) for each in given)
        # An item that can never fit must not round the others' weights and profits away.
        profits *= (weights <= capacities[:, None]).all(axis=0)
        weights = np.minimum(weights, 2 * capacities[:, None] + 1)
        order, border = _rank(profits, weights / np.maximum(capacities, 1e-300)[:, None])
        by_item, typical = np.ascontiguousarray(weights.T[order]), np.abs(profits).mean() or 1.0
        heats = _HOT * typical, profits.min(initial=2 * _COLD * typical, where=profits > 0) / 2
        return _Items(order, profits[order], by_item, capacities, border, *heats), weights.size

    def walk(self, genomes: Genomes, prepared: _Items, allowance: int, key: Word) -> int:
        best = genomes[0, prepared.order]
        room = prepared.capacities - (prepared.weights * best[:, None]).sum(axis=0)
        each = 4 * len(room)
        steps = max(1, allowance // each)
        _anneal(best, best.copy(), room, prepared, steps, key, np.empty(_MOST_FLIPS, np.int64))
        genomes[0, prepared.order] = best
        return steps * each


def _rank(profits: Array, shares: Array) -> tuple[Array, int]:
    """Price the capacities by multiplicative updates, so that a greedy packing fills them alike."""
    prices = np.ones(len(shares))
    for turn in range(_PRICING_ROUNDS if len(shares) > 1 else 1):
        bulk = (prices[:, None] / prices.sum() * shares).sum(axis=0)
        order = np.argsort(-profits / np.maximum(bulk, 1e-100), kind="stable")
        border = int(np.searchsorted(bulk[order].cumsum(), 1))
        used = shares[:, order[: border + 1]].sum(axis=1)
        prices *= np.exp(np.minimum(used - 1, 1) * 20 / (turn + 10))
    return order, min(border, len(order) - 1)


@jit(_nrt=False)
def _anneal(
    best: Array, x: Array, room: Array, items: _Items, steps: int, key: Word, flipped: Array
) -> None:
    """Anneal the packing `x`, whose spare capacities are `room`, and keep the best in `best`."""
    heat, cooling = items.hot, (items.cold / items.hot) ** (1 / steps)
    profit, record = 0.0, 0.0
    for step in range(steps):
        counter, count, gain, fits = step * 4 * _MOST_FLIPS, 0, 0.0, True
        bar, heat = heat * np.log(1 - uniform(key, counter)), heat * cooling
        # After the first flip, drop items while too heavy and add them while too poor.
        for attempt in range(_MOST_FLIPS):
            item = _draw(items, key, counter + 1 + 2 * attempt)
            if count == 0 or (x[item] != fits and item != flipped[0]):
                change, fits = _flip(x, room, items, item)
                flipped[count], count, gain = item, count + 1, gain + change
                if fits and gain >= bar:
                    break
        if not (fits and gain >= bar):
            for item in flipped[:count]:
                _flip(x, room, items, item)
            continue
        profit += gain
        if profit > record:
            record = profit
            copy_row(x, best)


@inline
def _draw(items: _Items, key: Word, counter: int) -> Word:
    """An item within a distance of the border that is log-uniform itself."""
    size = len(items.order)
    distance = size >> below(key, counter, int(np.log2(size + 3.0)) - 1)
    first, last = max(0, items.border - distance), min(size, items.border + distance + 1)
    return first + below(key, counter + 1, last - first)


@inline
def _flip(x: Array, room: Array, items: _Items, item: Word) -> tuple[Word, bool]:
    """Returns the profit gained, and whether the packing now fits."""
    x[item] ^= 1
    sign, fits = 2.0 * x[item] - 1, True
    for capacity in range(len(room)):
        room[capacity] -= sign * items.weights[item, capacity]
        fits &= room[capacity] >= 0
    return sign * items.profits[item], fits

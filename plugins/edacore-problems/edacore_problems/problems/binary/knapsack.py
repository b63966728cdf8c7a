"""The 0/1 knapsack problem, with one capacity or several."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field

from edacore import Array, Binary, Genomes, InputFile, Problem, ProblemSpec, Structure
from edacore.kernels import inline, jit, parallel_for
from edacore_problems.problems.structures import bit_structure, joined, weighted_structure
from edacore_problems.readers.knapsacks import Items, holds_items, read_items
from edacore_shared.facts import KnapsackItems

# A capacity is a term over all items, with a table entry for every load.
_MOST_ITEMS_IN_A_TERM = 1000
_MOST_TABLE_ENTRIES = 2**22
# Sums of decimals are rounded: weights of 0.1 and 0.2 have to fit a capacity of 0.3.
_ROUNDING = 1e-12


class Knapsack(ProblemSpec):
    """Maximise the profit of items whose weights stay within every capacity."""

    file: InputFile = Field(description="In a format of Pisinger, Jooken or the OR-Library.")
    instance: int = Field(0, ge=0, description="Which one, from 0, if the file has several.")

    @classmethod
    def recognises(cls, file: Path) -> bool:
        return holds_items(file)

    def build(self) -> Problem:
        return knapsack_problem(read_items(self.file, self.instance))


def knapsack_problem(items: Items) -> Problem:
    """The problem of packing these items, with a greedy repair."""
    profits, weights, capacities = items
    size, by_item = len(profits), weights.T.copy()
    is_whole = bool((weights == weights.round()).all())
    slack = 0 if is_whole else _ROUNDING * capacities
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        bulk = np.where(by_item > 0, by_item / capacities, 0).sum(axis=1)
        best_first = np.argsort(-profits / bulk, kind="stable")
    profit = weighted_structure(size, np.arange(size)[:, None], profits, [0, 1])

    def repair(genomes: Genomes, _: np.random.Generator) -> None:
        arguments = genomes, by_item, capacities + slack, best_first
        parallel_for(_drop_and_add, len(genomes), *arguments, item_ns=3 * weights.size)

    def evaluate(genomes: Genomes) -> tuple[Array, Array]:
        excess = np.empty(len(genomes))
        arguments = genomes, by_item, capacities + 2 * slack, excess
        parallel_for(_overloads, len(genomes), *arguments, item_ns=weights.size)
        return profit.evaluate(genomes), excess

    fits_tables = size <= _MOST_ITEMS_IN_A_TERM and weights.sum() <= _MOST_TABLE_ENTRIES
    return Problem(
        Binary(size),
        "maximize",
        evaluate,
        repair=repair,
        structure=joined(profit, *_penalties(items)) if is_whole and fits_tables else None,
        facts=(KnapsackItems(profits, weights, capacities),),
    )


def _penalties(items: Items) -> Iterator[Structure]:
    """With the weights as strides, a table's index is the load. Dropping an item always pays."""
    size, price = len(items.profits), items.profits.max() + 1
    for weights, capacity in zip(items.weights, items.capacities, strict=True):
        excess = np.maximum(np.arange(weights.sum() + 1) - np.floor(capacity), 0)
        if excess.any():
            scope = np.flatnonzero(weights)
            yield bit_structure(size, scope[None], weights[scope], 0, -price * excess)


@jit
def _overloads(
    start: int, stop: int, genomes: Genomes, by_item: Array, limits: Array, excess: Array
) -> None:
    """Fill `excess` with each row's load above the limits, summed over the resources."""
    loads = np.empty(len(limits))
    for row in range(start, stop):
        _weigh(genomes, row, by_item, loads)
        excess[row] = 0.0
        for i in range(len(limits)):
            excess[row] += max(0.0, loads[i] - limits[i])


@jit
def _drop_and_add(
    start: int, stop: int, genomes: Genomes, by_item: Array, limits: Array, best_first: Array
) -> None:
    """Drop the items with the least profit for their bulk until all fits; then add the best."""
    loads = np.empty(len(limits))
    for row in range(start, stop):
        _weigh(genomes, row, by_item, loads)
        for rank in range(len(best_first) - 1, -1, -1):
            item = best_first[rank]
            if _fits(loads, by_item, item, 0, limits):
                break
            _load(loads, by_item, item, -np.float64(genomes[row, item]))
            genomes[row, item] = 0
        for item in best_first:
            if not genomes[row, item] and _fits(loads, by_item, item, 1, limits):
                _load(loads, by_item, item, 1.0)
                genomes[row, item] = 1


@inline
def _weigh(genomes: Genomes, row: int, by_item: Array, loads: Array) -> None:
    """Fill `loads` with a row's use of each resource."""
    for i in range(len(loads)):
        total = 0.0
        for item in range(len(by_item)):
            total += genomes[row, item] * by_item[item, i]
        loads[i] = total


@inline
def _load(loads: Array, by_item: Array, item: int, copies: float) -> None:
    for i in range(len(loads)):
        loads[i] += copies * by_item[item, i]


@inline
def _fits(loads: Array, by_item: Array, item: int, copies: int, limits: Array) -> bool:
    """Whether the loads stay within the limits with that many more copies of the item."""
    fits = True
    for i in range(len(loads)):
        fits &= loads[i] + copies * by_item[item, i] <= limits[i]
    return fits

"""Exact inference in a product of discrete factors, by variable elimination."""

import heapq
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from edacore import Array

# Elimination gives up if its tables would take more cells than this in all.
_MOST_CELLS = 2**23


class Factor(NamedTuple):
    """A table with an axis for each of the variables."""

    variables: list[int]
    table: Array


class Step(NamedTuple):
    """A variable's probabilities, in the last axis, given `others` that are eliminated later."""

    variable: int
    others: list[int]
    table: Array


def eliminate(factors: list[Factor]) -> tuple[list[Step], float] | None:
    """The steps, and the logarithm of the product's sum. None if the tables grow too large."""
    sizes = {v: n for own, table in factors for v, n in zip(own, table.shape, strict=True)}
    if (plan := _plan(factors, sizes)) is None:
        return None
    turn = {variable: index for index, (variable, _) in enumerate(plan)}
    buckets: dict[int, list[Factor]] = defaultdict(list)

    def file(factor: Factor) -> float:
        """Hand it, scaled to a peak of 1, to its first variable. Gives the scale's logarithm."""
        peak = float(factor.table.max())
        if factor.variables:
            scaled = Factor(factor.variables, factor.table / (peak or 1))
            buckets[min(factor.variables, key=turn.__getitem__)].append(scaled)
        return math.log(peak) if peak else -math.inf

    log_sum, steps = sum(map(file, factors), 0.0), []
    for variable, others in plan:
        scope = [*others, variable]
        product = np.ones([sizes[each] for each in scope])
        for factor in buckets.pop(variable):
            product *= _aligned(factor, scope)
            if peak := product.max():  # or many factors together would underflow
                product /= peak
                log_sum += math.log(peak)
        totals = product.sum(axis=-1, keepdims=True)
        steps.append(Step(variable, others, product / np.where(totals, totals, 1)))
        log_sum += file(Factor(others, totals[..., 0]))
    return steps, log_sum


def marginals_of(steps: list[Step]) -> dict[int, Array]:
    """Each variable's probabilities."""
    turn = {step.variable: index for index, step in enumerate(steps)}
    joints: dict[int, Factor] = {}
    for variable, others, table in reversed(steps):
        if others:  # all of them are in the joint table of the first to be eliminated
            scope, joint = joints[min(others, key=turn.__getitem__)]
            kept = [scope.index(each) for each in others]
            table = table * np.einsum(joint, list(range(len(scope))), kept)[..., None]
        joints[variable] = Factor([*others, variable], table)
    return {v: table.reshape(-1, table.shape[-1]).sum(axis=0) for v, (_, table) in joints.items()}


def _plan(factors: list[Factor], sizes: dict[int, int]) -> list[tuple[int, list[int]]] | None:
    """Each variable in turn with its neighbours at that time, the smallest table first."""
    around: dict[int, set[int]] = {variable: set() for variable in sizes}
    for factor in factors:
        for variable in factor.variables:
            around[variable].update(factor.variables)

    def cells(variable: int) -> int:
        return math.prod(sizes[each] for each in around[variable])

    heap, plan, total = sorted((cells(variable), variable) for variable in sizes), [], 0
    while heap:
        size, variable = heapq.heappop(heap)
        if variable not in around or size != cells(variable):
            continue
        if (total := total + size) > _MOST_CELLS:
            return None
        others = around.pop(variable) - {variable}
        for other in others:
            around[other] = (around[other] | others) - {variable}
            heapq.heappush(heap, (cells(other), other))
        plan.append((variable, sorted(others)))
    return plan


def _aligned(factor: Factor, scope: list[int]) -> Array:
    """Its table with an axis for each variable of the scope."""
    places = [scope.index(variable) for variable in factor.variables]
    missing = [axis for axis in range(len(scope)) if axis not in places]
    return np.expand_dims(factor.table.transpose(np.argsort(places)), missing)

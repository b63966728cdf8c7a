"""A penalty in which each constraint has its own scale and weight."""

import sys
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Outputs, Population, Ranking, State
from edacore_shared.kernels.weights import adapt_weights

_KEY = "adaptive-penalty"
# How far one generation moves the logarithms of the scales.
_SMOOTHING = 0.3


@dataclass
class _Penalty(State):
    """By constraint: the log of the values' spread over its own, a weight, and the price."""

    logs: Array
    weights: Array
    prices: Array


class AdaptivePenalty(Ranking):
    """The value plus each violation at its own adaptive price, whatever its units.

    A violation is measured in its constraint's spread over the population, and charged in the
    values' spread, times a weight. Weights rise while the best solution breaks their constraints,
    and fall while it is feasible. So a population lies across the boundary, and can cross gaps.
    """

    factor: float = Field(1.1, gt=1, le=10, description="A weight's change in one generation.")

    def costs(self, outputs: Outputs, context: Context) -> Costs:
        excess, prices = (
            outputs.excess(context.problem.equality_tolerance),
            _penalty(outputs, context).prices,
        )
        with np.errstate(all="ignore"):
            costs = context.problem.sign * outputs.values + (excess * prices).sum(axis=1)
        return np.asarray(np.fmin(costs, sys.float_info.max))

    def review(self, population: Population, context: Context) -> None:
        outputs = population.outputs
        assert outputs is not None
        penalty, best = _penalty(outputs, context), population.costs.argmin(0, keepdims=True)
        logs = _log_ratios(outputs)
        if context.deme is not None and context.deme.age == 1:
            # A new population should not inherit all of a stuck one's weights.
            penalty.logs, penalty.weights = (
                np.where(np.isnan(logs), penalty.logs, logs),
                np.sqrt(penalty.weights),
            )
        penalty.logs += _SMOOTHING * np.where(np.isnan(logs), 0, logs - penalty.logs)
        violated = outputs.take(best).excess(context.problem.equality_tolerance)[0] > 0
        # An equality seldom holds exactly, so it is enough that good solutions lie on both sides.
        good = outputs.equalities[population.costs.argsort()[: max(2, len(outputs) // 2)]]
        violated[outputs.constraints.shape[1] :] &= ~(
            (good > 0).any(axis=0) & (good < 0).any(axis=0)
        )
        adapt_weights(penalty.weights, violated, self.factor)
        penalty.prices = _prices(penalty.logs, penalty.weights)


def _penalty(outputs: Outputs, context: Context) -> _Penalty:
    """The run's penalty for these constraints. The first outputs give its first scales."""
    count = outputs.constraints.shape[1] + outputs.equalities.shape[1]
    if (key := f"{_KEY} {count}") not in context.saved:
        logs, weights = np.nan_to_num(_log_ratios(outputs)), np.ones(count)
        context.saved[key] = _Penalty(logs, weights, _prices(logs, weights))
    penalty: _Penalty = context.saved[key]
    return penalty


def _prices(logs: Array, weights: Array) -> Array:
    return np.asarray(np.exp(np.minimum(logs + np.log(weights), 700)))


def _log_ratios(outputs: Outputs) -> Array:
    """The log of the values' spread over each constraint's; NaN where it cannot be told."""
    table = np.column_stack([outputs.values, outputs.constraints, outputs.equalities])
    table = np.sort(table[np.isfinite(outputs.values)] / 2, axis=0)
    if not len(table):
        return np.full(table.shape[1] - 1, np.nan)
    with np.errstate(all="ignore"):
        # Quartiles are safe from outliers, but are equal for a constraint that few break.
        spreads = table[-1 - len(table) // 4] - table[len(table) // 4]
        spreads = np.where(spreads > 0, spreads, np.fmax.reduce(table) - table[0])
        logs = np.log(spreads[0]) - np.log(spreads[1:])
    return np.where(np.isfinite(logs), logs, np.nan)

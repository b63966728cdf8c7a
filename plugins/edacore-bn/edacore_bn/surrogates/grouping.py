"""Joins variables into groups where true costs show that they interact."""

import math
from typing import NamedTuple

import numpy as np

from edacore import Array, Population
from edacore.kernels import jit, parallel_for
from edacore_bn.alphabets import MOST_TRIED
from edacore_bn.kernels.sets import by_label
from edacore_bn.models.families import Families
from edacore_bn.surrogates.fitness_model import FitnessModel, fit_costs, plain_costs, table_indices

# Once this little of the costs' variance is unexplained, the rest is taken for noise.
EXPLAINED = 0.002
# The solutions beyond the number of parameters that it takes to judge a fit.
_LEAST_FREEDOM = 16
_FEW_GROUPS = 256
_ROWS_PER_CELL = 4


def grouped(labels: Array, alphabet: Array) -> Families:
    """The variables that share each label, as families."""
    return Families(alphabet, [group.tolist() for group in by_label(labels)], False)


def pairs_within(labels: Array) -> Array:
    """Each variable with the first of its group."""
    _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
    return np.column_stack([firsts[groups], np.arange(len(labels))])


def unexplained(model: FitnessModel, known: Population) -> float:
    """The part of the costs' variance that the tables miss. 1 if the solutions cannot tell."""
    costs = plain_costs(known.costs)
    scale = np.abs(costs).max() or 1.0  # so that no square overflows
    freedom = len(costs) - len(model.counts) + len(model.families.scopes) - 1
    if freedom < _LEAST_FREEDOM or not (variance := (costs / scale).var()):
        return 1.0
    return float(
        (((costs - model.estimate(known.genomes)) / scale) ** 2).sum() / freedom / variance
    )


def confirm_groups(
    labels: Array, proposals: Array, alphabet: Array, known: Population
) -> FitnessModel:
    """Merge groups in place, and fit them. `labels` count from 0; `proposals` pair variables.

    When no proposal is left that holds, and the groups are few, all pairs of them are tried.
    """
    costs = plain_costs(known.costs)
    while True:
        model = fit_costs(grouped(labels, alphabet), known, "least-squares")
        for group, scope in enumerate(model.families.scopes):
            labels[scope] = group
        residuals = (costs - model.estimate(known.genomes)) / (np.abs(costs).max() or 1.0)
        if not residuals.var() or unexplained(model, known) <= EXPLAINED:
            return model
        origins = model.structure.origins
        analysis = _Analysis(
            table_indices(model.structure, known.genomes) - origins[:, None],
            np.diff(origins, append=len(model.structure.table)),
            residuals,
            residuals.var(),
        )
        merged = _grow_all(labels, proposals, analysis)
        if not merged and len(origins) <= _FEW_GROUPS:
            pairs = np.transpose(np.triu_indices(len(origins), 1))
            firsts = np.array([scope[0] for scope in model.families.scopes])
            merged = _grow_all(labels, firsts[pairs[_excess(pairs, analysis) > 0]], analysis)
        if not merged:
            return model


class _Analysis(NamedTuple):
    cells: Array  # by group and solution
    sizes: Array
    residuals: Array
    # As at the last fit. Against any less, that fit's errors would pass for interactions.
    variance: float


def _grow_all(labels: Array, proposals: Array, analysis: _Analysis) -> bool:
    merged = False
    while _grow(labels, np.unique(np.sort(labels[proposals]), axis=0), analysis):
        merged = True
    return merged


def _grow(labels: Array, pairs: Array, analysis: _Analysis) -> bool:
    """The pair that explains most starts a group, which then takes in whatever adds to it."""
    cells, sizes, residuals, _ = analysis
    merged = False
    while pair := _best_merge(pairs, analysis):
        kept, ended = pair
        cells[kept] = cells[kept] * sizes[ended] + cells[ended]
        sizes[kept] *= sizes[ended]
        labels[labels == ended], merged = kept, True
        means = np.bincount(cells[kept], residuals) / np.maximum(np.bincount(cells[kept]), 1)
        residuals -= means[cells[kept]]
        others = np.unique(labels)
        pairs = np.column_stack([np.full(len(others), kept), others])
    return merged


def _best_merge(pairs: Array, analysis: _Analysis) -> list[int]:
    excess = _excess(pairs, analysis)
    return pairs[excess.argmax()].tolist() if (excess > 0).any() else []


def _excess(pairs: Array, analysis: _Analysis) -> Array:
    """What each pair of groups explains, beyond a chi-square bound that chance seldom passes."""
    cells, sizes, residuals, variance = analysis
    most_cells = min(MOST_TRIED, len(residuals) // _ROWS_PER_CELL)
    is_open = (pairs[:, 0] != pairs[:, 1]) & (sizes[pairs].prod(axis=1) <= most_cells)
    excess, pairs = np.full(len(pairs), -np.inf), pairs[is_open]
    explained = np.empty(len(pairs))

    def explain(start: int, stop: int) -> None:
        part, tallies = slice(start, stop), np.zeros((MOST_TRIED, 2))
        _explain(pairs[part], cells, sizes, residuals, tallies, explained[part])

    parallel_for(explain, len(pairs), item_ns=2 * len(residuals))
    freedom, surprise = (sizes[pairs] - 1).prod(axis=1), 2 * math.log(len(sizes))
    excess[is_open] = explained / variance - freedom - 2 * np.sqrt(freedom * surprise) - surprise
    return excess


@jit(_nrt=False)
def _explain(
    pairs: Array, cells: Array, sizes: Array, residuals: Array, tallies: Array, explained: Array
) -> None:
    """The sum of squares of the residuals' means in the joint cells of each pair of groups."""
    for pair in range(len(pairs)):
        first, second, width = cells[pairs[pair, 0]], cells[pairs[pair, 1]], sizes[pairs[pair, 1]]
        for row in range(len(residuals)):
            cell = np.uint64(first[row] * width + second[row])
            tallies[cell, 0] += residuals[row]
            tallies[cell, 1] += 1
        explained[pair] = 0
        for joint in range(sizes[pairs[pair, 0]] * width):
            explained[pair] += tallies[joint, 0] ** 2 / max(tallies[joint, 1], 1)
            tallies[joint, 0], tallies[joint, 1] = 0, 0

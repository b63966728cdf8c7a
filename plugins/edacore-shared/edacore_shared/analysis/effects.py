"""Which variables matter, and which interact, by a sparse model of a run's evaluations."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from edacore import Array, Effects, Variables
from edacore_shared.analysis.contrasts import Contrasts, likeliest, nearest_earlier
from edacore_shared.analysis.features import POWER, Features, independent_rows, scaled
from edacore_shared.analysis.stepwise import Fit, Sample, products, regress

_MOST_ROWS, _MOST_FEATURES = 4096, 2400
# Solutions count as one if no real differs by this part of its range, as when a search converges.
_RESOLUTION = 1e-4
_DRAWS = 4096
# A model that leaves less of the variance than this needs no more freedom.
_EXACT = 1e-10
# An interaction is none below this part of the variance, or of what the model cannot explain.
_NEGLIGIBLE, _AMID_ERRORS = 1e-9, 0.01


def effects_of(rows: Array, values: Array, variables: Variables) -> Effects:
    """Sobol's total effects, and Liu and Owen's of pairs, with variables even and independent.

    If no variable shows any effect, all have equal shares.
    """
    rows, values = _distinct(scaled(rows, variables), values, variables)
    size = variables.size
    nothing = Effects(np.full(size, 1 / size), np.empty((0, 2), np.int64), np.empty(0), 0.0)
    if values.min() == values.max():
        return nothing
    values = values / np.abs(values).max()
    values -= values.mean()
    values /= np.linalg.norm(values)
    features = _features(rows, values, variables)
    if not (fit := _fit(features, rows, values, variables)).terms:
        return nothing
    table = features.at(independent_rows(rows, variables, _DRAWS, seed=0))
    variance = float((fit.weights @ products(table, fit.terms)).var())
    shares = np.zeros(size)
    for (variable,), effect in _joint_effects(fit, features, table, 1).items():
        shares[variable] = effect
    least = max(_NEGLIGIBLE * variance, _AMID_ERRORS * fit.unexplained / len(values))
    pairs = {p: x for p, x in sorted(_joint_effects(fit, features, table, 2).items()) if x > least}
    strengths = np.array(list(pairs.values())) / (variance + fit.unexplained / len(values))
    joined = np.array(list(pairs), np.int64).reshape(-1, 2)
    return Effects(shares / shares.sum(), joined, strengths.clip(max=1), 1 - fit.unexplained)


def _fit(features: Features, rows: Array, values: Array, variables: Variables) -> Fit:
    """Among numbers: a polynomial, and then hinges too, each time by the errors of the last."""
    sample = Sample(features, features.at(rows), values, Contrasts())
    if not (features.kinds == POWER).any():
        return regress(sample, hinged=False)
    nearest, errors = nearest_earlier(rows, variables.ordered), values
    for hinged in (False, True):
        fit = regress(sample._replace(contrasts=likeliest(errors, values, *nearest)), hinged)
        if fit.unexplained < _EXACT:
            break
        errors = values - fit.weights @ products(sample.table, fit.terms)
    return fit


def _distinct(rows: Array, values: Array, variables: Variables) -> tuple[Array, Array]:
    """Each solution once, and an even choice of them if they are too many."""
    cells = np.where(variables.whole, rows, np.round(rows / (2 * _RESOLUTION))) + 0.0
    keys = np.ascontiguousarray(cells).view(f"V{8 * variables.size}").ravel()
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    kept = firsts[np.linspace(0, len(firsts) - 1, min(len(firsts), _MOST_ROWS)).astype(np.int64)]
    return rows[kept], values[kept]


def _features(rows: Array, values: Array, variables: Variables) -> Features:
    """Those of all variables or, if they are too many, of those that best match the values."""
    matches = np.abs(values @ rows) / np.where((spreads := rows.std(axis=0)) > 0, spreads, np.inf)
    ranked = np.argsort(-matches, kind="stable")[: _MOST_FEATURES // 2]
    features = Features.of(rows, variables, np.sort(ranked))
    totals = np.bincount(features.owners, minlength=variables.size)[ranked].cumsum()
    if totals[-1] <= _MOST_FEATURES:
        return features
    return Features.of(rows, variables, np.sort(ranked[totals <= _MOST_FEATURES]))


def _joint_effects(
    fit: Fit, features: Features, table: Array, count: int
) -> dict[tuple[int, ...], float]:
    """For each set of `count` variables, the variance of the part that needs all of them."""
    holders = defaultdict(list)
    for term, weight in zip(fit.terms, fit.weights, strict=True):
        for chosen in combinations(term, count):
            holders[tuple(features.owners[list(chosen)].tolist())].append((term, chosen, weight))
    centred, effects = table - table.mean(axis=1, keepdims=True), {}
    for owners, held in holders.items():
        part = sum(
            weight * np.prod([(centred if f in chosen else table)[f] for f in term], axis=0)
            for term, chosen, weight in held
        )
        effects[owners] = float(np.mean(part**2))
    return effects

"""Stepwise regression on products of features, in which each term must beat chance."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore_shared.analysis.chance import chance_bar
from edacore_shared.analysis.contrasts import Contrasts
from edacore_shared.analysis.features import HINGE, POWER, Features

# A term is the sorted numbers of the features that it multiplies, each of another variable.
Term = tuple[int, ...]

_MOST_ROUNDS, _MOST_FACTORS = 24, 8
# The products that a round tries, and the terms at which the search stops.
_SHORTLIST, _MOST_TERMS = 384, 768
# As parts of a variance: a fit that is exact, and a term that others already span.
_EXACT, _SPANNED = 1e-13, 1e-7
# Keeps correlations positive definite in spite of rounding.
_JITTER = 1e-11
# A model keeps at least this part of its rows for judging it.
_SPARE = 0.15


class Fit(NamedTuple):
    """The terms, their weights, and the part of the values' variance that they leave.

    `support` says on about how many evaluations each weight rests.
    """

    terms: list[Term]
    weights: Array
    unexplained: float
    support: Array


def products(table: Array, terms: list[Term]) -> Array:
    """A row for each term, from a row for each feature."""
    rows = table[[term[0] for term in terms]]
    for row, term in zip(rows, terms, strict=True):
        for feature in term[1:]:
            row *= table[feature]
    return np.asarray(rows)


class Sample(NamedTuple):
    """`features.at` the evaluated rows, their values, and how observations are made of them."""

    features: Features
    table: Array
    values: Array
    contrasts: Contrasts


def regress(sample: Sample, hinged: bool, start: Sequence[Term] = ()) -> Fit:
    """A sparse model of the values, with or without hinges, from any terms to `start` with.

    Each round tries the features themselves, the terms less a factor, and the products that best
    match what is left. The plain terms stay in to the end, so that no product stands in for them.
    """
    features, table = sample.features, sample.table
    singles: list[Term] = [
        (f,) for f in np.flatnonzero(hinged | (features.kinds != HINGE)).tolist()
    ]
    plain: list[Term] = [(feature,) for feature in np.flatnonzero(features.plain).tolist()]
    # The products of a narrow valley explain it only together, so they too are in from the start.
    room, starts = (1 - _SPARE) * len(sample.values) - 2, [[*plain, *_quadratic(features)], plain]
    terms: list[Term] = list(start) or next(
        (s for s in starts if len(s) < room and features.complete), []
    )
    kept, single_bar = set(terms) & set(plain), chance_bar(len(singles))
    product_bar = chance_bar(len(singles) ** 2 * max(1, np.log2(len(singles))))
    residuals = sample.contrasts.by_evaluation(sample.contrasts.of(sample.values))
    candidates = [*_best_matches(table, singles, residuals), *_quadratic(features)]
    for turn in range(_MOST_ROUNDS):
        before, fresh = set(terms), set(candidates) - set(terms)
        system = _System(sample, [*terms, *sorted(fresh)], len(terms))
        system.step(single_bar, product_bar, kept)
        terms, residuals = system.chosen, sample.contrasts.by_evaluation(system.residuals())
        stalled = turn and set(terms) == before
        if stalled or system.unexplained <= _EXACT or len(terms) > len(kept) + _MOST_TERMS:
            break
        shorter = sorted({t[:i] + t[i + 1 :] for t in terms if len(t) > 1 for i in range(len(t))})
        promising = _promising(features, table, sorted({*terms, *shorter}), residuals)
        matches = _best_matches(table, singles, residuals)
        candidates = [*matches, *shorter, *promising, *_quadratic(features)]
    while True:
        system = _System(sample, terms, len(terms))
        system.step(single_bar, product_bar, set())
        if not (frail := system.frail(single_bar, product_bar)):
            return weighed(sample, system.chosen)
        terms = [term for term in system.chosen if term not in frail]


def likeliest_additive(sample: Sample) -> Fit:
    """The single features that the Bayesian information criterion keeps, for want of more."""
    singles: list[Term] = [(f,) for f in np.flatnonzero(sample.features.kinds != HINGE).tolist()]
    system, bar = _System(sample, singles, 0), np.log(len(sample.values))
    system.step(bar, bar, set())
    return weighed(sample, system.chosen)


def weighed(sample: Sample, terms: list[Term]) -> Fit:
    """These terms with their weights by ordinary least squares."""
    system = _System(sample._replace(contrasts=Contrasts()), terms, len(terms))
    weights, squares = system.weights / system.lengths[system.inside], system.influences() ** 2
    support = squares.sum(axis=1) ** 2 / (squares**2).sum(axis=1)
    return Fit(system.chosen, weights, system.unexplained, support)


def _quadratic(features: Features) -> list[Term]:
    """The squares of the numbers and their products, if they are few enough to try them all."""
    linear, squares = (
        np.flatnonzero((features.kinds == POWER) & (features.numbers == power)).tolist()
        for power in (1, 2)
    )
    if len(linear) ** 2 > 2 * _SHORTLIST:
        return []
    return [*((square,) for square in squares), *combinations(linear, 2)]


def _best_matches(table: Array, singles: list[Term], residuals: Array) -> list[Term]:
    if len(singles) <= _SHORTLIST:
        return singles
    own = products(table, singles)
    matches = np.abs(own @ residuals) / (own.std(axis=1) + _EXACT)
    return [singles[feature] for feature in np.argsort(-matches)[:_SHORTLIST]]


def _promising(
    features: Features, table: Array, parents: list[Term], residuals: Array
) -> list[Term]:
    """The products of a parent or a feature with a further feature that best match residuals."""
    if not len(joinable := np.flatnonzero(features.joinable)):
        return []
    parents = [t for t in parents if len(t) < _MOST_FACTORS and features.joinable[list(t)].all()]
    parents = sorted({*parents, *((feature,) for feature in joinable.tolist())})
    left, right = products(table, parents).astype(np.float32), table[joinable].astype(np.float32)
    squares, errors = left * left, (residuals / np.abs(residuals).max()).astype(np.float32)
    # Each product is measured apart from its parent, which the model has or can have.
    sizes = squares.sum(axis=1, keepdims=True) + _EXACT
    means = squares @ right.T / sizes
    spreads = squares @ (right * right).T - sizes * means**2
    matches = (left * errors) @ right.T - means * (left @ errors)[:, None]
    scores = matches**2 / (spreads.clip(0) + 1e-5 * sizes)
    barred = features.barred()[:, joinable]
    for row, parent in zip(scores, parents, strict=True):
        row[barred[list(parent)].any(axis=0)] = 0
    count = min(2 * _SHORTLIST, scores.size)
    best = np.argpartition(-scores, count - 1, axis=None)[:count]
    best = best[np.argsort(-scores.flat[best])]
    pairs = zip(*np.divmod(best[scores.flat[best] > 0], len(joinable)), strict=True)
    found = dict.fromkeys(tuple(sorted((*parents[p], int(joinable[f])))) for p, f in pairs)
    return list(found)[:_SHORTLIST]


class _System:
    """The terms' and values' correlations, swept so that the terms `inside` are regressed out.

    It starts with as many of the first `entered` terms inside as are independent.
    """

    def __init__(self, sample: Sample, terms: list[Term], entered: int) -> None:
        self.rows = sample.contrasts.of(np.vstack([products(sample.table, terms), sample.values]))
        lengths = np.sqrt(np.einsum("ij,ij->i", self.rows, self.rows)) + _EXACT
        self.rows /= lengths[:, None]
        self.terms, self.values, self.lengths = terms, self.rows[-1], lengths[:-1] / lengths[-1]
        self.matrix = self.rows @ self.rows.T
        self.inside = np.zeros(len(terms), bool)
        self._enter(_independent(self.matrix[:-1, :-1][:entered, :entered]))

    @property
    def chosen(self) -> list[Term]:
        return [self.terms[index] for index in np.flatnonzero(self.inside)]

    @property
    def weights(self) -> Array:
        return np.asarray(self.matrix[:-1, -1][self.inside])

    @property
    def unexplained(self) -> float:
        return max(float(self.matrix[-1, -1]), _EXACT)

    def residuals(self) -> Array:
        return np.asarray(self.values - self.weights @ self.rows[:-1][self.inside])

    def influences(self) -> Array:
        """How each weight changes with each observation."""
        inside = np.flatnonzero(self.inside)
        return np.asarray(-self.matrix[np.ix_(inside, inside)] @ self.rows[inside])

    def step(self, single_bar: float, product_bar: float, kept: set[Term]) -> None:
        """Drop the terms that fail a likelihood-ratio test and add those that pass, in turn."""
        orders = np.array([len(term) for term in self.terms])
        bars = np.where(orders > 1, product_bar, single_bar)
        droppable = np.array([term not in kept for term in self.terms], bool)
        for _ in range(2 * len(self.terms)):
            pivots, left = np.abs(self.matrix.diagonal()[:-1]), self.unexplained
            changes = self.matrix[:-1, -1] ** 2 / pivots.clip(_EXACT)
            freedom = len(self.values) - 1 - self.inside.sum()
            losses = freedom * np.log1p(changes / left) / bars
            # A change within rounding is none, however little is left.
            losses[changes < 10 * _EXACT] = 0
            gains = (freedom - 1) * np.log(left / (left - changes).clip(_EXACT))
            losses[~(self.inside & droppable)] = np.inf
            gains[self.inside | (pivots < _SPANNED) | (changes < 10 * _EXACT) | (gains < bars)] = 0
            if losses.min() < 1:
                self._sweep(int(losses.argmin()))
            elif gains.any() and freedom > max(2, _SPARE * len(self.values)):
                # Of terms that do as well as each other, the shortest.
                self._sweep(int((gains / bars * (1 - 1e-4 * orders)).argmax()))
            else:
                break

    def frail(self, single_bar: float, product_bar: float) -> set[Term]:
        """The weakest of the terms that owe their place to a few rows, by jackknife errors."""
        if self.unexplained < _SPANNED:
            return set()
        influences = self.influences()
        leverages = np.einsum("ij,ij->j", influences, self.rows[:-1][self.inside])
        variances = influences**2 @ (self.residuals() / (1 - leverages).clip(_SPANNED)) ** 2
        terms = self.chosen
        bars = np.array([product_bar if len(term) > 1 else single_bar for term in terms])
        margins = self.weights**2 / (bars * variances)
        # A third at a time, since a term may gain once one that resembles it has gone.
        return {terms[index] for index in np.argsort(margins)[: -(-(margins < 1).sum() // 3)]}

    def _enter(self, indices: Array) -> None:
        matrix = self.matrix
        inverse = np.linalg.inv(matrix[np.ix_(indices, indices)])
        slopes = np.linalg.solve(matrix[np.ix_(indices, indices)], matrix[indices])
        matrix -= matrix[:, indices] @ slopes
        matrix[indices], matrix[:, indices] = slopes, slopes.T
        matrix[np.ix_(indices, indices)] = -inverse
        self.inside[indices] = True

    def _sweep(self, index: int) -> None:
        """Move a term in, or out. Goodnight (1979)."""
        matrix, column = self.matrix, self.matrix[index].copy()
        matrix -= np.outer(column, column / column[index])
        matrix[index] = matrix[:, index] = column / abs(column[index])
        matrix[index, index] = -1 / column[index]
        self.inside[index] ^= True


def _independent(correlations: Array) -> Array:
    """The indices of the terms that those before them do not span."""
    jitter = _JITTER * np.eye(len(correlations))
    pivots = np.linalg.cholesky(correlations + jitter).diagonal() ** 2
    return np.flatnonzero(pivots > 100 * _JITTER)

"""Learns a Gaussian network by adding the best edge until none gains.

Each variable keeps, for each candidate parent, what a Cholesky factorisation of its parents and
that candidate would hold. A new parent then costs one correlation for each candidate.
"""

import math
from typing import NamedTuple

import numpy as np

from edacore import Array, Context, require_memory
from edacore.kernels import Word, inline, jit, parallel_for
from edacore_realvalued.kernels.linear import ZERO, dot
from edacore_realvalued.layout import candidate_pairs
from edacore_realvalued.metrics.gaussian import GaussianScores
from edacore_realvalued.models.gaussian.chains import Chains
from edacore_realvalued.models.gaussian.moments import correlations_of
from edacore_shared.kernels.acyclic import Dag, add_edge, closes_cycle

# The rows of `pairs`: given the child's parents, the candidate's variance and its covariance with
# the child; the gain of the edge; and the candidate's loading on each parent so far.
_VARIANCE, _COVARIANCE, _GAIN, _LOADINGS = range(4)
_NS_PER_CALL = 2e7


class _Search(NamedTuple):
    starts: Array
    candidates: Array
    columns: Array
    # Of all columns. Under a restriction it is empty, and they are computed on demand.
    correlations: Array
    pairs: Array
    # By child: its variance given its parents, those parents, their number and its best pair.
    residuals: Array
    parents: Array
    counts: Array
    best: Array


def learn_network(columns: Array, max_parents: int, context: Context) -> Chains:
    """The network that the run's metric and restrictions give for standardised `columns`."""
    (size, rows), graph = columns.shape, candidate_pairs(context)
    degree = int(np.diff(graph.starts).max())
    most = max(0, min(max_parents, degree, rows - 2))
    scores = context.algorithm.metric.tables(rows, most)
    shape = _LOADINGS + most, len(graph.neighbours)
    require_memory(8 * (shape[0] + 1) * shape[1], f"a network with {shape[1]:,} candidate edges")
    by_child = np.empty(size), np.full((size, most), -1), np.zeros(size, int), np.full(size, -1)
    correlations = np.empty((0, 0)) if context.allowed else correlations_of(columns)
    search = _Search(
        graph.starts, graph.neighbours, columns, correlations, np.empty(shape), *by_child
    )
    child_ns = size + degree * (10 + rows / 8 * (not len(correlations)))
    parallel_for(_begin, size, search, scores, item_ns=child_ns)
    dag = Dag.empty(size, size * most)
    while _add_edges(search, scores, dag, 1 + int(_NS_PER_CALL / child_ns)):
        pass
    return Chains.of_network(dag.order(), search.parents)


@jit
def _begin(start: int, stop: int, search: _Search, scores: GaussianScores) -> None:
    """Score every pair of these children, which have no parents yet."""
    pairs = search.pairs
    for child in range(start, stop):
        search.residuals[child] = 1 + scores.ridge
        for pair in range(search.starts[child], search.starts[child + 1]):
            pairs[_VARIANCE, pair] = 1 + scores.ridge
            pairs[_COVARIANCE, pair] = _correlation(search, child, pair)
            pairs[_GAIN, pair] = 0.0
        _score(search, scores, child)


@inline
def _correlation(search: _Search, variable: int, pair: int) -> Word:
    """That of a variable with a pair's candidate."""
    candidate: Word = np.int64(search.candidates[pair])
    if len(search.correlations):
        return search.correlations[variable, np.uint64(candidate)]
    return dot(search.columns, variable, search.columns, candidate)


@jit
def _score(search: _Search, scores: GaussianScores, child: int) -> None:
    """Update the gains of a child's pairs, other than the closed ones, and note the best."""
    pairs, k, residual = search.pairs, search.counts[child], search.residuals[child]
    search.best[child] = -1
    if k == search.parents.shape[1]:
        return
    fit, volume = scores.fit[k + 1], scores.volume
    base = scores.constant[k + 1] - scores.constant[k] + (scores.fit[k] - fit) * math.log(residual)
    for pair in range(search.starts[child], search.starts[child + 1]):
        if pairs[_GAIN, pair] > -np.inf:
            variance = max(pairs[_VARIANCE, pair], scores.ridge)
            left = max(residual - pairs[_COVARIANCE, pair] ** 2 / variance, scores.ridge)
            # As log(x) <= x - 1, most pairs can be seen to lose without any logarithm.
            gain = base + fit * (residual / left - 1) + volume * (1 / variance - 1)
            if gain > 0 or min(fit, volume) < 0:
                gain = base + fit * math.log(residual / left) - volume * math.log(variance)
            pairs[_GAIN, pair] = gain
    _note_best(search, child)


@inline
def _note_best(search: _Search, child: int) -> None:
    search.best[child], most = -1, 0.0
    for pair in range(search.starts[child], search.starts[child + 1]):
        if search.pairs[_GAIN, pair] > most:
            search.best[child], most = pair, search.pairs[_GAIN, pair]


@jit
def _add_edges(search: _Search, scores: GaussianScores, dag: Dag, tries: int) -> bool:
    """Try this many edges, and tell whether more may remain."""
    for _ in range(tries):
        child, most = ZERO - 1, 0.0
        for variable in range(len(search.best)):
            pair = search.best[variable]
            if pair >= 0 and search.pairs[_GAIN, pair] > most:
                child, most = variable, search.pairs[_GAIN, pair]
        if child < 0:
            return False
        pair = search.best[child]
        search.pairs[_GAIN, pair] = -np.inf
        parent: Word = np.int64(search.candidates[pair])
        if closes_cycle(dag, parent, child):
            _note_best(search, child)
        else:
            add_edge(dag, parent, child)
            _adopt(search, child, pair, scores.ridge)
            _score(search, scores, child)
    return True


@inline
def _adopt(search: _Search, child: int, chosen: int, ridge: float) -> None:
    """Make a candidate a parent, and condition the child and its other candidates on it."""
    pairs, k = search.pairs, search.counts[child]
    parent: Word = np.int64(search.candidates[chosen])
    search.parents[child, k], search.counts[child] = parent, k + 1
    pivot = math.sqrt(max(pairs[_VARIANCE, chosen], ridge))
    own = pairs[_COVARIANCE, chosen] / pivot
    search.residuals[child] = max(search.residuals[child] - own**2, ridge)
    for pair in range(search.starts[child], search.starts[child + 1]):
        if pairs[_GAIN, pair] > -np.inf:
            loading = _correlation(search, parent, pair)
            for row in range(_LOADINGS, _LOADINGS + k):
                loading -= pairs[row, pair] * pairs[row, chosen]
            pairs[_LOADINGS + k, pair] = loading = loading / pivot
            pairs[_VARIANCE, pair] -= loading**2
            pairs[_COVARIANCE, pair] -= loading * own

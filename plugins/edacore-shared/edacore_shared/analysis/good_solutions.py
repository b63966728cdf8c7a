"""Fits a law to a run's good solutions."""

import numpy as np

from edacore import Array, Law, Member, Permutation, Subset, Variables
from edacore_shared.analysis.chance import chance_bar
from edacore_shared.laws.compound import Factor, product
from edacore_shared.laws.gaussian import Gaussian
from edacore_shared.laws.network import Network
from edacore_shared.laws.orders import Histogram, by_position, by_predecessor
from edacore_shared.laws.subsets import WeightedItems

# Every table counts this many rows that are spread evenly, so that no solution is ruled out.
_PRIOR = 0.5
# With more codes or numbers than these, no dependencies are looked for.
_MOST_CODES, _MOST_CORRELATED = 2048, 512
# The deviation of a whole number is at least this, and of any number this part of its range.
_LEAST_WHOLE, _LEAST_SPREAD = 0.2, 1e-12
# With fewer rows than this, a spread says nothing, and is taken to be this part of the range.
_FEWEST, _VAGUE = 2, 0.1


def fitted_law(rows: Array, variables: Variables) -> Law:
    """A forest of categories, times a normal distribution, times each order's and subset's law.

    A conditional member has a law of its own, from the rows in which it is active.
    """
    factors, plain = [], np.zeros(variables.size, bool)
    for member in variables.members:
        own, indices = rows[member.active(rows)], member.indices
        if isinstance(member.space, Permutation | Subset):
            factors.append(Factor(_arrangement(own, member), indices, member.gates))
        elif member.gates:
            parts = _vector(own, variables, indices)
            factors += [Factor(each.law, each.variables, member.gates) for each in parts]
        else:
            plain[indices] = True
    return product(factors + _vector(rows, variables, np.flatnonzero(plain)))


def _arrangement(rows: Array, member: Member) -> Law:
    codes, space = rows[:, member.variables].astype(np.int64), member.space
    if isinstance(space, Permutation):
        return _orders(codes, space.counts)
    assert isinstance(space, Subset)
    sizes = np.bincount(codes.sum(axis=1), minlength=space.width + 1).astype(float)
    sizes[space.least :] += _PRIOR / (space.width + 1 - space.least)
    evenly = _PRIOR * (space.least + space.width) / 2 / space.items
    shares = (codes.sum(axis=0) + evenly) / (len(codes) + _PRIOR)
    return WeightedItems.matching(shares, sizes / sizes.sum())


def _vector(rows: Array, variables: Variables, indices: Array) -> list[Factor]:
    numbers, labels = indices[variables.ordered[indices]], indices[~variables.ordered[indices]]
    factors = [Factor(_normal(rows, variables, numbers), numbers)] if len(numbers) else []
    if len(labels):
        alphabet = variables.highs[labels].astype(np.int64) + 1
        factors.append(Factor(_forest(rows[:, labels].astype(np.int64), alphabet), labels))
    return factors


def _normal(rows: Array, variables: Variables, indices: Array) -> Gaussian:
    """The correlations are shrunk by their own variance. Schäfer and Strimmer (2005)."""
    points, lows = rows[:, indices], variables.lows[indices]
    spans, (count, size) = variables.highs[indices] - lows, points.shape
    mean = points.mean(axis=0) if count else lows + spans / 2
    deviations = points.std(axis=0, ddof=1) if count >= _FEWEST else _VAGUE * spans
    correlations = None
    if count > _FEWEST and 1 < size <= _MOST_CORRELATED:
        standard = (points - mean) / np.where(deviations, deviations, np.inf)
        correlations, apart = standard.T @ standard / (count - 1), ~np.eye(size, dtype=bool)
        doubt = ((standard**2).T @ standard**2 / count - correlations**2)[apart].sum() / count
        shrinkage = doubt / max((correlations[apart] ** 2).sum(), np.finfo(float).tiny)
        correlations *= 1 - np.clip(shrinkage, 1 / count, 1)
    least = np.maximum(_LEAST_WHOLE * variables.whole[indices], _LEAST_SPREAD * spans)
    return Gaussian.over(variables, indices, mean, np.maximum(deviations, least), correlations)


def _forest(codes: Array, alphabet: Array) -> Network:
    """Chow and Liu's tree, without the edges that a G-test puts down to chance."""
    import networkx

    size, graph = len(alphabet), networkx.empty_graph(0)
    if alphabet.sum() <= _MOST_CODES and len(codes):
        starts = alphabet.cumsum() - alphabet
        marks = np.zeros((len(codes), alphabet.sum()))
        np.put_along_axis(marks, codes + starts, 1, axis=1)
        seen, both = marks.sum(axis=0), marks.T @ marks
        terms = both * np.log(both.clip(1) * len(codes) / np.outer(seen, seen).clip(1))
        shared = 2 * np.add.reduceat(np.add.reduceat(terms, starts), starts, axis=1)
        free = np.add.reduceat(seen > 0, starts, dtype=np.int64) - 1
        excess = np.triu(shared - chance_bar(size * size / 2, np.outer(free, free).clip(1)), 1)
        graph = networkx.maximum_spanning_tree(networkx.from_numpy_array(excess.clip(0)))
    parents = [np.empty(0, np.int64)] * size
    edges = list(networkx.dfs_edges(graph))
    for parent, child in edges:
        parents[child] = np.array([parent])
    order = [v for v in range(size) if not len(parents[v])] + [child for _, child in edges]
    return Network.counted(codes, alphabet, np.array(order), parents, _PRIOR)


def _orders(orders: Array, stock: Array) -> Law:
    """By position or by predecessor, whichever better foresees half of the rows from the rest."""
    width = orders.shape[1]

    def histogram(seen: Array, offsets: Array, parents: Array) -> Histogram:
        rows = offsets + np.where(parents < 0, 0, seen[:, parents])
        cells, counts = np.unique(rows * len(stock) + seen, return_counts=True)
        counted = *np.divmod(cells, len(stock)), counts
        # Less for each cell of a longer order, so that whole orders stay near those seen.
        return Histogram(np.arange(width), stock, offsets, parents, *counted, _PRIOR / len(stock))

    def foresight(shape: tuple[Array, Array]) -> float:
        return float(histogram(orders[::2], *shape).log_prob(orders[1::2]).sum())

    shapes = [by_position(width), by_predecessor(width, len(stock))]
    return histogram(orders, *(max(shapes, key=foresight) if len(orders) > 1 else shapes[0]))

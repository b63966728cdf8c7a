"""Each kernel against a plain twin."""

import math
from itertools import combinations, permutations
from statistics import NormalDist

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import edacore as eda
from edacore_realvalued import (
    BGe,
    GaussianBIC,
    GaussianNetwork,
    GaussianProduct,
    KMeans,
    Mboa,
    Rboa,
)
from edacore_realvalued.kernels import linear
from edacore_realvalued.kernels.matching import match_rows
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.local_search.descent import _two_loops
from edacore_realvalued.local_search.sweep import propose
from edacore_realvalued.models.gaussian.chains import Chains, partition
from edacore_realvalued.models.gaussian.moments import correlations_of, standardize
from edacore_realvalued.models.gaussian.normal import Normal
from edacore_realvalued.models.gaussian.plain import FullNormal
from edacore_realvalued.models.gaussian.rboa import Subproblems
from edacore_realvalued.models.mboa.trees import TESTED
from tests.realvalued.helpers import context_on

seeds = st.integers(0, 2**32)


def correlated(seed, rows=60, size=6):
    rng = np.random.default_rng(seed)
    mixing = np.eye(size) + rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.2)
    return rng.normal(size=(rows, size)) @ mixing


def splitmix(key, counter):
    z = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def log_det(matrix, members):
    return np.linalg.slogdet(matrix[np.ix_(members, members)])[1] if len(members) else 0.0


@given(seeds)
def test_matching_uses_each_equal_row_once_before_it_repeats_one(seed):
    rows, known = np.random.default_rng(seed).integers(3, size=(2, 15, 2)).astype(float)
    expected, used = [], set()
    for row in rows:
        equal = np.flatnonzero((known == row).all(axis=1)).tolist()
        expected.append(next((i for i in equal if i not in used), equal[-1] if equal else -1))
        used.add(expected[-1])
    assert match_rows(rows, known).tolist() == expected


def test_normals_are_the_box_muller_transform_of_splitmix():
    key = int(np.random.default_rng(0).bit_generator.random_raw())
    words = np.array([splitmix(key, counter) for counter in range(2000)], np.uint64)
    far, turn = words[::2], words[1::2]
    radius = np.sqrt(-2 * np.log(((far >> 12) + 0.5) / 2**52))
    angle = turn.view(np.int64) / 2**65 * np.pi
    pairs = radius * [np.cos(angle) * np.where(turn & 1, 1, -1), np.sin(angle)]
    expected = np.where(turn & 2, pairs[::-1], pairs).T.ravel()
    found = standard_normals(1999, 1, np.random.default_rng(0))
    assert_allclose(found[:, 0], expected[:1999], atol=1e-10)


def test_normals_are_normal_and_independent():
    pairs = standard_normals(200_000, 2, np.random.default_rng(0))
    for cut in np.linspace(-4, 4, 17):
        chance = NormalDist().cdf(cut)
        for values in (*pairs.T, pairs.sum(axis=1) / 2**0.5, pairs @ [0.28, -0.96]):
            error = math.sqrt(chance * (1 - chance) / len(pairs))
            assert np.mean(values < cut) == pytest.approx(chance, abs=4 * error)


@given(seeds, st.sampled_from([1e-200, 1, 1e140]))
def test_moments_at_any_scale(seed, scale):
    rows = correlated(seed, 61)
    data = standardize(rows * scale)
    assert_allclose([data.mean, data.deviations], np.array([rows.mean(0), rows.std(0)]) * scale)
    assert_allclose(correlations_of(data.columns), np.corrcoef(rows.T), atol=1e-12)


@given(seeds, st.integers(2, 13))
def test_triangular_algebra(seed, size):
    rows = correlated(seed, 80, size)
    matrix, factor, changed = np.cov(rows.T) + np.eye(size), np.empty((size, size)), rows.copy()
    assert linear.cholesky(matrix, factor, size)
    assert_allclose(factor, np.linalg.cholesky(matrix).T, atol=1e-9)
    linear.colour(0, 40, changed, factor)
    linear.whiten(40, 80, changed, factor)
    assert_allclose(
        [changed[:40], changed[40:] @ factor], [rows[:40] @ factor, rows[40:]], atol=1e-9
    )


@given(seeds)
def test_a_fit_is_least_squares_on_the_parents(seed):
    data = standardize(correlated(seed))
    parents = np.array([[3, 5], [-1, -1], [0, -1], [1, -1], [-1, -1], [3, 1]])
    chains = Chains.of_network(np.array([1, 4, 3, 5, 0, 2]), parents)
    normal = Normal.fit(data, chains)
    for slot in chains.drawn:
        child = chains.members[slot]
        given = data.columns[parents[child][parents[child] >= 0]].T
        weights = np.linalg.lstsq(given, data.columns[child])[0]
        assert_allclose(normal.weights[slot, : len(weights)], weights, atol=1e-7)
        residual = np.linalg.norm(data.columns[child] - given @ weights)
        assert normal.residuals[child] == pytest.approx(residual)
    assert chains.labels().tolist() == [0, 0, 0, 0, 1, 0]


@given(seeds)
def test_each_subproblems_layers_are_the_normals_of_its_clusters(seed):
    rows, rng = correlated(seed), np.random.default_rng(seed)
    chains = Chains.of_network(np.arange(6), np.array([[-1], [0], [-1], [1], [2], [-1]]))
    labels, clusters = chains.labels(), rng.permuted(np.arange(60) % [[3], [1], [2]], axis=1)
    fitted, distances = Subproblems.fit(standardize(rows), chains, labels, clusters), []
    for label, own in enumerate(partition(labels)):
        normals = [
            Normal.fit(standardize(rows[part]), chains) for part in partition(clusters[label])
        ]
        for layer, normal in enumerate(normals):
            assert fitted.shares[label, layer] == pytest.approx(1 / len(normals))
            assert_allclose(fitted.centres[layer, own], normal.mean[own], atol=1e-9)
            residuals = fitted.units * fitted.residuals[layer]
            assert_allclose(residuals[own], (normal.deviations * normal.residuals)[own])
        distances.append(min(normal.gaps(rows[0])[own].max() for normal in normals))
    assert fitted.distance(rows[0]) == pytest.approx(max(distances))


def test_the_distance_of_a_point_is_its_largest_whitened_coordinate():
    rows = correlated(0)
    data = standardize(rows)
    white = np.linalg.solve(np.linalg.cholesky(np.cov(rows.T, bias=True)), rows[0] - rows.mean(0))
    for normal in FullNormal.fit(data), Normal.fit(data, Chains.of_groups([np.arange(6)])):
        assert normal.distance(rows[0]) == pytest.approx(np.abs(white).max())


def test_a_wide_full_normal_multiplies_its_noise_by_the_factor():
    normal = FullNormal.fit(standardize(np.random.default_rng(0).random((300, 200))))
    noise = standard_normals(600, 200, np.random.default_rng(1))
    expected = normal.mean + 2 * normal.deviations * (noise @ normal.factor)
    assert_allclose(normal.draw(600, np.random.default_rng(1), 2.0), expected, atol=1e-12)


def bic_of_set(correlations, rows, members):
    return -rows / 2 * log_det(correlations, members)


def bge_of_set(correlations, rows, members):
    """The marginal likelihood of some variables, less terms that no edge changes."""
    size, extra, prior = len(members), 2, 0.5
    gammas = sum(
        math.lgamma((rows + extra + size - j) / 2) - math.lgamma((extra + size - j) / 2)
        for j in range(size)
    )
    posterior = prior * np.eye(len(correlations)) + rows * correlations
    volume = (rows + extra + size) / 2 * log_det(posterior, members)
    return gammas + (extra + size) / 2 * size * math.log(prior) - volume


@pytest.mark.parametrize(("metric", "of_set"), [(GaussianBIC, bic_of_set), (BGe, bge_of_set)])
@pytest.mark.parametrize("seed", range(6))
def test_no_edge_would_improve_a_learned_network_and_each_one_did(metric, of_set, seed):
    rows = correlated(seed)
    correlations = np.corrcoef(rows.T)

    def score(child, parents):
        both, alone = (of_set(correlations, 60, s) for s in ([*parents, child], parents))
        return both - alone - len(parents) * math.log(60) / 2

    fitted = GaussianNetwork().fit(rows, metric=metric(penalty=1))
    graph, edges = fitted.graph(), fitted.distribution.edges()
    assert nx.is_directed_acyclic_graph(graph)
    parents = {child: edges[edges[:, 1] == child, 0].tolist() for child in range(6)}
    for child, own in parents.items():
        assert (np.diff([score(child, own[:k]) for k in range(len(own) + 1)]) > 0).all()
    for parent, child in permutations(range(6), 2):
        if parent not in parents[child] and not nx.has_path(graph, child, parent):
            assert score(child, [*parents[child], parent]) <= score(child, parents[child])


@given(seeds)
def test_groups_are_those_of_plain_greedy_merging(seed):
    rows = correlated(seed)
    correlations, groups = np.corrcoef(rows.T), [[v] for v in range(6)]

    def gain(pair):
        a, b = pair
        fit = log_det(correlations, a) + log_det(correlations, b) - log_det(correlations, a + b)
        return 30 * fit - len(a) * len(b) * math.log(60) / 2 if len(a + b) <= 4 else -1

    while gain(best := max(combinations(groups, 2), key=gain)) > 0:
        groups = [each for each in groups if each not in best] + [sorted(best[0] + best[1])]
    found = GaussianProduct(max_size=4).fit(rows).distribution.linkage_sets()
    assert sorted(each.tolist() for each in found) == sorted(groups)


@given(seeds)
def test_leaders_separate_distant_clumps_and_a_stray_joins_the_nearest(seed):
    rng = np.random.default_rng(seed)
    centres = np.repeat([[0, 0], [1, 0], [0, 1], [1.6, 0.6]], [20, 20, 20, 1], axis=0)
    columns, model = (centres + rng.normal(0, 0.01, centres.shape)).T.copy(), Rboa()
    context = context_on(eda.Real(0, 1), model, seed)
    found = partition(model.clustered(columns, np.zeros(2, int), context)[0])
    expected = [[*range(20)], [*range(20, 40), 60], [*range(40, 60)]]
    assert sorted(each.tolist() for each in found) == expected


@pytest.mark.parametrize("ordered", [True, False])
@given(seeds)
def test_a_tree_starts_with_the_most_informative_test(ordered, seed):
    rng, values = np.random.default_rng(seed), 3 if ordered else 7
    rows = rng.integers(2 * values - 2, size=(200, 1)) + rng.integers(3, size=(200, 4)) >> 1
    member = eda.Integer(0, values - 1, size=4) if ordered else eda.Categorical([values] * 4)
    data, space = [{"x": row} for row in rows], eda.Mixed({"x": member})
    forest = Mboa(penalty=0).fit(data, space, seed=seed).distribution
    *earlier, last = forest.order

    def entropy(values):
        counts = np.unique(values, return_counts=True)[1]
        return -(counts * np.log(counts / len(values))).sum()

    def left(tested, cut):
        yes = rows[:, tested] < cut if ordered else rows[:, tested] == cut
        return entropy(rows[yes, last]) + entropy(rows[~yes, last]) if yes.sum() >= 4 else np.inf

    least = min(left(tested, cut) for tested in earlier for cut in range(values))
    assert left(forest.nodes[last, 0, TESTED], forest.numbers[last, 0]) == pytest.approx(least)


@given(seeds)
def test_k_means_cuts_where_lloyds_iteration_does(seed):
    values = np.sort(correlated(seed).T ** 3)
    bounds = np.full(6, -1e6), np.full(6, 1e6)
    for own, ends in zip(
        values, KMeans(bins=5).intervals(values, *bounds, 0, None)[1], strict=True
    ):
        cuts = np.linspace(own[0], own[-1], 6)[1:-1]
        for _ in range(20):
            centres = np.array([own[part].mean() for part in partition(cuts.searchsorted(own))])
            cuts = (centres[:-1] + centres[1:]) / 2
        assert_allclose(ends[ends < 1e6], cuts, atol=1e-9)


@given(seeds)
def test_two_loops_apply_the_bfgs_matrix(seed):
    rng = np.random.default_rng(seed)
    moves, softness, vector = rng.normal(size=(4, 6)), rng.random(6) + 0.1, rng.normal(size=(1, 6))
    changes = moves @ (np.cov(correlated(seed).T) + np.eye(6))
    inverse = np.diag(softness) * (moves[-1] @ changes[-1]) / (softness @ changes[-1] ** 2)
    for move, change in zip(moves, changes, strict=True):
        projection = np.eye(6) - np.outer(move, change) / (move @ change)
        inverse = projection @ inverse @ projection.T + np.outer(move, move) / (move @ change)
    expected = vector @ inverse
    _two_loops(moves, changes, softness, np.empty((2, 4)), vector)
    assert_allclose(vector, expected, atol=1e-9)


def test_a_line_proposes_the_vertex_and_then_the_easiest_gaps():
    values = np.array([0, 1, 3, 4, 9.0])
    heights = (values - 1.3) ** 2 - 0.09
    depths = np.sqrt(heights + 1e-3 * heights.mean())
    order = np.argsort((depths[:-1] + depths[1:]) / np.diff(values))
    middles = (values[:-1] + values[1:])[order] / 2
    assert_allclose(propose(values, heights + 7, 0.0), [1.3, *middles])
    assert len(propose(values, np.full(5, np.inf), 0.0)) == 0

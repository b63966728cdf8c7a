import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_perm.kernels.sorting import by_key, keys_of
from edacore_perm.models.forest import Forest
from edacore_perm.models.histograms import EdgeHistogram, NodeHistogram
from edacore_perm.models.mallows import Mallows, MallowsDistribution
from edacore_perm.models.masked_network import MaskedNetwork
from edacore_perm.models.plackett_luce import PlackettLuce, Weights
from edacore_perm.models.random_keys import RandomKeys
from tests.perm.helpers import cycle_edges

ORDERS = list(itertools.permutations(range(4)))
DATA = np.array([[0, 1, 2, 3], [0, 1, 2, 3], [2, 0, 1, 3], [3, 2, 0, 1], [1, 3, 0, 2]])


def assert_drawn_in_proportion(samples, weight):
    counts, weights = Counter(map(tuple, samples.tolist())), np.array([*map(weight, ORDERS)])
    expected = len(samples) * weights / weights.sum()
    assert set(counts) <= set(ORDERS)
    assert (np.abs([counts[each] for each in ORDERS] - expected) < 4 * np.sqrt(expected) + 1).all()


def edge_counts(orders, symmetric):
    counts = np.zeros((orders.shape[1],) * 2)
    np.add.at(counts, (np.roll(orders, 1, axis=1), orders), 1)
    return counts + counts.T * symmetric


def node_counts(orders):
    return (orders[:, :, None] == np.arange(orders.shape[1])).sum(axis=0)


def dense(histogram):
    size = len(histogram.lengths)
    counts, repeats = np.zeros((2, size, size))
    cells = np.arange(size).repeat(np.diff(histogram.starts)), histogram.elements
    np.add.at(counts, cells, histogram.counts)
    np.add.at(repeats, cells, 1)
    assert (counts == repeats).all()
    return counts


@given(st.integers(1, 9), st.integers(1, 20), st.booleans())
def test_histograms_count_as_plain_twins_do(size, rows, symmetric):
    orders = eda.Permutation(size).random(rows, np.random.default_rng(rows))
    edges = EdgeHistogram(symmetric=symmetric).fit(orders).distribution
    assert (dense(edges) == edge_counts(orders, symmetric)).all()
    assert (dense(NodeHistogram().fit(orders).distribution) == node_counts(orders)).all()


@pytest.mark.parametrize("symmetric", [False, True])
def test_edges_are_drawn_by_their_counts_among_the_free(symmetric):
    table = edge_counts(DATA, symmetric) + 0.2 * len(DATA) * (1 + symmetric) / 3

    def chance(x):
        return np.prod([table[x[i - 1], x[i]] / table[x[i - 1], x[i:]].sum() for i in (1, 2)])

    model = EdgeHistogram(symmetric=symmetric, bias=0.2)
    assert_drawn_in_proportion(model.fit(DATA).sample(40_000, seed=0), chance)


def test_nodes_are_drawn_by_their_counts_in_a_random_order_of_places():
    table = node_counts(DATA) + 0.2 * len(DATA) / 4

    def chance(x):
        turns = [(turn, [x[place] for place in turn]) for turn in ORDERS]
        return sum(
            np.prod([table[turn[i], y[i]] / table[turn[i], y[i:]].sum() for i in range(3)])
            for turn, y in turns
        )

    assert_drawn_in_proportion(NodeHistogram(bias=0.2).fit(DATA).sample(40_000, seed=0), chance)


def assert_steps_in_proportion(samples, steps):
    """A step is a place, the place whose element picks a row of weights or -1, and the rows."""
    free, rows = np.ones(samples.shape), np.arange(len(samples))
    for place, parent, table in steps:
        chances = free * table[samples[:, parent]]
        surplus = np.eye(len(table))[samples[:, place]] - chances / chances.sum(axis=1)[:, None]
        for element in range(len(table)):
            errors = surplus[(samples[:, parent] == element) | (parent < 0)]
            assert (abs(errors.sum(axis=0)) < 4.5 * np.sqrt((errors**2).sum(axis=0)) + 4).all()
        free[rows, samples[:, place]] = 0


def skewed(size, count):
    weights = Weights(1.3 ** np.arange(size))
    return weights.sample(count, np.random.default_rng(0))


def test_long_rows_which_are_drawn_by_trials_keep_their_proportions():
    data = skewed(16, 60)
    samples = EdgeHistogram(bias=0.3).fit(data).sample(20_000, seed=0)
    table = edge_counts(data, True) + 0.3 * 2 * 60 / 15
    start = (0, 0, np.eye(16))
    assert_steps_in_proportion(samples, [start, *((i, i - 1, table) for i in range(1, 16))])


def test_a_forest_draws_as_its_dense_tables_would():
    data, rng = skewed(12, 200), np.random.default_rng(1)
    order, parents = rng.permutation(12), np.full(12, -1)
    parents[order[2:]] = order[rng.integers(np.arange(2, 12))]
    forest, steps = Forest.counted(data, order, parents, 0.2), []
    for place, parent in zip(order, parents[order], strict=True):
        table = np.full((12, 12), 0.2)
        np.add.at(table, (data[:, parent], data[:, place]), 1)
        root = np.tile(node_counts(data)[place] + 0.2, (12, 1))
        steps.append((place, parent, table if parent >= 0 else root))
    samples = forest.sample(20_000, rng)
    assert_steps_in_proportion(samples, steps)
    assert sorted(forest.edges().tolist()) == sorted([parents[v], v] for v in order[2:])


@given(st.integers(1, 70), st.integers(0, 600))
def test_keys_sort_as_argsort_does_and_lead_back(size, count):
    rng = np.random.default_rng(size)
    keys = rng.standard_normal((count, size))
    orders = by_key(keys)
    assert (orders == keys.argsort(axis=1)).all()
    assert (np.floor(keys_of(orders, rng) * size) == orders.argsort(axis=1)).all()
    assert (np.sort(by_key(keys.round())) == np.arange(size)).all()


def test_a_template_keeps_all_but_a_stretch_or_some_places():
    rng, space = np.random.default_rng(0), eda.Permutation(20)
    for model, in_a_row in ((EdgeHistogram(), True), (NodeHistogram(), False)):
        genomes = np.tile(np.arange(20, dtype=np.int32), (50, 1))
        model.fit(space.random(30, rng)).distribution.resample(genomes, np.full(50, 5), rng)
        changed = space.encode(genomes) != np.arange(20)
        within = [max(np.roll(row, i)[:5].sum() for i in range(20)) == row.sum() for row in changed]
        assert changed.sum(axis=1).max() == 5
        assert all(within) == in_a_row


def test_the_graph_of_an_edge_histogram_is_its_tours():
    graph = EdgeHistogram().fit([[0, 2, 4, 1, 3]]).graph()
    assert set(map(frozenset, graph.edges)) == cycle_edges([0, 2, 4, 1, 3])


def kendall(x, centre):
    ranks = [list(centre).index(element) for element in x]
    return sum(a > b for a, b in itertools.combinations(ranks, 2))


def cayley(x, centre):
    successors, cycles = dict(zip(x, centre, strict=True)), 0
    while successors:
        element, cycles = next(iter(successors)), cycles + 1
        while element in successors:
            element = successors.pop(element)
    return len(x) - cycles


@pytest.mark.parametrize("distance", [kendall, cayley])
def test_mallows_falls_off_with_the_distance(distance):
    bell = MallowsDistribution(
        np.array([2, 0, 3, 1], np.int32), np.full(3, 0.7), distance is kendall
    )
    samples = bell.sample(40_000, np.random.default_rng(0))
    assert_drawn_in_proportion(samples, lambda x: np.exp(-0.7 * distance(x, [2, 0, 3, 1])))


@pytest.mark.parametrize("distance", ["kendall", "cayley"])
@pytest.mark.parametrize("generalized", [False, True])
@pytest.mark.parametrize("size", [6, 64, 130])
def test_mallows_recovers_its_parameters(distance, generalized, size):
    rng = np.random.default_rng(0)
    theta = np.linspace(1, 2, size - 1) if generalized else np.full(size - 1, 1.5)
    theta += np.log(size / 4) * (distance == "cayley")
    truth = MallowsDistribution(
        rng.permutation(size).astype(np.int32), theta, distance == "kendall"
    )
    model = Mallows(distance=distance, generalized=generalized)
    fitted = model.fit(truth.sample(20_000, rng)).distribution
    assert (fitted.centre == truth.centre).all()
    assert fitted.concentrations == pytest.approx(theta, rel=0.1)


def test_plackett_luce_draws_by_weight_and_recovers_the_weights():
    weights = np.array([0.1, 0.5, 0.15, 0.25])
    samples = Weights(weights).sample(40_000, np.random.default_rng(0))
    assert_drawn_in_proportion(samples, lambda x: 1 / weights[list(x[::-1])].cumsum().prod())
    assert PlackettLuce().fit(samples).distribution.weights == pytest.approx(weights, rel=0.03)


def two_pairs(count):
    """Two orders for each half, which no model of single places can keep apart."""
    halves = np.random.default_rng(0).integers(2, size=(count, 2))
    first, second = np.array([[0, 1, 2], [1, 2, 0]]), np.array([[3, 4, 5], [5, 3, 4]])
    return np.hstack([first[halves[:, 0]], second[halves[:, 1]]])


@pytest.mark.parametrize("inner", ["tree", "bayesian-network"])
def test_a_masked_network_keeps_dependencies(inner):
    data = two_pairs(2000)
    fitted = MaskedNetwork(model=inner).fit(data, seed=0)
    assert set(map(tuple, fitted.sample(300, seed=0))) == set(map(tuple, data))
    assert fitted.graph().number_of_edges() >= 4


def test_pooled_values_let_a_small_sample_show_its_dependencies():
    data = np.hstack([two_pairs(100), np.tile(np.arange(6, 30), (100, 1))])
    assert not MaskedNetwork().fit(data).graph().edges
    fitted = MaskedNetwork(values=3).fit(data)
    assert {frozenset(v // 3 for v in edge) for edge in fitted.graph().edges} == {
        frozenset([0]),
        frozenset([1]),
    }
    assert set(map(tuple, fitted.sample(300, seed=0))) == set(map(tuple, data))


def test_pooled_elements_keep_their_own_frequencies():
    table = node_counts(DATA) + 0.02 * (node_counts(DATA) < node_counts(DATA).max(axis=1)[:, None])

    def chance(x):
        return np.prod([table[i, x[i]] / table[i, x[i:]].sum() for i in range(3)])

    fitted = MaskedNetwork(model={"name": "univariate", "smoothing": 0}, values=2).fit(DATA)
    assert_drawn_in_proportion(fitted.sample(10_000, seed=0), chance)


def test_a_mask_renormalises_the_table():
    fitted = MaskedNetwork(model={"name": "univariate", "smoothing": 0.5}).fit(DATA)
    table = node_counts(DATA) + 0.5

    def chance(x):
        return np.prod([table[i, x[i]] / table[i, x[i:]].sum() for i in range(3)])

    assert_drawn_in_proportion(fitted.sample(40_000, seed=0), chance)


def test_random_keys_keep_the_correlations_of_their_model():
    data = np.array([[0, 1, 2, 3, 4, 5], [3, 4, 5, 0, 1, 2]] * 100)

    def kept_together(inner):
        samples = RandomKeys(model=inner).fit(data, seed=0).sample(500, seed=0)
        return np.mean([set(x[:3]) in ({0, 1, 2}, {3, 4, 5}) for x in samples])

    assert kept_together("gaussian-full") > 2 * kept_together("gaussian-univariate")


def test_a_model_of_the_wrong_space_is_refused():
    with pytest.raises(eda.ConfigError, match="real space"):
        RandomKeys(model="mallows").fit(DATA)
    with pytest.raises(eda.ConfigError, match="conditional-tables"):
        MaskedNetwork(model="marginal-product").fit(DATA)

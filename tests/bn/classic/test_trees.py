import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.kernels.chi_square import chi_squares
from edacore_bn.kernels.pairs import Pairs, candidates
from tests.bn.classic.samples import (
    context_for,
    datasets,
    entropy,
    fit,
    information,
    learn,
    pairs,
    planted_tree,
)


@pytest.mark.parametrize("values", [2, 4])
@pytest.mark.parametrize("model", ["tree", "chi-square-forest", "incremental-tree"])
def test_a_planted_tree_is_recovered(model, values):
    data, edges = planted_tree([values] * 30, 3000, np.random.default_rng(1))
    assert pairs(fit(model, data, [values] * 30).edges()) == pairs(edges)


def test_a_planted_chain_is_recovered():
    data, edges = planted_tree([2] * 20, 3000, np.random.default_rng(1), parents=range(-1, 19))
    data = data[(data[:, 0] == 0) | (np.arange(3000) % 2 == 0)]  # the head is the least uncertain
    assert fit("chain", data, [2] * 20).edges().tolist() == [list(edge) for edge in edges]


@given(datasets())
def test_the_tree_is_a_maximum_spanning_tree(dataset):
    (alphabet, data), graph = dataset, nx.Graph()
    for u, v in itertools.combinations(range(len(alphabet)), 2):
        graph.add_edge(u, v, weight=information(data, u, v))
    found = sum(information(data, u, v) for u, v in fit("tree", data, alphabet).edges())
    assert found == pytest.approx(nx.maximum_spanning_tree(graph).size("weight"), abs=1e-6)


@given(datasets())
def test_each_link_of_the_chain_has_the_least_conditional_entropy(dataset):
    alphabet, data = dataset
    order, parents, _ = fit("chain", data, alphabet).conditional_tables()
    for place, variable in enumerate(order):
        before = order[:place][-1:].tolist()
        assert parents[variable].tolist() == before
        least = min(entropy(data, [*before, other]) for other in order[place:])
        assert entropy(data, [*before, variable]) == pytest.approx(least, abs=1e-9)


@given(datasets(), st.booleans())
def test_chi_squares_agree_with_scipy(dataset, listed):
    stats = pytest.importorskip("scipy.stats")
    alphabet, data = dataset
    every = candidates(context_for(eda.Categorical(alphabet), "tree"))
    chosen = Pairs.along(eda.Graph.complete(len(alphabet))) if listed else every
    statistics, free = chi_squares(data.astype(np.uint8), alphabet, chosen)
    for u, v, statistic in zip(*chosen.listed(), statistics, strict=True):
        table = stats.contingency.crosstab(data[:, u], data[:, v]).count
        test = stats.chi2_contingency(table, correction=False)
        assert (statistic, free[u] * free[v]) == pytest.approx((test.statistic, test.dof), abs=1e-8)


@pytest.mark.parametrize("model", ["tree", "chain"])
def test_a_shape_is_found_at_any_alphabet(model):
    data = np.random.default_rng(0).choice([0, 300, 5000], (200, 2))[:, [0, 1, 0, 1]]
    context = context_for(eda.Binary(4), model)
    _, parents = context.algorithm.model.shape(data, context)
    assert pairs([(0, 2), (1, 3)]) <= pairs(list(enumerate(parents)))


@pytest.mark.parametrize(("agreeing", "edges"), [(108, 0), (114, 1)])
def test_the_forest_has_only_significant_edges(agreeing, edges):
    counts = [agreeing // 2, 100 - agreeing // 2] * 2  # the statistics are 1.28 and 3.92
    data = np.repeat([[0, 0], [0, 1], [1, 1], [1, 0]], counts, axis=0)
    assert len(fit("chi-square-forest", data, [2, 2]).edges()) == edges
    assert len(fit("tree", data, [2, 2]).edges()) == 1


@given(datasets(values=(1, 2, 3)))
def test_the_incremental_tree_is_that_of_the_faded_counts(dataset):
    alphabet, data = dataset
    model = {"name": "incremental-tree", "decay": 0.5, "initial": 3}
    context = context_for(eda.Categorical(alphabet), model)
    learned = learn(context, data[::2], learn(context, data))

    def faded(variables):
        counts = np.full(alphabet[variables], 0.25 * 12 / alphabet[variables].prod())
        np.add.at(counts, tuple(data[:, variables].T), 0.5)
        np.add.at(counts, tuple(data[::2, variables].T), 1)
        return counts

    def shared(pair):
        joint = faded(list(pair)) / faded(list(pair)).sum()
        return (joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum()

    _, parents, tables = learned.conditional_tables()
    for variable, table in enumerate(tables):
        counts = faded([*parents[variable], variable])
        assert table == pytest.approx(counts / counts.sum(axis=-1, keepdims=True))
    graph = nx.Graph()
    for pair in itertools.combinations(range(len(alphabet)), 2):
        graph.add_edge(*pair, weight=shared(pair))
    most = nx.maximum_spanning_tree(graph).size("weight")
    assert sum(map(shared, learned.edges())) == pytest.approx(most, abs=1e-6)

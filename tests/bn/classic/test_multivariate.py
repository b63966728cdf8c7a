import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.alphabets import MOST_CELLS
from edacore_bn.models.bayesian_network import search
from edacore_bn.models.marginal_product import merging
from tests.bn.classic.samples import context_for, datasets, entropy, fit, learn, pairs, planted_tree

METRICS = {
    "BIC": {"name": "bic"},
    "K2": {"name": "k2", "penalty": 0},
    "BDeu": {"name": "bde", "penalty": 0, "sample_size": 10},
}


def description_length(data, alphabet, group):
    """In bits, as Harik gives it."""
    model = math.log2(len(data) + 1) * (math.prod(alphabet[list(group)]) - 1)
    return model + len(data) * entropy(data, group) / math.log(2)


@given(datasets(), st.booleans(), st.sampled_from([2, 9]))
def test_groups_are_those_of_greedy_merging(dataset, restricted, largest):
    alphabet, data = dataset
    everything = itertools.combinations(range(len(alphabet)), 2)
    allowed = [pair for pair in everything if not restricted or sum(pair) % 4]

    def saving(pair):
        a, b, both = (description_length(data, alphabet, g) for g in (*pair, pair[0] + pair[1]))
        is_clique = pairs(list(itertools.product(*pair))) <= pairs(allowed)
        return a + b - both if is_clique and len(pair[0] + pair[1]) <= largest else 0

    groups = [(variable,) for variable in range(len(alphabet))]
    while (
        len(groups) > 1
        and saving(best := max(itertools.combinations(groups, 2), key=saving)) > 1e-9
    ):
        groups = [group for group in groups if group not in best] + [best[0] + best[1]]
    model = {"name": "marginal-product", "max_size": largest}
    edges = {"name": "edges", "edges": allowed} if restricted else "none"
    found = fit(model, data, alphabet, restriction=edges).linkage_sets()
    assert sorted(map(list, found)) == sorted(map(sorted, groups))


def family_score(metric, data, alphabet, child, parents):
    contexts, values = math.prod(alphabet[list(parents)]), alphabet[child]
    cell, total, penalty = metric.tables(len(data), values, contexts)
    scopes = [*parents, child], list(parents)
    cells, totals = (list(Counter(map(tuple, data[:, s].tolist())).values()) for s in scopes)
    return cell[cells].sum() + total[totals].sum() - contexts * penalty


# With enough variables of one alphabet, they are scored side by side.
@settings(max_examples=40)
@given(
    datasets() | datasets((2,), (8, 10)) | datasets((2, 3, 3), (14, 16)),
    st.sampled_from(list(METRICS)),
    st.sampled_from([0, 1, 3]),
)
def test_no_further_edge_would_improve_the_network(dataset, name, most):
    alphabet, data = dataset
    model = {"name": "bayesian-network", "max_parents": most}
    context = context_for(eda.Categorical(alphabet), model, metric=METRICS[name])
    learned = learn(context, data)
    order, parents, tables = learned.conditional_tables()
    graph = nx.DiGraph(learned.edges().tolist())
    graph.add_nodes_from(order)
    assert all(order.tolist().index(u) < order.tolist().index(v) for u, v in graph.edges)
    for child, own in enumerate(map(list, parents)):

        def score(family, child=child):
            return family_score(context.algorithm.metric, data, alphabet, child, family)

        assert len(own) <= most
        assert all(score(own[: i + 1]) > score(own[:i]) for i in range(len(own)))
        for other in set(order) - {child, *own} - nx.descendants(graph, child):
            if len(own) < most and tables[child].size * alphabet[other] <= MOST_CELLS:
                assert score([*own, other]) <= score(own) + 1e-6
        counts = np.zeros(tables[child].shape)
        np.add.at(counts, tuple(data[:, [*own, child]].T), 1)
        counts[counts.sum(axis=-1) == 0] = np.bincount(data[:, child], minlength=alphabet[child])
        assert np.allclose(tables[child], counts / counts.sum(axis=-1, keepdims=True))


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("rows", [20, 700])
def test_all_pairs_give_the_network_that_a_list_of_them_gives(name, rows):
    rng, alphabet = np.random.default_rng(0), np.full(40, 2 + (name == "K2"))
    data = planted_tree(alphabet, rows, rng)[0][:, rng.integers(25, size=40)]  # many are twins
    everything = {"name": "edges", "edges": list(itertools.combinations(range(40), 2))}
    model, metric = {"name": "bayesian-network", "max_parents": 3}, METRICS[name]
    free = fit(model, data, alphabet, metric=metric)
    listed = fit(model, data, alphabet, metric=metric, restriction=everything)
    assert len(free.edges()) >= 15 and np.array_equal(free.edges(), listed.edges())


def tangled(rows=600, seed=0):
    rng, alphabet = np.random.default_rng(seed), np.array([2, 3, 2, 4, 2, 3])
    data = rng.integers(alphabet, size=(rows, 6))
    for child, sources in {2: [0, 1], 3: [1, 2], 4: [3], 5: [0, 3]}.items():
        follows = rng.random(rows) < 0.8
        data[follows, child] = data[follows][:, sources].max(axis=1) % alphabet[child]
    return alphabet, data


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", METRICS)
def test_scores_and_greedy_choices_agree_with_pgmpy(name):
    scores, pandas = pytest.importorskip("pgmpy.structure_score"), pytest.importorskip("pandas")
    alphabet, data = tangled()
    frame = pandas.DataFrame(data, columns=list("abcdef")).astype("category")
    peer = getattr(scores, name)(frame)
    model = {"name": "bayesian-network", "max_parents": 2}
    context = context_for(eda.Categorical(alphabet), model, metric=METRICS[name])

    def theirs(child, parents):
        return peer.local_score("abcdef"[child], tuple("abcdef"[each] for each in parents))

    _, parents, _ = learn(context, data).conditional_tables()
    for child, own in enumerate(parents):
        ours = family_score(context.algorithm.metric, data, alphabet, child, own)
        assert ours == pytest.approx(theirs(child, own))
    # Replay the search: the best edge by pgmpy's scores is always the next of some variable.
    graph = nx.empty_graph(6, nx.DiGraph)
    while True:
        gains = {
            (u, v): theirs(v, [*graph.pred[v], u]) - theirs(v, graph.pred[v])
            for u, v in nx.non_edges(graph)
            if graph.in_degree[v] < 2 and not nx.has_path(graph, v, u)
        }
        best = [edge for edge, gain in gains.items() if gain > max(0, *gains.values()) - 1e-6]
        if not best:
            break
        taken = [(u, v) for u, v in best if u in parents[v][graph.in_degree[v] :][:1]]
        graph.add_edge(*min(taken, key=lambda edge: edge[1]))
    assert len(graph.edges) == sum(map(len, parents)) >= 5


def test_a_warm_start_keeps_the_edges_that_pay_and_drops_the_others():
    rng = np.random.default_rng(0)
    noise = rng.integers(2, size=(2000, 4))
    first, second = noise.copy(), noise.copy()
    first[:, 1], first[:, 2] = first[:, 0] & noise[:, 1], first[:, 3] & noise[:, 2]
    warm = context_for(eda.Binary(4), {"name": "bayesian-network", "warm_start": True})
    before = learn(warm, first)
    assert pairs(before.edges()) == pairs([(0, 1), (2, 3)])
    assert len(learn(warm, second, before).edges()) == 0
    # No single edge reveals a parity, so only a network that has it already can keep it.
    first[:, 2], second[:, 2] = noise[:, 0] | noise[:, 1], noise[:, 0] ^ noise[:, 1]
    first[:, 1] = noise[:, 1]
    before = learn(warm, first)
    assert len(learn(warm, second, before).edges()) == 2
    assert len(learn(context_for(eda.Binary(4), "bayesian-network"), second, before).edges()) == 0


@pytest.mark.parametrize(
    ("model", "module"), [("bayesian-network", search), ("marginal-product", merging)]
)
def test_pausing_the_search_changes_nothing(model, module, monkeypatch):
    alphabet, data = tangled()
    whole = fit(model, data, alphabet).edges()
    monkeypatch.setattr(module, "pairs_per_call", lambda _: 1)
    assert len(whole) and np.array_equal(fit(model, data, alphabet).edges(), whole)


def test_a_planted_lattice_is_recovered():
    rng, side = np.random.default_rng(0), 6
    spins, black = rng.choice([-1, 1], (4000, side, side)), np.indices((side, side)).sum(0) % 2
    for sweep in range(40):
        field = sum(np.roll(spins, step, axis) for step in (1, -1) for axis in (1, 2))
        drawn = np.where(rng.random(spins.shape) < 1 / (1 + np.exp(-0.5 * field)), 1, -1)
        spins = np.where(black == sweep % 2, drawn, spins)
    lattice = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side, periodic=True))
    learned = fit("markov-network", spins.reshape(4000, -1) > 0, [2] * side**2)
    assert pairs(learned.edges()) == pairs(lattice.edges)
    samples, (u, v) = learned.sample(4000, rng), learned.edges().T
    agreement = (spins == np.roll(spins, 1, 1)).mean()
    assert (samples[:, u] == samples[:, v]).mean() == pytest.approx(agreement, abs=0.01)


def test_the_markov_network_cools_with_the_generations():
    data = np.repeat([[0, 0], [0, 1], [1, 1], [1, 0]], [5, 1, 3, 1], axis=0)
    model = {"name": "markov-network", "cooling": 2, "significance": 0}
    context, learned = context_for(eda.Binary(2), model), None
    for generation in (1, 2, 3):
        learned = learn(context, data, learned)
        weights = np.exp(np.array([[0.5, 0.1], [0.1, 0.3]]) * 2 * generation)
        assert learned.tables.probabilities()[1][1] == pytest.approx(
            weights / weights.sum(1)[:, None]
        )

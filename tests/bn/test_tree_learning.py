import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import edacore as eda
from edacore.kernels import jit, pack_rows
from edacore.kernels.threads import using_threads
from edacore_bn.kernels.columns import pack_columns, unpack_columns
from edacore_bn.metrics.counts import BIC, K2, BDe
from edacore_bn.models.decision_trees.features import Features
from edacore_bn.models.decision_trees.model import DecisionTreeNetwork
from edacore_bn.models.decision_trees.trees import LEAF
from edacore_shared.kernels.acyclic import Dag, add_edge, closes_cycle
from edacore_shared.kernels.heap import heap_item, heap_key, heap_pop, heap_push


def plain_score(metric, counts, depth, rows):
    """From the published formulas, without tables."""
    values, total = len(counts), sum(counts)
    penalty = metric.penalty * (values - 1) * math.log(rows) / 2
    if isinstance(metric, BIC):
        return sum(n * math.log(n / total) for n in counts if n) - penalty
    prior = 1 if isinstance(metric, K2) else metric.sample_size / values / 2**depth
    cells = sum(math.lgamma(prior + n) - math.lgamma(prior) for n in counts)
    return cells + math.lgamma(values * prior) - math.lgamma(values * prior + total) - penalty


def assert_greedy(network, data, metric, allowed, of_all_leaves=True):
    """Replay the splits in their order: each must be the best legal one, and none may be left."""
    trees, features, size = network.trees, Features.of(network.alphabet), data.shape[1]
    leaves = {v: (v, np.ones(len(data), bool), 0) for v in range(size)}
    graph, examined = nx.empty_graph(size, nx.DiGraph), 0

    def score(variable, rows, depth):
        counts = np.bincount(data[rows, variable], minlength=network.alphabet[variable])
        return plain_score(metric, counts.tolist(), depth, len(data))

    def gains():
        for node, (variable, rows, depth) in leaves.items():
            for feature, (owner, value) in enumerate(
                zip(features.owners, features.values, strict=True)
            ):
                sides = [rows & ((data[:, owner] == value) == side) for side in (0, 1)]
                legal = allowed(owner, variable) and not nx.has_path(graph, variable, owner)
                if legal and all(side.any() for side in sides) and np.ptp(data[rows, variable]):
                    after = sum(score(variable, side, depth + 1) for side in sides)
                    yield (node, feature), after - score(variable, rows, depth)

    inner = np.flatnonzero(trees.test != LEAF)
    for node in inner[np.argsort(trees.child[inner])]:
        options, feature = dict(gains()), trees.test[node]
        best = max(gain for (leaf, _), gain in options.items() if of_all_leaves or leaf == node)
        assert 0 < options[node, feature] == pytest.approx(best, rel=1e-5)
        variable, rows, depth = leaves.pop(node)
        graph.add_edge(features.owners[feature], variable)
        passing = data[:, features.owners[feature]] == features.values[feature]
        for side in (0, 1):
            leaves[trees.child[node] + side] = variable, rows & (passing == side), depth + 1
        examined += rows.sum() * sum(allowed(v, variable) for v in range(size) if v != variable)
    assert max(dict(gains()).values(), default=0) < 1e-5
    assert sorted(graph.edges) == sorted(map(tuple, network.edges().tolist()))
    for node, (variable, rows, _) in leaves.items():
        counts = np.bincount(data[rows, variable], minlength=trees.sizes.shape[1])
        assert (trees.sizes[node] == counts).all()
    return examined + len(data) * sum(
        allowed(u, v) for u in range(size) for v in range(size) if u != v
    )


@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=5),
    st.sampled_from([BDe(), K2(penalty=0.2), BIC()]),
    st.integers(1, 200),
    st.booleans(),
    st.sampled_from(["greedy", "spanning-tree"]),
    st.integers(0, 999),
)
def test_learning_is_the_plain_search(alphabet, metric, rows, restricted, order, seed):
    space, rng = eda.Categorical(alphabet), np.random.default_rng(seed)
    data = space.random(6, rng)[rng.integers(6, size=rows)]
    data = np.where(rng.random(data.shape) < 0.15, space.random(rows, rng), data)
    chain = {"name": "edges", "edges": [(v, v + 1) for v in range(len(alphabet) - 1)]}
    model = DecisionTreeNetwork(order=order)
    parts = {"model": model, "metric": metric, "restriction": [chain] * restricted}
    problem = eda.Problem(space)
    context = eda.Context.standalone(problem, eda.compose(parts, problem, root="model"), 0)
    counted = {}
    context.count = counted.__setitem__
    network = model.learn(eda.Population(data, np.zeros(rows)), None, context)
    ranks, greedy = np.argsort(network.order), order == "greedy"

    def allowed(u, v):
        return (abs(u - v) == 1 or not restricted) and (greedy or ranks[u] < ranks[v])

    examined = assert_greedy(network, data, metric, allowed, of_all_leaves=greedy)
    assert counted == {"bits_examined": examined} or not greedy


@given(st.integers(0, 999))
def test_the_order_is_that_of_prims_algorithm(seed):
    rng, metric = np.random.default_rng(seed), BIC()
    data = (rng.random((300, 3)) @ rng.normal(size=(3, 7)) > rng.normal(size=(300, 7))).astype(int)
    data[:2] = [[0], [1]]

    def gain(parent, child):
        sides = [np.bincount(data[data[:, parent] == side, child], minlength=2) for side in (0, 1)]
        after = sum(plain_score(metric, side.tolist(), 1, len(data)) for side in sides)
        return after - plain_score(metric, sum(sides).tolist(), 0, len(data))

    order = DecisionTreeNetwork(order="spanning-tree").fit(data, metric=metric).distribution.order
    for rank in range(1, len(order)):
        pulls = [max(gain(left, placed) for placed in order[:rank]) for left in order[rank:]]
        assert pulls[0] == pytest.approx(max(pulls), abs=1e-3)


def test_ordered_trees_do_not_depend_on_the_threads_or_on_the_room_for_nodes():
    rng = np.random.default_rng(0)
    data = rng.integers(2, size=(100, 600))[rng.integers(100, size=200)]
    model, learned = DecisionTreeNetwork(order="spanning-tree"), []
    for threads in (1, 3):
        with using_threads(threads):
            learned.append(model.fit(data, metric=K2(penalty=0)).distribution)
    assert all(map(np.array_equal, learned[0].nodes, learned[1].nodes))
    assert len(learned[0].trees.test) > 25 * 600


@pytest.mark.parametrize("alphabet", [[2, 2, 2, 2, 2], [3, 1, 2, 5]])
def test_samples_follow_the_product_of_the_leaves(alphabet):
    space, rng = eda.Categorical(alphabet), np.random.default_rng(0)
    data = space.random(7, rng)[rng.integers(7, size=500)]
    data = np.where(rng.random(data.shape) < 0.05, space.random(500, rng), data)
    model = DecisionTreeNetwork().fit(data, space)
    trees, features = model.distribution.trees, Features.of(space.alphabet)

    def chance(x, node):
        if (feature := trees.test[node]) == LEAF:
            return trees.sizes[node, x[trees.variable[node]]] / trees.sizes[node].sum()
        return chance(
            x, trees.child[node] + (x[features.owners[feature]] == features.values[feature])
        )

    chances = np.array(
        [math.prod(chance(x, v) for v in range(len(x))) for x in np.ndindex(*alphabet)]
    )
    drawn = np.ravel_multi_index(model.sample(100_001, seed=1).T, alphabet)
    counts, possible = np.bincount(drawn, minlength=len(chances)), chances > 0
    assert model.graph().number_of_edges() > 1 and not counts[~possible].any()
    assert stats.chisquare(counts[possible], 100_001 * chances[possible]).pvalue > 0.001


def test_trees_hold_a_dependence_in_one_context_only():
    """A full table would need 2**5 rows for what a tree says in 6 leaves."""
    data = np.random.default_rng(0).integers(2, size=(4000, 6))
    data[:, 5] = data[:, :5].all(axis=1)
    star = {"name": "edges", "edges": [(v, 5) for v in range(5)]}
    trees = DecisionTreeNetwork().fit(data, restriction=star).distribution.trees
    assert (trees.test == LEAF).sum() <= 11


@given(st.integers(1, 200), st.integers(1, 200), st.integers(0, 99))
def test_packing_by_column(rows, width, seed):
    bits = np.random.default_rng(seed).integers(2, size=(rows, width), dtype=np.uint8)
    assert (pack_columns(bits) == pack_rows(bits.T)).all()
    assert (unpack_columns(pack_columns(bits), rows) == bits).all()


@jit
def _add_legal(dag, edges, legal):
    for i in range(len(edges)):
        legal[i] = not closes_cycle(dag, edges[i, 0], edges[i, 1])
        if legal[i]:
            add_edge(dag, edges[i, 0], edges[i, 1])


@given(st.integers(1, 40), st.integers(0, 999))
def test_the_cycle_test_agrees_with_networkx(size, seed):
    edges = np.random.default_rng(seed).integers(size, size=(5 * size, 2))
    dag, legal, graph = (
        Dag.empty(size, len(edges)),
        np.empty(len(edges), bool),
        nx.empty_graph(size, nx.DiGraph),
    )
    _add_legal(dag, edges, legal)
    for (parent, child), accepted in zip(edges, legal, strict=True):
        assert accepted != nx.has_path(graph, child, parent)
        graph.add_edges_from([(parent, child)] * int(accepted))
    places = np.argsort(dag.order())
    assert all(places[parent] < places[child] for parent, child in graph.edges)


@jit
def _heap_sort(gains, heap, items):
    for item in range(len(gains)):
        heap_push(heap, item, heap_key(gains[item], item))
    for rank in range(len(gains)):
        items[rank] = heap_item(heap[0])
        heap_pop(heap, len(gains) - rank)


@given(st.lists(st.integers(1, 9), max_size=50))
def test_the_heap_sorts(gains):
    gains, items = np.array(gains) / 3, np.empty(len(gains), int)
    _heap_sort(gains, items.copy(), items)
    assert (items == np.argsort(-gains, kind="stable")).all()

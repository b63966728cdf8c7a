from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.kernels.entropies import Entropies
from edacore_bn.kernels.sets import clusters
from edacore_bn.models.linkage_tree import clustering
from edacore_bn.models.linkage_tree import model as tree
from edacore_bn.models.linkage_tree.model import LinkageTree


def correlated(seed, size=9, values=2):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(600, 4)) @ rng.normal(size=(4, size)) + rng.normal(size=(600, size))
    return np.digitize(latent, np.arange(values - 1)).astype(np.uint8)


def similarities(genomes):
    entropies = Entropies(genomes)
    return np.add.outer(entropies.single, entropies.single) / entropies.matrix() - 1


def plain_clusters(size, score):
    """Merge the best pair, again and again. A pair that scores None cannot merge."""
    current, made = [frozenset([v]) for v in range(size)], set()
    while scored := [(s, a, b) for a, b in combinations(current, 2) if (s := score(a, b))]:
        _, a, b = max(scored, key=lambda each: each[0])
        current = [each for each in current if each not in (a, b)] + [a | b]
        made.add(a | b)
    return {each for each in made if len(each) < size}


def as_sets(size, merges):
    members, starts, stops = clusters(size, merges, prune=False, singletons=False, thin=False)
    return {frozenset(members[a:b].tolist()) for a, b in zip(starts, stops, strict=True)}


def learned(data, **parts):
    model = LinkageTree().fit(data, seed=0, **parts)
    return model, {tuple(each.tolist()) for each in model.distribution.linkage_sets()}


@given(st.integers(0, 999), st.sampled_from([2, 3]))
def test_all_pairs_cluster_as_plain_average_linkage(seed, values):
    genomes = correlated(seed, values=values)
    similar = similarities(genomes)
    expected = plain_clusters(9, lambda a, b: similar[np.ix_([*a], [*b])].mean())
    assert as_sets(9, clustering.merge_all_pairs(Entropies(genomes))) == expected


@given(st.integers(0, 999), st.integers(0, 30))
def test_a_graph_clusters_by_the_discounted_mean_of_its_edges(seed, edges):
    genomes = correlated(seed)
    graph = eda.Graph.from_edges(9, np.random.default_rng(seed).integers(9, size=(edges, 2)))
    similar, linked = similarities(genomes), graph.matrix() == 1

    def score(a, b):
        between = np.ix_([*a], [*b])
        joined = similar[between][linked[between]]
        return joined.mean() / (len(a | b) + 1) ** 0.5 if len(joined) else None

    merges = clustering.merge_along(graph, Entropies(genomes))
    assert as_sets(9, merges) == plain_clusters(9, score)


def test_nearest_pairs_are_the_most_similar():
    genomes = correlated(1, size=20)
    nearest = np.argsort(-similarities(genomes), axis=1)[:, 1:4]
    expected = eda.Graph.from_edges(20, np.column_stack([np.arange(20).repeat(3), nearest.ravel()]))
    found = clustering.nearest_pairs(Entropies(genomes), 3)
    assert found.edges().tolist() == expected.edges().tolist()


@pytest.mark.parametrize("most_dense", [2048, 10])
@pytest.mark.parametrize("values", [2, 7])
def test_planted_groups_are_sets_and_the_graph(monkeypatch, most_dense, values):
    monkeypatch.setattr(tree, "_MOST_DENSE", most_dense)
    data = np.random.default_rng(0).integers(values, size=(200, 6)).repeat(4, axis=1)
    model, sets = learned(data)
    groups = {tuple(range(first, first + 4)) for first in range(0, 24, 4)}
    assert {each for each in sets if len(each) <= 4} == groups
    assert {tuple(sorted(each)) for each in nx.connected_components(model.graph())} == groups


def test_a_restriction_keeps_sets_connected_through_allowed_pairs():
    data = np.random.default_rng(0).integers(2, size=(100, 4)).repeat(3, axis=1)
    allowed = nx.Graph([(v, v + 3) for v in range(9)] + [(0, 1)])
    model, sets = learned(data, restriction={"name": "edges", "edges": allowed})
    assert all(nx.is_connected(allowed.subgraph(each)) for each in sets)
    assert {(0, 1), (2, 5, 8, 11)} <= sets
    assert list(model.graph().edges) == [(0, 1)]


def test_hints_outweigh_chance():
    entropies = Entropies(np.random.default_rng(0).integers(2, size=(40, 12), dtype=np.uint8))
    hints = np.array([[3, 7], [7, 3], [0, 11], [11, 0]])
    dense = clustering.merge_all_pairs(entropies, hints)
    sparse = clustering.merge_along(eda.Graph.complete(12), entropies, hints)
    assert {frozenset([3, 7]), frozenset([0, 11])} <= as_sets(12, dense) & as_sets(12, sparse)


def test_it_has_no_sampler_of_its_own():
    assert learned(correlated(0))[0].is_refitted
    with pytest.raises(eda.ConfigError, match="exact-sampling"):
        eda.minimize(sum, eda.Binary(4), algorithm={"model": "linkage-tree"})


def test_thinning_keeps_the_sets_of_a_long_chain_small_in_all():
    merges = np.array([[0, 1, 0]] + [[998 + leaf, leaf, 0] for leaf in range(2, 1000)])
    _, starts, stops = clusters(1000, merges, prune=True, singletons=False, thin=True)
    assert set(range(2, 65)) <= set(stops - starts)
    assert 4000 < (stops - starts).sum() < 7000


def test_large_clusters_that_absorb_others_still_give_connected_sets(monkeypatch):
    monkeypatch.setattr(clustering, "_LARGE", 4)
    lattice = nx.convert_node_labels_to_integers(nx.grid_2d_graph(8, 8))
    graph = eda.Graph.from_edges(64, np.array(lattice.edges))
    merges = clustering.merge_along(graph, Entropies(correlated(0, size=64)))
    assert sorted(merges[:, :2].ravel()) == list(range(126))
    assert all(nx.is_connected(lattice.subgraph(each)) for each in as_sets(64, merges))

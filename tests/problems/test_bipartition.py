import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda
from edacore_problems.problems.graphs.bipartition import balance


def built(**options):
    return eda.load_config({"problem": {"name": "bipartition", **options}}).problem.build()


def greedy_outcomes(graph, larger):
    """What is left of the larger side, for every way to break the ties."""
    sides = {frozenset(larger)}
    for _ in range((2 * len(larger) - len(graph)) // 2):
        cuts = [{side - {v}: nx.cut_size(graph, side - {v}) for v in side} for side in sides]
        sides = {side for each in cuts for side in each if each[side] == min(each.values())}
    return sides


@settings(deadline=None)
@given(st.lists(st.integers(0, 1), min_size=1, max_size=11), st.floats(0, 1), st.integers(0, 99))
def test_balancing_makes_the_fewest_moves_and_each_is_the_cheapest(sides, density, seed):
    graph, genomes = nx.gnp_random_graph(len(sides), density, seed), np.array([sides], np.uint8)
    side = int(2 * sum(sides) > len(sides))
    expected = greedy_outcomes(graph, np.flatnonzero(genomes[0] == side).tolist())
    edges = eda.Graph.from_edges(len(sides), np.array(graph.edges))
    balance(genomes, edges, np.random.default_rng(seed))
    assert abs(2 * int(genomes.sum()) - len(sides)) <= 1
    assert frozenset(np.flatnonzero(genomes[0] == side).tolist()) in expected


def test_ties_are_broken_at_random():
    genomes = np.ones((2000, 6), np.uint8)
    built(size=6, edges=0).repair(genomes, np.random.default_rng(0))
    assert genomes.mean(axis=0) == pytest.approx(0.5, abs=0.05)


def test_a_grid_is_cut_across_its_narrow_side():
    grid = {"name": "bipartition", "shape": [4, 10]}
    result = eda.run({"problem": grid}, max_evaluations=3000, seed=0)
    lattice = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 10))
    assert result.value == nx.cut_size(lattice, np.flatnonzero(result.x).tolist()) == 4
    assert result.x.sum() == 20


def test_it_takes_one_source_of_a_graph(tmp_path):
    (file := tmp_path / "two.col").write_text("p edge 4 3\ne 1 2\ne 3 4\ne 2 3\n")
    problem = {"name": "bipartition", "file": file}
    assert eda.run({"problem": problem}, max_evaluations=50, seed=0).value == 1
    assert len(built(size=9, edges=12).data["partition_edges"]) == 12
    with pytest.raises(eda.ConfigError, match="give either"):
        built(size=9)

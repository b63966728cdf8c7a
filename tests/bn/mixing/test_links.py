"""Probing for links, and the window that moves along them."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.local_search.black_box.probing import LinkageProbing, found_links
from edacore_bn.local_search.black_box.window import LinkageWindow, plan_route, slide
from tests.bn.mixing.support import (
    all_strings,
    build,
    context_for,
    drive,
    problem_of,
    random_structure,
)


@pytest.mark.parametrize("values", [2, 4])
def test_probing_finds_most_links_and_no_false_one(values):
    structure = random_structure(np.random.default_rng(0), 30, 3, values)
    context = context_for(problem_of(structure).as_black_box())
    steps = LinkageProbing().improve(context.space.random(300, context.rng), None, context)
    drive(steps, lambda genomes: np.exp(structure.evaluate(genomes) / 9))
    links = found_links(context)
    assert (structure.matrix()[tuple(links.T)] == 1).all()
    assert len(links) > 0.7 * len(structure.graph.neighbours)


def test_probing_soon_stops_where_it_finds_nothing():
    context = context_for(build(name="onemax", size=60).as_black_box())
    steps = LinkageProbing().improve(context.space.random(500, context.rng), np.zeros(500), context)
    _, batches = drive(steps, lambda genomes: genomes.sum(axis=1))
    assert found_links(context) is None
    assert sum(map(len, batches)) < 300


def test_probing_is_put_off_where_everything_interacts():
    context = context_for(eda.Problem(eda.Binary(200)))
    weights = context.rng.normal(size=(200, 200))
    steps = LinkageProbing().improve(context.space.random(100, context.rng), np.zeros(100), context)
    _, batches = drive(steps, lambda x: np.vecdot((x - 0.5) @ weights, x - 0.5))
    assert sum(map(len, batches)) < 1000


def band(rng, size, width, values):
    """Random tables over each run of `width + 1` variables."""
    scopes = [np.arange(first, first + width + 1) for first in range(size - width)]
    tables = [rng.integers(-99, 100, [values] * (width + 1)) for _ in scopes]
    return eda.Structure.from_tables(np.full(size, values), scopes, tables)


def slid(structure, most, order, rng):
    """The cost at the start, the solution at the end, the route and all trials."""
    context = context_for(problem_of(structure).as_black_box())
    genomes = context.space.random(1, rng)
    before = structure.evaluate(genomes)
    solution = eda.Population(genomes, before.copy())
    route = plan_route(structure.graph, structure.alphabet, most, order)
    _, batches = drive(slide(route, solution, context), structure.evaluate)
    return before[0], solution, route, np.concatenate([genomes, *batches])


@given(st.integers(0, 999), st.sampled_from([(12, 1, 2), (12, 3, 2), (7, 2, 3)]))
def test_one_pass_along_a_band_gives_the_optimum(seed, shape):
    (size, width, values), rng = shape, np.random.default_rng(seed)
    structure = band(rng, *shape)
    _, solution, route, trials = slid(structure, values**width, np.arange(size), rng)
    assert solution.costs[0] == structure.evaluate(all_strings(size, values)).min()
    assert route.coverage == 1 and len(trials) <= size * values**width * (values - 1)


@given(st.integers(0, 999), st.sampled_from([2, 3, 17]), st.sampled_from([2, 9, 64]))
def test_a_pass_over_any_graph_ends_on_its_best_trial(seed, values, most):
    rng = np.random.default_rng(seed)
    structure = random_structure(rng, 12, 2, values)
    before, solution, route, trials = slid(structure, most, rng.permutation(12), rng)
    assert solution.costs[0] == structure.evaluate(solution.genomes)[0] <= before
    assert solution.costs[0] == structure.evaluate(trials).min()
    assert route.moves[:, -1].max(initial=0) <= most * values


@pytest.mark.parametrize(("shape", "works"), [((100, 2), True), ((8, 8, 8), False)])
def test_the_window_rests_where_it_would_span_too_few_links(shape, works):
    lattice = nx.convert_node_labels_to_integers(nx.grid_graph(shape))
    graph = eda.Graph.from_edges(len(lattice), np.array(lattice.edges))
    context = context_for(eda.Problem(eda.Binary(graph.size), distances=graph))
    genomes, costs = context.space.random(10, context.rng), np.zeros(10)
    drive(LinkageProbing().improve(genomes, costs, context), None)
    _, batches = drive(LinkageWindow().improve(genomes, costs, context), lambda x: x.sum(axis=1))
    assert bool(batches) == works

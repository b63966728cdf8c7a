"""Each problem against its definition in plain Python."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edacore_problems.problems.binary.knapsack import knapsack_problem
from edacore_problems.readers.knapsacks import Items
from tests.problems.combinatorial.samples import best_of_all, build, everything, scores, written

SIZE = 6
literals = st.integers(-SIZE, SIZE).filter(bool)
clauses = st.lists(st.tuples(st.integers(0, 9), st.lists(literals, max_size=5)), max_size=12)
graphs = st.sets(st.sampled_from(list(itertools.combinations(range(SIZE), 2))))


def graph_problem(kind, edges, folder, size=SIZE, **options):
    text = f"p edge {size} {len(edges)}\n" + "".join(f"e {u + 1} {v + 1}\n" for u, v in edges)
    return build(kind, file=written(folder, "graph", text), **options)


def repaired(problem, genomes):
    genomes = genomes.copy()
    problem.repair(genomes, np.random.default_rng(0))
    return genomes


@given(clauses=clauses)
def test_maxsat_reports_hard_clauses_as_violations_and_its_structure_penalises_them(
    clauses, tmp_path
):
    body = "".join(f"{weight} {' '.join(map(str, clause))} 0\n" for weight, clause in clauses)
    file = written(tmp_path, "a.wcnf", f"p wcnf {SIZE} {len(clauses)} 8\n{body}")
    problem = build("maxsat", file=file)
    genomes = everything(problem)
    (values, violations), sums = scores(problem, genomes), problem.structure.evaluate(genomes)
    for x, value, violation in zip(genomes, values, violations, strict=True):
        failed = [w for w, clause in clauses if all(x[abs(i) - 1] != (i > 0) for i in clause)]
        assert (value, violation) == (sum(w for w in failed if w < 8), sum(w >= 8 for w in failed))
    assert (sums == values)[violations == 0].all()
    assert (sums[violations > 0] > values.max()).all()


@given(edges=graphs)
def test_repair_makes_maximal_cliques_and_leaves_them_alone(edges, tmp_path):
    def is_clique(members):
        return set(itertools.combinations(sorted(members), 2)) <= edges

    problem = graph_problem("clique", edges, tmp_path)
    cliques = repaired(problem, everything(problem))
    for x, value in zip(cliques, problem.evaluate(cliques), strict=True):
        members = set(np.flatnonzero(x).tolist())
        assert is_clique(members) and value == len(members)
        assert not any(is_clique(members | {v}) for v in set(range(SIZE)) - members)
    assert (repaired(problem, cliques) == cliques).all()
    assert problem.structure.evaluate(everything(problem)).max() == best_of_all(problem)


@given(edges=graphs)
def test_repair_colours_by_first_fit_in_the_order_of_the_classes(edges, tmp_path):
    problem = graph_problem("coloring", edges, tmp_path)
    genomes = problem.space.random(20, np.random.default_rng(0))
    proper = repaired(problem, genomes)
    for x, y, value, violation in zip(genomes, proper, *problem.evaluate(proper), strict=True):
        colors = {}
        for v in sorted(range(SIZE), key=x.__getitem__):
            taken = {colors[u] for u in colors if (min(u, v), max(u, v)) in edges}
            colors[v] = min(set(range(SIZE)) - taken)
        assert y.tolist() == [colors[v] for v in range(SIZE)]
        assert (value, violation) == (len(set(y)), 0)
    assert (repaired(problem, proper) == proper).all()
    assert problem.optimum <= best_of_all(graph_problem("clique", edges, tmp_path))


@given(edges=graphs)
def test_with_fixed_colours_conflicts_are_the_value_and_the_violation(edges, tmp_path):
    problem = graph_problem("coloring", edges, tmp_path, colors=3)
    genomes = everything(problem)[::7]
    conflicts = [sum(x[u] == x[v] for u, v in edges) for x in genomes]
    assert np.array_equal(problem.evaluate(genomes), [conflicts, conflicts])


def test_a_hub_does_not_widen_the_genome(tmp_path):
    star = graph_problem("coloring", [(0, v) for v in range(1, 400)], tmp_path, size=400)
    assert star.space.dtype == np.uint8
    genomes = repaired(star, star.space.random(3, np.random.default_rng(0)))
    assert np.array_equal(star.evaluate(genomes), [[2] * 3, [0] * 3])


@given(seed=st.integers(0, 999), rows=st.integers(1, 3))
def test_knapsack_repair_drops_the_worst_items_and_adds_the_best(seed, rows):
    rng = np.random.default_rng(seed)
    profits, weights = 1 + rng.random(SIZE), rng.integers(1, 9, (rows, SIZE)).astype(float)
    capacities = rng.integers(1, 30, rows).astype(float)
    problem = knapsack_problem(Items(profits, weights, capacities))
    best_first = np.argsort(-profits / (weights.T / capacities).sum(axis=1))
    genomes = everything(problem)
    for x, mended in zip(genomes.copy(), repaired(problem, genomes), strict=True):
        for item in best_first[::-1]:
            x[item] &= (weights @ x <= capacities).all()
        for item in best_first:
            x[item] |= (weights @ x + weights[:, item] <= capacities).all()
        assert (x == mended).all()
    (values, excess), sums = problem.evaluate(genomes), problem.structure.evaluate(genomes)
    assert values == pytest.approx(genomes @ profits)
    assert (excess == np.maximum(genomes @ weights.T - capacities, 0).sum(axis=1)).all()
    assert (sums == values)[excess == 0].all() and excess[sums.argmax()] == 0


@given(size=st.integers(1, 9), k=st.integers(0, 8), seed=st.integers(0, 99), shuffled=st.booleans())
def test_the_optimum_of_an_adjacent_landscape_is_exact(size, k, seed, shuffled):
    problem = build("nk", size=size, k=k % size, seed=seed, shuffled=shuffled)
    assert problem.optimum == best_of_all(problem)
    genomes = problem.space.random(20, np.random.default_rng(seed))
    assert (problem.evaluate(genomes) == problem.structure.evaluate(genomes)).all()


def test_a_random_landscape_has_k_other_neighbours_for_each_bit():
    problem = build("nk", size=30, k=3, neighborhood="random")
    scopes = problem.structure.variables.reshape(30, 4)
    assert (scopes[:, 0] == np.arange(30)).all() and all(len(set(row)) == 4 for row in scopes)
    assert problem.optimum is None and len(problem.structure.graph.edges()) > 30 * 3

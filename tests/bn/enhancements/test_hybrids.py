from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda
from edacore.kernels import Lanes
from edacore_bn.local_search.model_led.loopy import least_by_beliefs
from edacore_bn.local_search.structured import cluster_exact as clusters
from edacore_bn.local_search.structured import forest_exact as forests
from tests.bn.enhancements.samples import GLASS, TRAP, built, solve, traps

STRINGS = np.array(list(product([0, 1], repeat=9)), np.uint8)


def random_quadratic(rng, whole):
    scopes = [rng.permutation(9)[:2] for _ in range(rng.integers(1, 30))]
    tables = [rng.integers(-2, 3, (2, 2)) if whole else rng.normal(size=(2, 2)) for _ in scopes]
    return eda.Structure.from_tables(np.full(9, 2), scopes, tables)


@settings(deadline=None)
@given(st.integers(0, 9999), st.booleans(), st.sampled_from([1.0, -1.0]))
def test_a_cluster_gets_its_best_values_and_no_energy_rises(seed, whole, sign):
    rng = np.random.default_rng(seed)
    structure = random_quadratic(rng, whole)
    bonds, costs = clusters.Bonds.of(structure.quadratic, sign), sign * structure.evaluate(STRINGS)
    row, scratch = rng.integers(512), clusters.Scratch.empty(bonds)
    x, (gain, reads) = STRINGS[[row]], np.empty((2, 1))
    clusters.settle_rows(x, np.array([0]), bonds, np.uint64(seed), scratch, gain, reads)
    outside = scratch.gauges == 0
    reachable = (STRINGS[:, outside] == STRINGS[row, outside]).all(axis=1)
    assert outside.sum() < 9 and (x[0, outside] == STRINGS[row, outside]).all()
    assert sign * structure.evaluate(x)[0] == pytest.approx(costs[reachable].min())
    assert 0 <= gain[0] == pytest.approx(costs[row] - costs[reachable].min())


@settings(deadline=None)
@given(st.integers(0, 9999), st.booleans(), st.integers(1, 64))
def test_a_forest_gets_its_best_values_in_every_row(seed, whole, count):
    rng = np.random.default_rng(seed)
    structure, before = random_quadratic(rng, whole), STRINGS[rng.integers(512, size=count)]
    couplings, costs, after = structure.couplings, structure.evaluate(STRINGS), before.copy()
    lanes, forest = Lanes.empty(9, couplings.weights.dtype), forests.Forest.empty(couplings)
    forest.order[:], idle = 9, np.zeros(count, int)
    rule = forests.Rule(1e-9, 5, 1, idle, np.zeros(count))
    forests.settle_blocks((0, 1), after, couplings, rule, np.uint64(seed), (lanes, forest))
    outside = ~np.isin(np.arange(9), forest.order)
    assert outside.sum() < 8 and (after[:, outside] == before[:, outside]).all()
    least = [costs[(STRINGS[:, outside] == x[outside]).all(axis=1)].min() for x in before]
    assert structure.evaluate(after) == pytest.approx(least)
    assert ((idle == 0) == (structure.evaluate(before) - least > 1e-9)).all()


@pytest.mark.parametrize(("name", "header"), [("spin-glass", ""), ("maxcut", "200 199\n")])
def test_forests_solve_a_chain_in_either_direction(name, header, tmp_path):
    bonds = "".join(f"{u} {u + 1} 1\n" for u in range(1, 200))
    (file := tmp_path / "chain.txt").write_text(header + bonds)
    problem, once = {"name": name, "file": file}, {"max_generations": 1}
    assert abs(solve(problem, "hboa", 70, once, local_search="forest-exact").value) == 199
    assert abs(solve(problem, "hboa", 70, once, local_search="dhc").value) < 199


def test_one_cluster_solves_a_lattice_without_frustration(tmp_path):
    rng, edges = (
        np.random.default_rng(0),
        built(GLASS | {"shape": [20, 20]}).structure.graph.edges(),
    )
    spins, file = rng.choice([-1, 1], 400), tmp_path / "mattis.txt"
    file.write_text("".join(f"{u} {v} {spins[u] * spins[v]}\n" for u, v in edges))
    problem, once = {"name": "spin-glass", "file": file}, {"max_generations": 1}
    assert solve(problem, "hboa", 2, once, local_search="cluster-exact").value == -len(edges)
    assert solve(problem, "hboa", 2, once, local_search="dhc").value > -len(edges)


@pytest.mark.parametrize("search", ["cluster-exact", "forest-exact"])
def test_clusters_are_refused_for_larger_terms(search):
    with pytest.raises(eda.ConfigError, match="at most two bits"):
        solve(TRAP, "hboa", 10, local_search=search)


@pytest.mark.parametrize(
    "parts",
    [
        {"local_search": "building-blocks"},
        {"sampler": "time-continuation"},
        {"sampler": {"name": "time-continuation", "choice": "mutation"}},
    ],
)
def test_one_model_is_enough_for_mutation(parts):
    assert solve(TRAP, "ecga", 4000, {"max_generations": 2}, **parts).value == 30
    assert solve(TRAP, "umda", 4000, {"max_generations": 2}, **parts).value < 30


def test_under_heavy_noise_time_continuation_chooses_generations():
    def run(noise, choice, **options):
        problem = {"name": "onemax", "size": 50, "noise": noise}
        sampler = {"name": "time-continuation", "choice": choice, **options}
        return solve(problem, "umda", 400, {"max_generations": 10}, sampler=sampler)

    quiet = run(0, "auto")
    assert (quiet.value, quiet.counters["mutation_passes"]) == (50, 1) and quiet.evaluations <= 450
    generations, mutation = run(100, "auto", share=1000), run(100, "mutation")
    assert run(0.05, "auto").counters["mutation_passes"] > 0
    assert generations.counters == {"generations_sampled": 9}
    assert mutation.evaluations > 3 * generations.evaluations


@pytest.mark.parametrize(
    "search",
    [
        {"name": "substructural", "fraction": 0.01},
        {"name": "substructural", "fraction": 0.01, "acceptance": "estimated"},
        {"name": "substructural", "fraction": 0.01, "fit": "least-squares"},
        {"name": "loopy"},
        {"name": "loopy", "fit": "least-squares"},
    ],
)
def test_a_network_leads_the_search_to_the_optimum_early(search):
    parts = {"restriction": "edges", "keywords": {"max_generations": 3}}
    assert solve(TRAP, "boa", 5000, local_search=search, **parts).value == 30
    assert solve(TRAP, "boa", 5000, **parts).value < 30


@settings(deadline=None)
@given(st.integers(0, 9999))
def test_belief_propagation_is_exact_without_loops(seed):
    rng = np.random.default_rng(seed)
    alphabet, scopes = rng.integers(1, 4, 7), [[0, 1, 2], [3, 2], [4, 1, 5], [6], [5, 6]]
    tables = [rng.integers(4, size=alphabet[scope]) for scope in scopes]  # with many ties
    structure = eda.Structure.from_tables(alphabet, scopes, tables)
    everything = np.array(list(product(*map(range, alphabet))), np.uint8)
    found = least_by_beliefs(structure, 500, rng).astype(np.uint8)
    assert structure.evaluate(found[None])[0] == structure.evaluate(everything).min()


@pytest.mark.parametrize("name", ["decision-tree-network", "bayesian-network", "tree"])
def test_dependents_follow_a_mutation(name):
    first = np.repeat([0, 1, 2], [700, 200, 100])
    data = np.column_stack([first, first, first * 0])
    fitted = eda.Model.model_validate(name).fit(data, eda.Categorical([3, 3, 2]), seed=0)
    drawn = fitted.distribution.mutated(0.1).sample(50_000, np.random.default_rng(0))
    # Mutation without resampling would leave 81.5% alike.
    assert (drawn[:, 0] == drawn[:, 1]).mean() == pytest.approx(0.9, abs=0.01)
    assert drawn[:, 2].mean() == pytest.approx(0.1, abs=0.01)


def test_mutation_brings_back_a_lost_value():
    def run(**parts):
        algorithm = {"preset": "hboa", "population": 20, **parts}
        start = {"initial": [[1] * 9 + [0]] * 19 + [[0] * 10], "max_generations": 30, "seed": 0}
        return eda.maximize(traps, eda.Binary(10), vectorized=True, algorithm=algorithm, **start)

    assert run().value < run(sampler="resampled-mutation").value == 10

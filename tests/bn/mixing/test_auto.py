import networkx as nx
import numpy as np
import pytest

import edacore as eda
from edacore.testing import check
from tests.bn.mixing.support import build, traps
from tests.core.samples import same
from tests.instances import INSTANCES, needs_instances

TRAP = {"name": "trap", "size": 100, "shuffled": True}
NK = {"name": "nk", "size": 60, "shuffled": True}


def evaluations(problem, algorithm="auto", seeds=7):
    config = {"problem": problem, "algorithm": algorithm, "stop": {"max_evaluations": 400_000}}
    results = [eda.run(config | {"seed": seed}) for seed in range(seeds)]
    assert {result.stop_reason for result in results} == {"optimum"}
    return np.median([result.evaluations for result in results])


def maximize(function, space, budget, **keywords):
    return eda.maximize(function, space, max_evaluations=budget, **{"seed": 0} | keywords)


@pytest.mark.parametrize(
    ("problem", "most"), [(TRAP, 7500), ({"name": "hiff", "size": 128}, 20_000), (NK, 14_000)]
)
def test_black_boxes_are_solved_in_few_evaluations(problem, most):
    assert evaluations(problem | {"black_box": True}, seeds=25) <= most


def test_structure_makes_it_cheaper_still():
    assert evaluations(TRAP) < 1000
    assert evaluations(NK) < 10_000


def test_gomea_solves_traps_and_needs_its_tree_for_that():
    problem = TRAP | {"size": 40, "black_box": True}
    assert evaluations(problem, "gomea", 3) < 40_000
    blind = {"preset": "gomea", "restriction": {"name": "edges", "edges": []}}
    config = {"seed": 0, "problem": problem, "algorithm": blind}
    assert eda.run(config, max_evaluations=40_000).value < 40


def test_optimal_mixing_takes_the_sets_of_another_model():
    algorithm = {"preset": "ecga", "sampler": "optimal-mixing", "population": 800}
    assert maximize(traps, eda.Binary(20), 30_000, algorithm=algorithm, target=20).value == 20


def test_a_monotone_transform_changes_nothing_for_the_pyramid():
    evaluate, runs = build(**NK).evaluate, []
    for transform in (np.positive, np.exp, lambda value: -1 / value):
        runs.append([])

        def objective(x, transform=transform):
            runs[-1].append(x.tobytes())
            return transform(evaluate(x.astype(np.uint8)))

        pyramid = {"preset": "auto", "strategy": "pyramid"}
        maximize(objective, eda.Binary(60), 20_000, vectorized=True, algorithm=pyramid)
    assert runs[0] == runs[1] == runs[2]


@pytest.mark.parametrize("size", [50, 100, 1000])
def test_200_evaluations_beat_random_search(size):
    space = eda.Binary(size)
    for seed in range(5):
        drawn = traps(space.random(200, np.random.default_rng(seed))).max()
        assert maximize(traps, space, 200, seed=seed).value > drawn


@pytest.mark.parametrize("black_box", [True, False])
def test_the_graph_shows_the_traps(black_box):
    result = eda.run({"seed": 0, "problem": {"name": "trap", "size": 100, "black_box": black_box}})
    groups = sorted(map(sorted, nx.connected_components(result.model.graph())))
    assert groups == np.arange(100).reshape(20, 5).tolist()


def test_a_pyramids_batches_keep_two_workers_busy():
    sizes = []

    def objective(x):
        sizes.append(len(x))
        return traps(x)

    pyramid = {"preset": "auto", "strategy": "pyramid"}
    maximize(objective, eda.Binary(100), 2000, vectorized=True, algorithm=pyramid, cache=False)
    assert sum(sizes) / sum(-(-size // 2) for size in sizes) > 1.93


def test_an_exact_number_of_ones_as_a_constraint_or_by_repair():
    worth = np.random.default_rng(0).permutation(40)

    def repair(x):
        x[np.flatnonzero(x)[8:]] = 0

    for rule in {"constraints": lambda x: [abs(x.sum() - 8)]}, {"repair": repair}:
        result = maximize(lambda x: x @ worth, eda.Binary(40), 8000, **rule)
        assert result.x.sum() == 8
        assert result.value >= 0.98 * sum(range(32, 40))


def test_a_grid_is_cut_in_two_along_its_short_side():
    problem = {"name": "bipartition", "shape": [20, 24]}
    assert eda.run({"seed": 0, "problem": problem}, max_evaluations=5000, target=20).value == 20


def test_a_sum_with_constraints_mixes_through_the_objective():
    terms = eda.Sum([([i, i + 1], lambda a, b: a * b) for i in range(29)])
    result = maximize(terms, eda.Binary(30), 20_000, constraints=lambda x: [x.sum() - 6], target=5)
    assert (result.value, result.config["algorithm"]["sampler"]["name"]) == (5, "optimal-mixing")


def test_strong_noise_is_averaged_and_weak_noise_still_lets_traps_be_solved():
    rng = np.random.default_rng(0)
    for function, size, spread, budget in (
        (lambda x: x.sum(-1), 60, 3, 5000),
        (traps, 25, 0.5, 20_000),
    ):
        result = maximize(
            lambda x, f=function, s=spread: f(x) + rng.normal(0, s, len(x)),
            *(eda.Binary(size), budget),
            noisy=True,
            vectorized=True,
        )
        assert function(result.x) >= size - spread // 2


@pytest.mark.parametrize("values", [5, 300])
def test_larger_alphabets(values):
    def closeness(x):
        return -np.abs(x - np.arange(10) % values).sum(axis=-1)

    space = eda.Categorical([values] * 10)
    assert maximize(closeness, space, 40 * values, vectorized=True, target=0).value == 0


def test_the_best_solution_tries_every_one_of_many_values():
    wanted = np.random.default_rng(0).integers(1000, size=20)
    space = eda.Categorical([1000] * 20)
    found = maximize(lambda x: (x == wanted).sum(axis=1), space, 80_000, vectorized=True, target=20)
    assert found.value == 20


def test_initial_solutions_are_climbed_and_give_their_parts():
    needle = np.random.default_rng(0).integers(2, size=40)

    def halves(x):
        return (x == needle).reshape(2, 20).all(axis=1).sum()

    near = needle ^ (np.arange(40) == 3)
    assert maximize(halves, eda.Binary(40), 100, initial=near).value == 2
    parts = [needle ^ (np.arange(40) // 20 == half) for half in (0, 1)]
    assert maximize(halves, eda.Binary(40), 3000, initial=parts).value == 2


def test_ten_thousand_variables():
    result = maximize(lambda x: x.sum(axis=1), eda.Binary(10_000), 13_000, vectorized=True)
    assert result.value == 10_000
    assert evaluations({"name": "trap", "size": 10_000}, seeds=1) < 5000


@pytest.mark.parametrize(
    "problem",
    [{"name": "spin-glass", "shape": [12, 12]}, NK | {"size": 300}, NK | {"black_box": True}],
)
def test_threads_and_resuming_change_nothing(problem, tmp_path, monkeypatch):
    monkeypatch.setattr("edacore.checkpoint.store.SAVE_SECONDS", 0)
    monkeypatch.setattr("os.fsync", lambda _: None)
    config = {"seed": 0, "problem": problem}
    for budget in (9000, 14_000):
        resumed = eda.run(config, max_evaluations=budget, checkpoint=tmp_path / "run", threads=2)
    assert same(resumed, eda.run(config, max_evaluations=14_000, threads=1))


FILES = [
    ("maxsat", "dimacs-cnf/uf250-01.cnf", 0, "clause-weighting"),
    ("vertex-cover", "dimacs-graph/frb30-15-1.mis", 420, "cover-swaps"),
    ("clique", "dimacs-graph/brock200_2.clq", 12, "set-swaps"),
    ("coloring", "dimacs-graph/le450_5a.col", 5, "colour-tabu"),
    ("knapsack", "knapsack/weing1.dat", 141278, "item-swaps"),
    ("maxcut", "maxcut/G11.txt", 564, "annealing"),
    ("spin-glass", "spinglass/IsingSpinGlass_pm_784_0.txt", -1108, "annealing"),
]


@needs_instances
@pytest.mark.parametrize(("name", "file", "best", "search"), FILES)
def test_public_instances(name, file, best, search):
    problem = {"name": name, "file": INSTANCES / file}
    result = eda.run({"seed": 0, "problem": problem}, target=best, max_evaluations=300_000)
    assert (result.value, result.config["algorithm"]["local_search"][0]["name"]) == (best, search)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("strategy", name) for name in ("pyramid", "paired-pyramid", "multistart")]
    + [("model", "linkage-tree"), ("sampler", "optimal-mixing"), ("sampler", "partition-mixing")]
    + [
        ("local_search", name)
        for name in ("first-improvement", "linkage-probing", "linkage-window", "annealing")
    ],
)
def test_contracts(kind, name):
    algorithm = {"strategy": "pyramid", "local_search": "first-improvement"}
    component = eda.default_registry().get(kind, name)()
    check(component, problem={"name": "spin-glass", "shape": [4, 4]}, algorithm=algorithm)

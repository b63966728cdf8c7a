"""What `auto` must cope with, and the parts that it shares with other algorithms."""

from unittest.mock import patch

import numpy as np
import pytest

import edacore as eda
from edacore.checkpoint import store
from tests.realvalued.constrained_problems import DESIGNS

BOX = eda.Real(-5, 5, size=6)


def bowl(x):
    return ((x - 1.5) ** 2).sum(axis=-1)


def rosenbrock(x):
    return (100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2).sum(axis=-1)


def rastrigin(x):
    return ((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - 1))).sum(axis=-1)


def run(function, space=BOX, budget=5000, **keywords):
    keywords = {"seed": 0, "vectorized": True, "target": 1e-8} | keywords
    return eda.minimize(function, space, max_evaluations=budget, **keywords)


@pytest.mark.parametrize("penalty", [1e9, np.nan])
@pytest.mark.parametrize("space", [eda.Real(0, 100, size=8), eda.Integer(0, 99, size=8)])
def test_a_plateau_is_left_as_soon_as_by_chance(space, penalty):
    def cornered(x):
        return np.where((x[:, :2] < 20).all(axis=1), x.sum(axis=1), penalty)

    counts = [run(cornered, space, 10_000, target=1e8, seed=seed).evaluations for seed in range(40)]
    # Chance takes 25 on average, and the last batch adds a few.
    assert np.mean(counts) < 40
    assert max(counts) < 200


def test_a_given_solution_on_a_plateau_does_not_hold_the_run():
    def cornered(x):
        return np.where((x[:, :2] < -3).all(axis=1), 0, 1e9)

    assert all(
        run(cornered, budget=10_000, initial=[4.0] * 6, seed=s).evaluations < 200 for s in range(5)
    )


@pytest.mark.parametrize("penalty", [1e9, np.nan])
def test_a_plateau_around_a_given_solution_does_not_hold_the_run(penalty):
    def island(x):
        kinked = np.abs((x - 1.5).cumsum(axis=1)).max(axis=1)
        return np.where(np.abs(x - 1.5).max(axis=1) < 0.3, kinked, penalty)

    assert run(island, budget=30_000, initial=[1.6, 1.5, 1.5, 1.5, 1.5, 1.5]).value <= 1e-8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-290, 1e302])
@pytest.mark.parametrize(("function", "budget"), [(rosenbrock, 2000), (rastrigin, 8000)])
def test_values_of_any_size_steer(function, budget, scale):
    result = run(lambda x: scale * function(x), budget=budget, target=1e-8 * scale, seed=1)
    assert result.stop_reason == "target"


@pytest.mark.filterwarnings("error")
def test_values_of_both_signs_near_the_largest_float_steer():
    result = run(lambda x: 1.7e308 * np.tanh(rastrigin(x) / 50 - 2), budget=8000, target=None)
    assert rastrigin(result.x) < 1e-6


@pytest.mark.parametrize("function", [bowl, rosenbrock])
def test_bounds_that_stand_for_none_need_no_initial_solution(function):
    assert run(function, eda.Real(-1e30, 1e30, size=4), 10_000).stop_reason == "target"


def test_a_surrogates_estimates_never_pass_for_the_best():
    pytest.importorskip("edacore_bn")

    def kinked(x):
        return np.abs(x.cumsum(axis=-1) - 1).max(axis=-1)

    cheap = {"name": "cheap", "function": lambda x: kinked(x) - 1000}
    result = run(kinked, budget=20_000, algorithm={"preset": "auto", "surrogate": cheap})
    assert result.stop_reason == "target"
    assert result.counters["estimates"] > 0


def test_seeding_gives_the_first_solutions():
    pytest.importorskip("edacore_bn")
    seeding = {"name": "solutions", "solutions": [[1.5] * 6]}
    assert run(bowl, algorithm={"preset": "auto", "seeding": seeding}).evaluations < 20


@pytest.mark.parametrize(
    ("search", "function"),
    [
        ("quasi-newton", rosenbrock),
        ("sqp", rosenbrock),
        ({"name": "sweep", "effort": 64}, rastrigin),
    ],
)
def test_a_local_search_takes_a_plain_eda_further(search, function):
    plain = {"preset": "umdac", "population": 10}
    assert run(function, algorithm=plain | {"local_search": search}, target=1e-4).value <= 1e-4
    assert run(function, algorithm=plain).value > 0.1


@pytest.mark.parametrize("search", ["quasi-newton", "sqp"])
def test_a_descent_is_refused_where_it_has_nothing_to_move(search):
    space = eda.Mixed({"kind": eda.Choice([*"abc"])})
    with pytest.raises(eda.EdaError, match="it needs"):
        eda.minimize(len, space, algorithm={"preset": "cma", "local_search": search})


def test_difference_kernels_keep_two_equal_basins_where_a_normal_keeps_one():
    def last_samples(preset):
        seen = []

        def two_wells(x):
            seen.append(x[:, 0])
            return (np.abs(x[:, 0]) - 3) ** 2 + x[:, 1] ** 2

        algorithm = {"preset": preset, "strategy": "single", "population": 40}
        run(two_wells, eda.Real(-5, 5, size=2), 800, algorithm=algorithm, target=None)
        return [(np.abs(seen[-1] - well) < 0.5).any() for well in (-3, 3)]

    assert all(last_samples("differences"))
    assert not all(last_samples("cma"))


def test_a_shrinking_population_ends_the_budget_at_its_last_size():
    sizes = []

    def counted(x):
        sizes.append(len(x))
        return rastrigin(x)

    run(counted, algorithm={"preset": "differences", "population": 100}, target=None)
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-2]) == (100, 6)


def test_auto_searches_small_groups_of_variables_jointly():
    order = np.random.default_rng(0).permutation(12)

    def traps(x):
        """Triples that lead to 0, but are best if all exceed 0.6."""
        triples = x[:, order].reshape(len(x), -1, 3)
        return np.where(triples.min(axis=2) > 0.6, 0, 0.1 + np.linalg.norm(triples, axis=2)).sum(
            axis=1
        )

    space = eda.Real(0, 1, size=12)
    assert run(traps, space, 15_000).value == 0
    assert run(traps, space, 15_000, algorithm={"preset": "auto", "strategy": {"sweep": 0}}).value


def test_every_search_resumes_from_a_checkpoint(tmp_path):
    def solve(generations, **keywords):
        strategy = {"descent": 1e-3}
        keywords |= {"algorithm": {"preset": "auto", "strategy": strategy}, "target": None}
        return DESIGNS["spring"].solve(0, 50_000, max_generations=generations, **keywords)

    whole = solve(330)
    assert {"descent_turns", "basins_turns"} <= whole.counters.keys()
    with patch.object(store, "SAVE_SECONDS", 0.02):
        for generations in range(30, 331, 60):
            resumed = solve(generations, checkpoint=tmp_path)
    assert (resumed.value, resumed.evaluations) == (whole.value, whole.evaluations)

"""Noise: declared, noticed, in constraints, and across a resume."""

import numpy as np
import pytest

import edacore as eda
from tests.core.toy import ones, solve

pytest.importorskip("edacore_bn")
pytestmark = pytest.mark.filterwarnings("ignore:the objective gave one solution two values")


def noisy(function, seed, size=1.0):
    rng = np.random.default_rng(seed)
    return lambda x: function(x) + size * rng.normal()


def test_auto_notices_noise_and_says_so():
    with pytest.warns(UserWarning, match="noisy=True"):
        results = [
            solve(noisy(ones, s, 3), 20, algorithm="auto", max_evaluations=3000, seed=s)
            for s in range(6)
        ]
    assert abs(np.mean([result.value - result.x.sum() for result in results])) < 0.5
    assert all(result.evaluations == 3000 and "noisy=True" in str(result) for result in results)


@pytest.mark.parametrize("keywords", [{"noisy": False}, {"cache": True}, {"size": 1e-13}])
def test_it_does_not_look_if_told_so_or_mind_rounding(keywords):
    keywords = dict(keywords)
    objective = noisy(ones, 0, keywords.pop("size", 1))
    assert "noise_noticed_at" not in solve(objective, algorithm="auto", **keywords).counters


def test_auto_pays_twice_only_for_its_tests_of_noise():
    seen = []
    solve(
        lambda x: seen.append(x.tobytes()) or x[::2] @ x[1::2],
        algorithm="auto",
        max_evaluations=2000,
    )
    assert len(seen) == 2000 and len(seen) - len(set(seen)) <= 4


def test_under_a_noisy_constraint_the_result_is_truly_feasible():
    weights = np.linspace(0.5, 1.5, 20)

    def load(x):
        return x @ weights - 8

    results = [
        solve(
            noisy(ones, s),
            20,
            constraints=noisy(load, 99 + s),
            noisy=True,
            seed=s,
            max_evaluations=2000,
        )
        for s in range(10)
    ]
    assert all(load(result.x) <= 0 and result.feasible for result in results)
    assert (
        np.mean([result.x.sum() for result in results]) >= 8
    )  # of 10, one deviation from the bound
    assert abs(np.mean([result.value - result.x.sum() for result in results])) < 0.15
    assert abs(np.mean([result.constraints[0] - load(result.x) for result in results])) < 0.15


def test_a_noisy_run_without_a_budget_ends():
    result = solve(noisy(ones, 0, 3), 8, algorithm="auto", max_evaluations=None, noisy=True)
    assert (result.stop_reason, result.x.sum()) == ("stalled", 8) and result.evaluations < 40_000


NOISES = {
    "normal": lambda rng: rng.normal(),
    "heavy": lambda rng: rng.standard_t(1.5),
    "skewed": lambda rng: rng.lognormal(0, 1.5),
    "coin": lambda rng: rng.integers(2),
    "rare": lambda rng: 5 * (rng.random() < 0.15),
    "failing": lambda rng: np.nan if rng.random() < 0.5 else 0,
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_a_noisy_objective_resumes_but_not_a_changed_one(noise, tmp_path):
    rng = np.random.default_rng(0)
    for seed in range(8):
        keywords = {"checkpoint": tmp_path / str(seed), "seed": seed, "noisy": seed % 2 == 0}
        for budget in (60, 80):
            solve(lambda x: ones(x) + noise(rng), max_evaluations=budget, **keywords)
        with pytest.raises(eda.CheckpointError, match="no longer gives"):
            solve(lambda x: -9 * ones(x) + noise(rng), **keywords)


def test_a_changed_constraint_is_noticed_beside_a_noisy_value(tmp_path):
    solve(noisy(ones, 0), constraints=lambda x: x[0] - 5, checkpoint=tmp_path)
    with pytest.raises(eda.CheckpointError, match="no longer gives"):
        solve(noisy(ones, 1), constraints=lambda x: x[0] - 4, checkpoint=tmp_path)


@pytest.mark.parametrize("keywords", [{"noisy": True}, {"algorithm": "auto"}])
def test_noise_too_rare_to_show_again_is_no_edit(tmp_path, keywords):
    luck = [50]
    for budget in (200, 300):
        result = solve(
            lambda x: ones(x) + (luck.pop() if luck else 0),
            checkpoint=tmp_path,
            max_evaluations=budget,
            **keywords,
        )
    assert result.evaluations == 300 and result.value == result.x.sum()


@pytest.mark.parametrize("size", [2, 3, 4])
def test_noise_is_noticed_before_a_small_space_is_exhausted(size):
    result = solve(noisy(ones, 0), size, algorithm="auto", max_evaluations=400)
    assert result.x.sum() == size and abs(result.value - size) < 0.5


def test_a_lucky_draw_late_in_the_run_is_not_the_result():
    calls = []

    def objective(x):
        calls.append(x)
        return x[::2] @ x[1::2] + 50 * (len(calls) == 400)

    result = solve(objective, algorithm="auto", max_evaluations=900)
    assert result.value == result.x[::2] @ result.x[1::2]


def test_an_objective_that_passes_or_fails_at_random_is_noticed():
    rng = np.random.default_rng(0)
    for seed in range(5):
        result = solve(lambda x: rng.random() < 0.2 + x.mean() / 2, algorithm="auto", seed=seed)
        assert "noise_noticed_at" in result.counters


def test_an_early_lucky_draw_does_not_meet_the_target():
    luck = [50]
    result = solve(lambda x: ones(x) + (luck.pop() if luck else 0), algorithm="auto", target=40)
    assert result.stop_reason == "max_evaluations" and result.value == result.x.sum()


def test_an_edit_that_single_draws_would_hide_in_the_noise_is_refused(tmp_path):
    for seed in range(5):
        keywords = {"checkpoint": tmp_path / str(seed), "noisy": True, "max_evaluations": 600}
        for again in range(2):
            solve(noisy(ones, 10 * seed + again, 3), seed=seed, **keywords)
        with pytest.raises(eda.CheckpointError, match="no longer gives"):
            solve(noisy(lambda x: ones(x) - 6, 99 + seed, 3), seed=seed, **keywords)


def test_a_change_of_sign_is_refused_under_a_long_tail(tmp_path):
    rng = np.random.default_rng(0)
    for seed in range(6):
        keywords = {"checkpoint": tmp_path / str(seed), "seed": seed, "max_evaluations": 40}
        for _ in range(2):
            solve(lambda x: ones(x) * rng.lognormal(), **keywords)
        with pytest.raises(eda.CheckpointError, match="no longer gives"):
            solve(lambda x: -ones(x) * rng.lognormal(), **keywords)


def test_noise_that_a_batch_shares_is_no_edit(tmp_path):
    rng = np.random.default_rng(0)
    for seed in range(8):
        keywords = {"checkpoint": tmp_path / str(seed), "seed": seed, "max_evaluations": 600}
        first, again = (
            solve(lambda X: X.sum(axis=1) + rng.normal(), vectorized=True, noisy=True, **keywords)
            for _ in range(2)
        )
        assert again.value == first.value


def test_a_lucky_mean_does_not_meet_a_target():
    keywords = {"noisy": True, "target": 11.5, "max_evaluations": 1500, "algorithm": "umda"}
    results = [solve(noisy(ones, seed, 4), 10, seed=seed, **keywords) for seed in range(5)]
    assert {result.stop_reason for result in results} == {"max_evaluations"}
    assert solve(noisy(ones, 0, 4), 10, **keywords | {"target": 7}).stop_reason == "target"

"""Annealing, its models of the outputs, and the portfolio through which `auto` turns to it."""

import numpy as np
import pytest

import edacore as eda
from tests.benchmarks import constraints_discrete as jobs
from tests.benchmarks.constraints_discrete import JOBS

ALONE = {"strategy": "annealing"}
BLIND = {"strategy": {"name": "annealing", "models": False}}
WEIGHTS, PROFITS = np.random.default_rng(0).integers(5, 60, (2, 40))


def knapsack(x):
    return -PROFITS @ x, [WEIGHTS @ x - 400]


def best_packing():
    return jobs.exact(-PROFITS, WEIGHTS, 0, 400)


def values(function, space, algorithm="auto", seeds=3, **keywords):
    results = [
        eda.minimize(function, space, algorithm=algorithm, seed=seed, **keywords)
        for seed in range(seeds)
    ]
    return np.median([result.value if result.feasible else np.inf for result in results])


@pytest.mark.parametrize("algorithm", ["auto", ALONE])
def test_additive_outputs_are_solved_in_about_one_sweep(algorithm):
    assert values(knapsack, eda.Binary(40), algorithm, max_evaluations=80) == best_packing()


def test_without_models_one_sweep_is_too_little():
    assert values(knapsack, eda.Binary(40), BLIND, max_evaluations=80) > best_packing()


def test_an_additive_equality_is_met_while_maximising():
    result = eda.maximize(
        lambda x: PROFITS @ x,
        eda.Binary(40),
        equalities=lambda x: x.sum() - 7,
        max_evaluations=80,
        seed=0,
    )
    assert result.feasible and result.value == np.sort(PROFITS)[-7:].sum()


def test_a_model_that_mispredicts_is_dropped():
    def clashing(x):  # random solutions have about 20 items, and show nothing of the clashes
        clashes = (x[1:] & x[:-1]).sum() if x.sum() < 9 else 0
        return -np.sort(PROFITS) @ x + 100 * clashes, [x.sum() - 8]

    apart = np.vstack([np.eye(40)[1:] + np.eye(40)[:-1], np.ones(40) / 8])
    optimum = jobs.exact(-np.sort(PROFITS), apart, 0, 1)
    assert optimum > -np.sort(PROFITS)[-8:].sum()
    assert values(clashing, eda.Binary(40), ALONE, max_evaluations=2000) <= 0.97 * optimum


def test_additive_constraints_save_evaluations_of_an_objective_that_is_not_additive():
    job = jobs.quadratic_knapsack(60, 0)
    screened, blind = (
        values(job.function, job.space, algorithm, max_evaluations=600)
        for algorithm in (ALONE, BLIND)
    )
    assert screened < 1.03 * blind


def test_learned_effects_shorten_a_tour():
    sites = np.random.default_rng(0).random((40, 2))
    roads = np.linalg.norm(sites[:, None] - sites, axis=2)

    def lengths(orders):
        return roads[orders, np.roll(orders, 1, axis=1)].sum(axis=1)

    keywords = {"vectorized": True, "max_evaluations": 3000}
    learned, blind = (values(lengths, eda.Permutation(40), a, **keywords) for a in (ALONE, BLIND))
    assert learned < 0.97 * blind


def test_the_unit_of_a_constraint_changes_nothing():
    job = jobs.timetable(30, 5, 0)

    def scaled(x):  # by a power of two, which rounds nothing
        value, constraints = job.function(x)
        return value, [*constraints[:-1], 2**20 * constraints[-1]]

    poor = eda.maximize(job.function, job.space, max_evaluations=1000, seed=0)
    keywords = {"initial": poor.x, "max_evaluations": 1500, "seed": 0}
    plain, large = (eda.minimize(f, job.space, **keywords) for f in (job.function, scaled))
    assert plain.feasible and plain.value < poor.value / 2
    assert plain.x.tolist() == large.x.tolist()


def test_constraints_that_appear_late_are_kept():
    def function(x):
        constraints = {"count": x.sum() - 10} | ({"first": x[:5].sum() - 1} if x.sum() < 14 else {})
        return -PROFITS @ x - 100 * x[:5].sum(), constraints

    result = eda.minimize(function, eda.Binary(40), algorithm=ALONE, max_evaluations=1500, seed=0)
    assert result.feasible and result.x[:5].sum() == 1 and result.x.sum() == 10


def test_failures_are_walked_around():
    def function(x):
        return (np.nan, [0]) if x[0] == x[1] == 1 else knapsack(x)

    assert values(function, eda.Binary(40), max_evaluations=2000) <= 0.98 * best_packing()


@pytest.mark.parametrize("space", [eda.Binary(60), eda.Categorical([2, 4] * 30)])
def test_a_flat_penalty_is_left_as_soon_as_by_random_sampling(space):
    def penalised(x):  # one in 32 is off the plateau
        return 0 if x[:10:2].tolist() == [1, 0, 1, 0, 1] else 1e9

    spent = [eda.minimize(penalised, space, target=0, seed=s).evaluations for s in range(60)]
    assert np.mean(spent) < 1.3 * 32


def test_a_flat_penalty_on_nearly_everything_is_left_for_good():
    def penalised(x):
        return -PROFITS @ x if WEIGHTS @ x <= 120 else 1e9

    optimum = jobs.exact(-PROFITS, WEIGHTS, 0, 120)
    assert values(penalised, eda.Binary(40), max_evaluations=2000) <= 0.97 * optimum


def test_auto_drifts_over_level_ground():
    def broken_bonds(batch):
        grid = batch.reshape(-1, 10, 10)
        shifts = (0, 1), (1, 0), (1, 1)
        return sum((grid != np.roll(grid, by, (1, 2))).sum(axis=(1, 2)) for by in shifts)

    keywords = {"vectorized": True, "target": 0}
    runs = [eda.minimize(broken_bonds, eda.Binary(100), seed=s, **keywords) for s in range(7)]
    assert np.median([run.evaluations for run in runs]) < 2500


@pytest.mark.parametrize("budget", [None, 7000])
def test_auto_leaves_traps_to_the_pyramid(budget):
    def traps(batch):
        return -np.array([4, 3, 2, 1, 0, 5])[batch.reshape(-1, 20, 5).sum(axis=2)].sum(axis=1)

    keywords = {"vectorized": True, "target": -100, "max_evaluations": budget}
    runs = [eda.minimize(traps, eda.Binary(100), seed=s, **keywords) for s in range(5)]
    assert np.median([run.value for run in runs]) == -100
    assert np.median([run.evaluations for run in runs]) < 5600


def test_a_short_budget_goes_to_annealing_where_its_trial_gains():
    bonds = np.triu(np.random.default_rng(0).normal(size=(150, 150)), 1)

    def energy(batch):
        return (((2 * batch - 1) @ bonds) * (2 * batch - 1)).sum(axis=1)

    keywords = {"vectorized": True, "max_evaluations": 4000, "seeds": 5}
    pyramid = {"preset": "auto", "strategy": "pyramid"}
    both, alone = (values(energy, eda.Binary(150), a, **keywords) for a in ("auto", pyramid))
    assert both < 1.01 * alone


@pytest.mark.parametrize(
    "algorithm",
    [
        {"preset": "umda", "local_search": "black-box-annealing"},
        {"preset": "umda", "strategy": "annealing-portfolio"},
    ],
)
def test_other_algorithms_can_name_it(algorithm):
    assert values(knapsack, eda.Binary(40), algorithm, max_evaluations=400) <= 0.99 * best_packing()


def test_options_of_the_partner_are_passed_on():
    algorithm = {"preset": "auto", "strategy": {"wave": 5}}
    result = eda.minimize(sum, eda.Binary(9), algorithm=algorithm, max_evaluations=5000, seed=0)
    assert "'wave': 5" in str(result.config["algorithm"]["strategy"])


def test_noise_is_refused():
    with pytest.raises(eda.ConfigError, match="under noise"):
        eda.minimize(sum, eda.Binary(9), algorithm=ALONE, noisy=True)


@pytest.mark.parametrize("space", [eda.Binary(1), eda.Permutation(1), eda.Categorical([1, 3, 1])])
def test_the_smallest_spaces(space):
    result = eda.minimize(lambda x: (x.sum(), [-1]), space, algorithm=ALONE, max_evaluations=300)
    assert result.value == 0


@pytest.mark.skipif(not JOBS.exists(), reason="no ../shared/jobs.py")
def test_the_shared_assignment():
    job = jobs.shared_jobs().assignment
    assert values(job, eda.Categorical([5] * 100), seeds=1, max_evaluations=2000) <= 1.005 * 1836

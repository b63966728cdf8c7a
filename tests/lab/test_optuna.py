import math
import pickle
import statistics
from unittest import mock

import pytest

import edacore_lab as lab

optuna = pytest.importorskip("optuna")
suite = pytest.importorskip("optuna.testing.pytest_samplers")
optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwnSuite(
    suite.BasicSamplerTestCase, suite.RelativeSamplerTestCase, suite.MultiObjectiveSamplerTestCase
):
    @pytest.fixture
    def sampler(self):
        return lambda: lab.EdaSampler(seed=0)


def sphere(trial):
    return sum((trial.suggest_float(f"x{i}", -5, 5) - 1) ** 2 for i in range(3))


def mixed(trial):
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    depth = trial.suggest_int("depth", 2, 20, step=2)
    kind = trial.suggest_categorical("kind", ["a", "b", None])
    return (math.log10(rate) + 3) ** 2 + abs(depth - 8) + (kind is not None)


def optimised(objective, trials, algorithm="auto", **options):
    study = optuna.create_study(sampler=lab.EdaSampler(algorithm, seed=1), **options)
    study.optimize(objective, trials)
    return study


def test_it_gets_nearer_than_chance_could():
    assert optimised(sphere, 300).best_value < 1e-4
    assert optimised(lambda trial: -sphere(trial), 300, direction="maximize").best_value > -1e-4


def test_it_finds_mixed_parameters():
    best = optimised(mixed, 400).best_params
    assert best == {"rate": pytest.approx(1e-3, rel=0.05), "depth": 8, "kind": None}


def test_flags_get_the_binary_presets():
    def ones(trial):
        return sum(trial.suggest_categorical(f"b{i}", [False, True]) for i in range(20))

    algorithm = {"preset": "umda", "population": 40}
    assert optimised(ones, 400, algorithm, direction="maximize").best_value == 20


def test_a_seed_repeats():
    first, second = ([t.params for t in optimised(mixed, 40).trials] for _ in range(2))
    assert first == second


def test_pruned_and_abandoned_trials_do_not_hold_it_up():
    def objective(trial):
        value = sphere(trial)
        if trial.number % 13 == 5:
            raise optuna.TrialPruned
        return value

    study = optimised(objective, 3, "cma")
    sphere(study.ask())
    study.optimize(objective, 500)
    assert study.best_value < 1e-3


def test_trials_that_run_at_once_are_not_drawn_at_random():
    study = optimised(sphere, 2)
    running = [study.ask() for _ in range(24)]
    values = [sphere(trial) for trial in running]
    for _ in range(400):
        study.tell(running.pop(0), values[-24])
        running.append(study.ask())
        values.append(sphere(running[-1]))
    assert sorted(values[-100:])[75] < sorted(values[:24])[12] / 10


def test_a_pickled_study_goes_on():
    study = pickle.loads(pickle.dumps(optimised(sphere, 20)))
    study.optimize(sphere, 300)
    assert study.best_value < 1e-4


def test_it_finds_a_front():
    def objective(trial):
        bits = [trial.suggest_categorical(f"b{i}", [0, 1]) for i in range(16)]
        return bits[0] + sum(bits[1:]), bits[0] - sum(bits[1:])

    study = optimised(
        objective, 600, {"preset": "mohboa", "population": 50}, directions=["minimize", "maximize"]
    )
    assert min(trial.values[0] for trial in study.best_trials) <= 1
    assert sum(trial.values[0] for trial in study.trials[-100:]) < 650  # by chance, 800


def test_a_study_resumed_every_few_trials_is_the_same_study(tmp_path):
    file = optuna.storages.journal.JournalFileBackend(str(tmp_path / "log"))
    for _ in range(10):
        storage = optuna.storages.JournalStorage(file)
        study = optimised(mixed, 3, storage=storage, study_name="s", load_if_exists=True)
    assert [t.params for t in study.trials] == [t.params for t in optimised(mixed, 30).trials]


def test_two_samplers_that_take_the_same_step_go_separate_ways():
    first = optimised(sphere, 10, "cma")
    second = optuna.load_study(
        study_name=first.study_name, storage=first._storage, sampler=lab.EdaSampler("cma", seed=1)
    )
    seen_by_both = [first.ask(), second.ask()]
    stale = second.get_trials()
    sphere(seen_by_both[0])
    with mock.patch.object(second, "get_trials", return_value=stale):
        sphere(seen_by_both[1])
    for study in [first, second] * 20:
        study.optimize(sphere, 1)
    assert len({repr(trial.params) for trial in first.trials}) == len(first.trials) - 1


@pytest.mark.parametrize(("low", "high"), [(-20, 20), (0.5, 2)])
def test_a_range_may_change_and_a_parameter_may_be_added(low, high):
    def changed(trial):
        return sum((trial.suggest_float(f"x{i}", low, high) - 1.5) ** 2 for i in range(4))

    study = optimised(lambda trial: 50 + sphere(trial), 20)
    study.optimize(changed, 400)
    assert study.best_value < 1e-3


def test_widening_a_range_reaches_an_optimum_outside_the_old_one():
    def reaching(limit):
        return lambda t: sum((t.suggest_float(f"x{i}", -limit, limit) - 4) ** 2 for i in range(3))

    study = optimised(reaching(1), 40)
    study.optimize(reaching(10), 300)
    assert study.best_value < 1e-3


def test_a_range_may_depend_on_another_parameter():
    def objective(trial):
        top = trial.suggest_float("top", 1, 10)
        return (top - 5) ** 2 + (trial.suggest_float("x", 0, top) - 2) ** 2

    assert optimised(objective, 250).best_value < 1e-3


def test_constraints_count():
    def objective(trial):
        value = sphere(trial)
        trial.set_constraint("first", 2 - trial.params["x0"])
        trial.set_constraint("second", trial.params["x1"] + 1)
        return value

    late = optimised(objective, 400, "cma").trials[-50:]
    centre = [statistics.median(trial.params[name] for trial in late) for name in ("x0", "x1")]
    assert centre == pytest.approx([2, -1], abs=0.4)  # without them, 1 and 1


def branching(trial):
    if trial.suggest_categorical("kind", ["flat", "deep"]) == "flat":
        return 3 + trial.suggest_float("slope", -1, 1) ** 2
    layers = trial.suggest_int("layers", 1, 3)
    widths = [trial.suggest_float(f"width{i}", 0, 4) for i in range(layers)]
    return (3 - layers) / 2 + sum((width - 1) ** 2 for width in widths) / 4


def test_conditional_parameters_are_searched_and_not_drawn():
    study = optimised(branching, 200)
    assert study.best_value < 1e-4
    assert study.sampler._survey.searched()[1] == {
        "layers": {"kind": [1]},
        "slope": {"kind": [0]},
        "width0": {"kind": [1]},
        "width1": {"layers": [1, 2]},
        "width2": {"layers": [2]},
    }


def test_a_study_with_conditions_resumes():
    study = optimised(branching, 15)
    study = pickle.loads(pickle.dumps(study))
    study.optimize(branching, 15)
    assert [t.params for t in study.trials] == [t.params for t in optimised(branching, 30).trials]


def test_a_study_with_branches_does_not_crowd_its_first_trials_into_the_middle():
    def objective(trial):
        return branching(trial) + trial.suggest_float("shared", 0, 1)

    shared = [trial.params["shared"] for trial in optimised(objective, 16).trials]
    assert shared.count(0.5) <= 4


def test_finished_trials_stand_in_for_the_first_design():
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(sphere, 30)
    study.sampler, before = lab.EdaSampler(seed=1), study.best_value
    study.optimize(sphere, 4)
    assert study.best_value < before / 4

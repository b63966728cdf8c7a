import csv
import multiprocessing
import os
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction

import pytest

import edacore as eda
import edacore_lab as lab
from edacore_lab.study import runs as performing
from edacore_lab.study.store import writing

TRAPS = {
    "problems": {"trap": {"name": "trap", "order": 3, "shuffled": True}},
    "algorithms": {
        "umda": "umda",
        "sized": {"preset": "hboa", "sweep": {"algorithm": {"population": [20, 200]}}},
    },
    "sweep": {"problem.size": [9, 15]},
    "instances": 2,
    "seeds": 2,
    "stop": {"max_evaluations": 1500},
}
GLASSES = {
    "problems": {"glass": {"name": "spin-glass", "shape": [4, 4]}},
    "algorithms": ["hboa", "umda"],
    "instances": 3,
    "stop": {"max_generations": 16},
    "bisection": {"runs": 3, "patience": 10},
    "reference": {"algorithm": "hboa", "runs": 2, "stop": {"max_evaluations": 3000}},
}


def timeless(results):
    return [{k: v for k, v in row.items() if "seconds" not in k} for row in results.rows]


def own(objective, **more):
    problem = {"objective": objective, "space": eda.Binary(8), "direction": "maximize"}
    study = {"problems": {"own": problem}, "algorithms": ["umda"], "seeds": 2}
    return study | {"stop": {"max_evaluations": 50}} | more


@pytest.fixture
def performed(monkeypatch):
    runs, perform = [], performing.perform
    monkeypatch.setattr(performing, "perform", lambda run: runs.append(run) or perform(run))
    return runs


def test_it_runs_every_combination_as_a_plain_run_would():
    frame = lab.run_study(TRAPS).frame()
    assert len(frame.drop_duplicates(["problem", "algorithm", "instance", "seed"])) == 24
    row = frame.iloc[-1]
    assert (row["problem"], row["algorithm"]) == ("trap size=15", "sized population=200")
    problem = TRAPS["problems"]["trap"] | {"size": 15, "seed": 1}
    algorithm = {"preset": "hboa", "population": 200}
    alone = eda.run({"problem": problem}, algorithm=algorithm, seed=1, max_evaluations=1500)
    assert (row["value"], row["evaluations"]) == (alone.value, alone.evaluations)
    assert row["bits_examined"] == alone.counters["bits_examined"]
    assert list(frame["success"]) == list(frame["value"] == frame["variables"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks to start quickly")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("study", [TRAPS | {"seeds": 8}, GLASSES], ids=["plain", "bisection"])
def test_killed_at_random_moments_it_ends_with_the_same_rows(study, tmp_path, performed):
    whole, store = lab.run_study(study), tmp_path / "study.sqlite"
    total, rng = len(performed), random.Random(0)
    for share in 0, 0, 0.1, 0.3, 0.4, 0.6:
        performed.clear()
        child = multiprocessing.get_context("fork").Process(
            target=lab.run_study, args=(study, store)
        )
        child.start()
        while share and child.is_alive() and stored(store) < share * total:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
        child.kill()
        child.join()
    kept = stored(store)
    assert timeless(lab.run_study(study, store)) == timeless(whole)
    assert kept >= 0.6 * total and len(performed) == total - kept
    assert timeless(lab.Results.load(store)) == timeless(whole)


def stored(store):
    try:
        with closing(sqlite3.connect(store)) as database:
            return database.execute("SELECT count(*) FROM runs").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def test_an_edited_study_repeats_only_what_changed(tmp_path, performed):
    store = tmp_path / "study.sqlite"
    lab.run_study(TRAPS, store, instances=1)
    lab.run_study(TRAPS, store)
    assert len(performed) == 24
    assert len(lab.run_study(TRAPS | {"algorithms": {"new name": "umda"}}, store).rows) == 8
    assert len(performed) == 24
    lab.run_study(TRAPS | {"stop": {"max_evaluations": 10}}, store)
    assert len(performed) == 48


def test_an_edited_objective_or_instance_is_run_again(tmp_path):
    (tmp_path / "study.toml").write_text("""
        algorithms = ["umda"]
        seeds = 1
        stop.max_evaluations = 64
        problems.glass = { name = "spin-glass", file = "bonds.txt" }
        problems.own = { objective = "f.py:f", direction = "minimize", space = {name="binary", size=2} }
    """)  # noqa: E501
    for strength in 1, 2:
        (tmp_path / "f.py").write_text(f"def f(x):\n    return -{strength}\n")
        (tmp_path / "bonds.txt").write_text(f"0 1 {strength}\n")
        assert list(lab.run_study(tmp_path / "study.toml").frame()["value"]) == [-strength] * 2
    assert (tmp_path / "study.sqlite").is_file()


def test_bisection_shares_reference_runs_and_keeps_the_size_that_it_found(performed):
    frame = lab.run_study(GLASSES).frame()
    assert sum("max_evaluations" in run.table["stop"] for run in performed) == 3 * 2
    assert len(frame) == 3 * 2 * 3 and frame["success"].all()
    assert (frame["value"] <= frame["target"]).all()
    first = frame.iloc[0]
    stop = {"max_generations": 16, "target": first["target"]}
    config = {"problem": GLASSES["problems"]["glass"], "algorithm": "hboa", "stop": stop}
    assert lab.bisect_population(config, runs=3, patience=10).population == first["population"]


def test_a_bisection_that_finds_no_size_is_a_failure():
    study = TRAPS | {"algorithms": ["umda"], "sweep": {"problem.size": [60]}, "seeds": 1}
    frame = lab.run_study(study | {"bisection": {"first": 4, "largest": 8}}).frame()
    assert list(frame["success"]) == [False] * 2 and list(frame["population"]) == [8] * 2


def test_failures_are_recorded_and_repeated_only_on_request(tmp_path):
    def objective(x):
        return x.sum() / int((tmp_path / "divisor").read_text())

    study, store = own(objective), tmp_path / "study.sqlite"
    study["problems"]["ones"] = {"name": "onemax", "size": 3}
    for divisor, retry, failures in ("x", False, 2), ("1", False, 2), ("1", True, 0):
        (tmp_path / "divisor").write_text(divisor)
        results = lab.run_study(study, store, retry_failed=retry)
        assert results.errors().total() == failures
        assert all("ValueError" in message for message in results.errors())
        assert results.frame()["success"].sum() == 2


def test_a_worker_that_dies_fails_only_its_run():
    study = own(lambda x: os._exit(3), seeds=1)
    # Short runs before and after it, so that it travels in their bundle.
    ones = {"name": "onemax", "sweep": {"problem.size": [2, 3, 4]}}
    study["problems"] = {"before": ones, **study["problems"], "after": ones | {"black_box": True}}
    rows = lab.run_study(study, workers=1).rows
    assert [row.get("error") or row["value"] for row in rows] == [
        2,
        3,
        4,
        "its process died",
        2,
        3,
        4,
    ]


def test_an_executor_gives_the_same_rows():
    with ThreadPoolExecutor(3) as executor:
        assert timeless(lab.run_study(GLASSES, executor=executor)) == timeless(
            lab.run_study(GLASSES)
        )


def test_dask_gives_the_same_rows():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        assert timeless(lab.run_study(TRAPS, executor=client)) == timeless(lab.run_study(TRAPS))


def test_ctrl_c_keeps_what_has_finished(tmp_path):
    calls = []

    def objective(x):
        calls.append(x)
        if len(calls) == 70:
            raise KeyboardInterrupt
        return 1

    with pytest.raises(KeyboardInterrupt):
        lab.run_study(own(objective), tmp_path / "study.sqlite")
    results = lab.Results.load(tmp_path / "study.sqlite")
    assert [row["seed"] for row in results.rows] == [0]
    assert lab.report(results).facts["UNFINISHED"] == "1 of 2 done"


def test_fronts_are_compared_by_hypervolume():
    problem = {"name": "trap-inverse-trap", "size": 10}
    study = {"problems": {"p": problem}, "algorithms": ["mohboa"], "hypervolume": [0, 0]}
    results = lab.run_study(study | {"seeds": 1, "stop": {"max_evaluations": 500}})
    alone = eda.run({"problem": problem}, algorithm="mohboa", seed=0, max_evaluations=500)
    assert results.summary()["median_hypervolume"][0] == alone.hypervolume([0, 0]) > 0


def test_labels_stay_text_in_the_csv(tmp_path):
    lab.run_study(own(sum, algorithms={"=1+1": "umda"})).to_csv(tmp_path / "runs.csv")
    with (tmp_path / "runs.csv").open() as file:
        assert [row["algorithm"] for row in csv.DictReader(file)] == ["'=1+1"] * 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, 'did you mean "seeds"'),
        ({"seeds": 0}, "seeds: should be from 1"),
        ({"seeds": [1, 1]}, "seeds: it lists a value twice"),
        ({"seeds": 10**5, "instances": 10**5}, "the limit is 1,000,000"),
        ({"algorithms": ["hbao"]}, 'algorithms.hbao: .*did you mean "hboa"'),
        ({"sweep": {"problem.sise": [9]}}, 'problems.trap sise=9: .*did you mean "size"'),
        ({"sweep": {"problem.size": 9}}, "sweep.problem.size: should be a valid list"),
        ({"sweep": {"seed": [1]}}, "cannot be swept"),
        ({"baseline": "sized"}, "baseline: choose from: umda, sized population=20"),
        ({"bisection": {}}, "bisection chooses the population"),
        ({"hypervolume": [0, 0]}, "hypervolume has 2 values"),
        (GLASSES | {"sweep": {}, "reference": None}, "needs a stop.target or a .reference"),
    ],
)
def test_a_mistake_is_refused_before_any_run(change, message, performed):
    with pytest.raises(eda.ConfigError, match=message):
        lab.run_study(TRAPS | change)
    assert not performed


def test_a_store_is_neither_shared_nor_put_over_another_file(tmp_path):
    with writing(tmp_path / "busy"), pytest.raises(eda.InputError, match="still running"):
        lab.run_study(TRAPS, tmp_path / "busy")
    (tmp_path / "notes").write_text("some notes " * 20)
    with closing(sqlite3.connect(tmp_path / "other")) as database:
        database.execute("CREATE TABLE rows (x)")
    for name in "notes", "other":
        before = (tmp_path / name).read_bytes()
        with pytest.raises(eda.InputError, match="store of a study"):
            lab.run_study(TRAPS, tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_instances_that_differ_only_inside_a_library_object_are_all_run():
    functions = [Fraction(weight).__mul__ for weight in (1, 100)]
    instances = [{"objective": lambda x, f=f: float(f(int(x.sum())))} for f in functions]
    frame = lab.run_study(own(sum, instances=instances, seeds=1)).frame()
    assert list(frame["instance"]) == ["#0", "#1"] and frame["value"][1] == 100 * frame["value"][0]


def test_runs_without_a_goal_do_not_pass_for_successes():
    summary = lab.run_study(own(sum, instances=[{"target": 9}, {"black_box": True}])).summary()
    assert (summary["success_rate"][0], summary["ert"][0]) == (0, float("inf"))


def test_a_problems_own_sweep_of_the_algorithm_makes_series_of_its_own():
    sweep = {"problem.size": [8, 16], "algorithm.population": [50, 200]}
    study = {"problems": {"ones": {"name": "onemax", "sweep": sweep}}, "algorithms": ["umda"]}
    series = lab.run_study(study | {"seeds": 2}).scaling()["problem"]
    assert list(series) == ["ones population=50", "ones population=200"]


def test_a_store_of_a_later_release_is_refused(tmp_path):
    lab.run_study(own(sum), store := tmp_path / "store")
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(eda.InputError, match="later release"):
        lab.Results.load(store)


def test_runs_that_end_infeasible_are_counted_and_never_called_solved():
    results = lab.run_study(own(lambda x: (x.sum(), [1.0]), algorithms=["umda", "pbil"]))
    assert list(results.summary()["infeasible"]) == [2, 2]
    assert results.speedups()["unsolved"][0] == 1

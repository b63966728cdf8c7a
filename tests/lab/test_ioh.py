import itertools
import json

import pytest

import edacore as eda
import edacore_lab as lab

ioh = pytest.importorskip("ioh")


@pytest.mark.parametrize("suite", ["BBOB", "PBO"])
def test_a_problem_is_solved_as_it_is(suite):
    problem = ioh.get_problem(1, 2, 10, ioh.ProblemClass[suite])
    result = lab.solve_ioh(problem, seed=1, max_evaluations=20_000)
    assert result.stop_reason == "target"
    assert result.value == pytest.approx(problem.optimum.y, abs=1e-8)
    assert problem.state.evaluations == result.evaluations


def test_a_config_can_name_one():
    table = {"name": "ioh", "suite": "pbo", "function": "LeadingOnes", "size": 12}
    assert eda.run({"problem": table}, seed=1).value == 12
    for wrong in {"suite": "nope"}, {"function": "nope"}, {"function": 999}:
        with pytest.raises(eda.ConfigError, match="problem"):
            eda.run({"problem": table | wrong})


@pytest.mark.parametrize("function", range(1, 26))
def test_an_optimum_that_can_end_a_run_is_the_true_one(function):
    sizes = (4, 9) if function in (20, 21, 23) else (4, 7, 9)
    for size, instance in itertools.product(sizes, (1, 2, 51)):
        table = {"name": "ioh", "suite": "PBO", "function": function, "size": size}
        stated = (
            eda.load_config({"problem": table | {"instance": instance}}).problem.build().optimum
        )
        problem = ioh.get_problem(function, instance, size, ioh.ProblemClass.PBO)
        best = max(problem([list(x) for x in itertools.product([0, 1], repeat=size)]))
        assert stated == pytest.approx(best) or (
            stated is None and function in (18, *range(22, 26))
        )


@pytest.mark.parametrize(
    ("suite", "function", "size", "algorithm"),
    [("BBOB", 8, 3, "cma"), ("BBOB", 1, 2, "cma"), ("PBO", 2, 30, "umda")],
)
def test_a_log_is_what_iohs_own_logger_writes(
    suite, function, size, algorithm, tmp_path, monkeypatch
):
    table = {"name": "ioh", "suite": suite, "function": function, "size": size, "instance": 3}
    stop = {"max_evaluations": 600}
    study = {"problems": {"mine": table}, "algorithms": [algorithm], "seeds": 2, "stop": stop}
    lab.run_study(study).to_ioh(tmp_path / "ours")

    logger = ioh.logger.Analyzer(root=tmp_path / "theirs", algorithm_name=algorithm)
    watched = ioh.get_problem(function, 3, size, ioh.ProblemClass[suite])
    watched.attach_logger(logger)
    monkeypatch.setattr(ioh, "get_problem", lambda *_: watched)
    for seed in 0, 1:
        eda.run({"problem": table, "stop": stop}, algorithm=algorithm, seed=seed)
        watched.reset()
    logger.close()

    def contents(folder):
        (file,) = (tmp_path / folder).glob("*/*.json")
        index = json.loads(file.read_text())
        del index["algorithm"]["info"]
        return file.name, index, (file.parent / index["scenarios"][0]["path"]).read_text()

    assert contents("ours") == contents("theirs")


def test_a_study_is_logged_for_iohanalyzer(tmp_path):
    study = {
        "problems": {'a/"b"': {"name": "trap", "size": 40}, "c": {"name": "onemax", "size": 20}},
        "algorithms": {"../umda": "umda"},
        "instances": [{}, {"black_box": True}],
        "seeds": 2,
        "stop": {"max_evaluations": 2000},
    }
    results = lab.run_study(study)
    results.to_ioh(tmp_path / "ioh")
    files = sorted((tmp_path / "ioh").glob("*/*.json"))
    for file, problem in zip(files, study["problems"], strict=True):
        index, rows = json.loads(file.read_text()), results.rows
        (scenario,), rows = index["scenarios"], [row for row in rows if row["problem"] == problem]
        logged = [(run["evals"], run["best"]["y"]) for run in scenario["runs"]]
        assert logged == [(row["evaluations"], row["value"]) for row in rows]
        assert [run["instance"] for run in scenario["runs"]] == [1, 1, 2, 2]
        blocks = (file.parent / scenario["path"]).read_text().split("evaluations raw_y\n")[1:]
        assert [tuple(map(float, block.split()[-2:])) for block in blocks] == logged
    with pytest.raises(eda.InputError, match="new or empty"):
        results.to_ioh(tmp_path / "ioh")

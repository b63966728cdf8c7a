import errno
import itertools
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import edacore as eda
from edacore.checkpoint import journal, store
from tests.core.samples import AUDITED, same
from tests.core.toy import TOY, ones, solve


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A checkpoint after 105 evaluations, with a state from the last whole generation."""
    monkeypatch.setattr(store, "SAVE_SECONDS", 0)
    solve(checkpoint=tmp_path / "run", max_evaluations=105)
    return tmp_path / "run"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != "lock"}


def refused(folder, message, objective=ones, **keywords):
    before = contents(folder)
    with pytest.raises(eda.CheckpointError, match=message):
        solve(objective, checkpoint=folder, **keywords)
    assert contents(folder) == before


def test_the_seed_is_taken_from_the_checkpoint(folder):
    resumed = solve(checkpoint=folder, seed=None)
    assert same(resumed, solve()) and resumed.config["seed"] == 0
    assert [row["value"] for row in resumed.table()] == [
        r["value"] for r in solve(record=True).table()
    ]


@pytest.mark.parametrize("keywords", [{"cache": True}, {"noisy": True}, {"initial": [1] * 30}])
def test_resuming_with_other_features(tmp_path, monkeypatch, keywords):
    monkeypatch.setattr(store, "SAVE_SECONDS", 0)
    with pytest.raises(ZeroDivisionError):
        solve(checkpoint=tmp_path, callback=lambda run: 1 / (run.generations - 6), **keywords)
    assert same(solve(checkpoint=tmp_path, **keywords), solve(**keywords))


@pytest.mark.parametrize("cut", [1, 40, 2000])
def test_a_torn_last_record_is_dropped(folder, cut):
    path = folder / journal.FILE
    path.write_bytes(path.read_bytes()[:-cut])
    assert same(solve(checkpoint=folder), solve())
    assert len(eda.read_evaluations(folder)) == 200


@pytest.mark.parametrize(
    ("name", "message"), [("journal.jsonl", "at line"), ("state.npz", "delete")]
)
def test_a_damaged_file_is_refused(folder, name, message):
    data = bytearray((folder / name).read_bytes())
    data[len(data) // 2] ^= 1
    (folder / name).write_bytes(data)
    refused(folder, message)


def test_another_run_is_refused(folder):
    refused(folder, "another problem", size=31)
    refused(folder, "another algorithm", algorithm=TOY | {"population": 22})
    refused(folder, "another seed", seed=1)


def test_a_second_run_on_the_same_path_is_refused(folder):
    solve(checkpoint=folder, max_evaluations=120, callback=lambda _: refused(folder, "in use"))


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("precious")
    refused(tmp_path, "neither a checkpoint nor an empty folder")


_CLASS = """
class F:
    def __call__(self, x): return self.score(x)
    def score(self, x): return x.sum() * self.scale
    @property
    def scale(self): return 1 * self.k
"""
_SUBCLASS = f"""{_CLASS}
class G(F):
    def __init__(self, k): self.k = k
    def __call__(self, x): return super().__call__(x)
class Counter:
    def add(self, value): self.k = 1; return value
"""


def test_counters_logs_and_library_objects_are_no_edit(tmp_path):
    source = """
import logging, time
class F:
    def __init__(self):
        self.calls, self.seen, self.born, self.log = 0, [], time.time(), logging.getLogger("f")
    def __call__(self, x): return self.score(x)
    def score(self, x):
        self.calls += 1; self.seen.append(x); tally["calls"] += 1; self.log.debug("hello")
        return x.sum()
f, tally = F(), {"calls": 0}
"""
    solve(used := _defined(source), checkpoint=tmp_path, max_evaluations=50)
    solve(used, checkpoint=tmp_path, max_evaluations=100)
    assert solve(_defined(source), checkpoint=tmp_path).evaluations == 200


def test_an_infinite_choice_is_resumed(tmp_path):
    pytest.importorskip("edacore_bn")
    space = eda.Choice([1, 2.5, np.inf])
    for budget in (20, 30):
        keywords = {"algorithm": "umda", "checkpoint": tmp_path, "max_evaluations": budget}
        assert eda.maximize(lambda x: min(x, 3), space, seed=0, **keywords).x == np.inf


def _defined(source):
    exec(source, namespace := {"np": np})
    return namespace["f"]


@pytest.mark.parametrize(
    ("source", "edit"),
    [
        ("def f(x): return x.sum() + 0", ("0", "1")),
        ("def g(x): return x.sum()\ndef f(x): return g(x)", ("sum", "max")),
        ("w = np.ones(30)\nf = lambda x: x @ w", ("ones", "arange")),
        ("w = [1] * 30\nf = lambda x: x @ w", ("1", "2")),
        ("f = (lambda k: lambda x: k * x.sum())(2)", ("2", "3")),
        ("class F:\n def __call__(self, x): return self.k\nf = F(); f.k = 2", ("2", "3")),
        (f"{_CLASS}\nf = F(); f.k = 2", ("= 2", "= 3")),
        (f"{_CLASS}\nF.k = 2; f = F().score", ("= 2", "= 3")),
        (f"{_CLASS}\nF.k = 2; f = lambda x: F().score(x)", ("* self", "+ self")),
        ("class P: pass\np = P(); p.k = 2\ng = lambda q: q.k\nf = lambda x: g(p)", ("2", "3")),
        ("w = np.ones(30)\nf = lambda x: (v := x @ w) * v", ("ones", "arange")),
        ("k = 2\nf = lambda x: int(0 <= k <= x.sum())", ("2", "30")),
        (f"{_SUBCLASS}\nf = G(2)", ("G(2", "G(3")),
        (f"{_SUBCLASS}\nw = F(); w.k = 2\nf = lambda x: Counter().add(w(x))", ("= 2", "= 3")),
        ("r = range(2)\nf = lambda x: x[r].sum()", ("2", "3")),
        ("def f(x): return 2 * x.sum() / len(terms)\nterms = {f}", ("2", "3")),
        ("s = {'a', 2}\nf = lambda x: int(x.sum() in s)", ("2", "*range(30)")),
        ("from scipy import sparse\nw = 2 * sparse.eye(30)\nf = lambda x: x @ w @ x", ("2", "3")),
    ],
)
def test_an_edited_objective_is_refused_unless_allowed(tmp_path, source, edit):
    solve(_defined(source), checkpoint=tmp_path)
    solve(_defined(f"# a comment changes nothing\n{source}"), checkpoint=tmp_path)
    edited = _defined(source.replace(*edit))
    refused(tmp_path, "allow_edited_objective", edited)
    assert solve(edited, checkpoint=tmp_path, allow_edited_objective=True).evaluations == 200


def test_a_release_that_cannot_repeat_the_run_continues_from_its_evaluations(folder, monkeypatch):
    best = max(record["value"] for record in eda.read_evaluations(folder))
    monkeypatch.setattr(eda, "__version__", "99")
    monkeypatch.setattr(eda.Binary, "random", eda.Discrete.random)
    for budget in (110, 200):
        result = solve(checkpoint=folder, max_evaluations=budget)
        assert result.value >= best
        assert result.evaluations == len(eda.read_evaluations(folder)) == budget


def test_the_files_of_format_version_1_open():
    stored = Path(__file__).parents[1] / "stored"
    records = eda.read_evaluations(stored / "checkpoint-1")
    result = eda.Result.load(stored / "result-1.json")
    assert len(records) == result.evaluations == 25
    assert max(sum(record["x"]) for record in records) == result.value == result.x.sum()


def test_a_later_format_is_refused(folder):
    (folder / journal.FILE).write_bytes(
        journal.sealed({"format": journal.FORMAT, "version": journal.VERSION + 1})
    )
    refused(folder, "later release")


def test_a_full_disk_while_saving_the_state(folder, monkeypatch):
    def fill(file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)["state.npz"]
    with monkeypatch.context() as patch, pytest.raises(eda.CheckpointError, match="No space"):
        patch.setattr(np, "savez", fill)
        solve(checkpoint=folder)
    assert contents(folder)["state.npz"] == before
    assert same(solve(checkpoint=folder), solve())


def test_a_full_disk_while_journalling(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (len(contents(folder)[journal.FILE]) + 400, limits[1])
    )
    try:
        with pytest.raises(eda.CheckpointError, match="cannot write") as caught:
            solve(checkpoint=folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.result.evaluations > 105
    assert same(solve(checkpoint=folder), solve())


def test_fifty_kills(tmp_path):
    script = f"from {__name__} import kill_and_resume; kill_and_resume({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)


def kill_and_resume(folder):
    """Runs in a process of its own, without threads, so that it can fork cheaply."""
    store.SAVE_SECONDS, clock, budget = 0, random.Random(0), 3000
    algorithm = TOY | {"population": "auto"}
    calls = os.open(Path(folder, "calls"), os.O_CREAT | os.O_APPEND | os.O_WRONLY)

    def slow(x):
        os.write(calls, b".")
        time.sleep(0.0002)
        return x @ np.sin(np.arange(len(x)))

    def run(**keywords):
        return solve(slow, 200, algorithm=algorithm, max_evaluations=budget, **keywords)

    expected = run()
    for _ in range(50):
        goal = os.fstat(calls).st_size + clock.randrange(50)
        if (child := os.fork()) == 0:
            run(checkpoint=Path(folder, "run"))
            os._exit(0)
        while os.fstat(calls).st_size < goal and os.waitpid(child, os.WNOHANG) == (0, 0):
            time.sleep(0.001)
        time.sleep(clock.random() * 0.002)
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert same(run(checkpoint=Path(folder, "run")), expected)
    assert os.fstat(calls).st_size <= 2 * budget + 50 * (1 + AUDITED)


def test_a_result_round_trips_and_exports(tmp_path):
    result = solve(lambda x: -np.inf if x[0] else np.nan, record=True, max_evaluations=9)
    result.save(tmp_path / "run.json")
    json.loads((tmp_path / "run.json").read_text(), parse_constant=pytest.fail)
    loaded = eda.Result.load(tmp_path / "run.json")
    assert (loaded.value, str(loaded)) == (-np.inf, str(result))
    result.to_csv(tmp_path / "run.csv")
    lines = (tmp_path / "run.csv").read_text().splitlines()
    assert len(lines) == 10 and lines[0].startswith("evaluation,seconds,value,violation,x[0],")
    with pytest.raises(eda.InputError, match="not a result"):
        eda.Result.load(tmp_path / "run.csv")


def test_text_in_a_table_stays_text(tmp_path):
    eda.write_csv([{"=a": "=1+1", "b": -1}], tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().split() == ["'=a,b", "'=1+1,-1"]


@pytest.mark.filterwarnings("ignore:skipping evaluations")
def test_evaluations_lost_to_an_outage_are_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SAVE_SECONDS", 0)
    calls = itertools.count()

    def objective(x):
        if 70 <= next(calls) < 200:
            raise OSError("the licence server is down")
        return x.sum()

    with pytest.warns(UserWarning, match="OSError: the licence server is down"):
        broken = solve(objective, checkpoint=tmp_path, on_error="skip")
    assert broken.failures == 130 and "licence" in broken.table()[-1]["error"]
    assert same(solve(objective, checkpoint=tmp_path, on_error="skip"), solve())
    assert next(calls) == 330 + AUDITED


@pytest.mark.filterwarnings("ignore:skipping evaluations")
def test_a_checkpoint_in_which_nothing_worked_starts_afresh(tmp_path):
    with pytest.raises(eda.ObjectiveError):
        solve(lambda x: x.typo, checkpoint=tmp_path, on_error="skip", max_evaluations=5)
    assert same(solve(checkpoint=tmp_path), solve())


def _limit(x):
    return x[0] - 5


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"constraints": _limit}, {"constraints": [_limit, lambda x: x.sum() - 9]}),
        ({"constraints": _limit}, {"constraints": _limit, "equalities": lambda x: x[1]}),
        ({"constraints": [_limit, lambda x: x.sum() - 19]}, {"constraints": _limit}),
        ({}, {"valid": lambda x: x.sum() < 20}),
        ({}, {"objective": lambda x: x.sum() if x.sum() < 20 else np.nan}),
        ({"objective": lambda x: 1e12 + x.sum()}, {"objective": lambda x: 1e12 - x.sum()}),
        ({"objective": lambda x: 2**70 + int(x.sum())}, {"objective": lambda x: 2**70 - 1}),
    ],
    ids=["added", "equality", "dropped", "valid", "now fails", "offset", "huge integers"],
)
def test_edits_that_leave_most_values_alone_are_refused(tmp_path, before, after):
    solve(checkpoint=tmp_path, max_evaluations=100, **before)
    solve(checkpoint=tmp_path, **before)
    refused(tmp_path, "no longer gives", **after)


def test_named_and_unnamed_constraints_resume_together(tmp_path):
    keywords = {"constraints": [_limit, lambda x: {"load": x.sum() - 20}], "checkpoint": tmp_path}
    solve(max_evaluations=100, **keywords)
    result = solve(**keywords)
    assert result.constraints == {"0": _limit(result.x), "load": result.x.sum() - 20}


def test_earlier_evaluations_do_not_slip_past_new_restrictions():
    earlier = solve(record=True).table()
    assert solve(earlier=earlier, valid=lambda x: x.sum() < 17).value == 16
    with pytest.raises(eda.ConfigError, match="earlier: the problem has constraints"):
        solve(earlier=earlier, constraints=lambda x: x.sum() - 16)


def test_a_sum_does_not_remember_values_from_an_earlier_run(tmp_path):
    weights = [1]
    total = eda.Sum([([i], lambda bit: weights[0] * bit) for i in range(30)], tabulate=False)
    solve(total, checkpoint=tmp_path)
    weights[0] = -1
    refused(tmp_path, "no longer gives", total)
    result = solve(total)
    assert result.value == total(result.x) == -result.x.sum(dtype=int)


def test_the_journal_names_no_folder_in_an_error(tmp_path):
    def objective(x):
        return (tmp_path / "private" / "data.csv").read_text() if x[0] else ones(x)

    with pytest.warns(UserWarning, match="private"):
        solve(objective, checkpoint=tmp_path / "run", on_error="skip")
    text = (tmp_path / "run" / journal.FILE).read_text()
    assert "data.csv" in text and "private" not in text

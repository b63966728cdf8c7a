import contextlib
import importlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import loky
import psutil
import pytest

import edacore as eda
from tests.core.samples import FAMILIES, PRESETS, same
from tests.core.toy import solve


def workers_of(process):
    children = process.children(recursive=True)
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "resource_tracker" not in " ".join(child.cmdline())]


@pytest.fixture(scope="module")
def two_processes():
    with loky.ProcessPoolExecutor(2) as pool:
        yield pool


def test_closures_run_in_workers_and_none_is_left():
    weight, before = 3, workers_of(psutil.Process())
    assert same(solve(lambda x: weight * x.sum(), workers=2), solve(lambda x: weight * x.sum()))
    assert workers_of(psutil.Process()) == before


def test_a_thread_pool_and_a_dask_cluster():
    with ThreadPoolExecutor(3) as pool:
        assert same(solve(executor=pool), solve())
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        assert same(solve(lambda x: x.sum(), executor=client), solve())
        with pytest.raises(eda.ObjectiveError, match="ZeroDivisionError"):
            solve(lambda x: 1 / 0, executor=client)


@pytest.mark.parametrize(
    ("mishap", "keywords", "message"),
    [
        (lambda: os._exit(1), {"workers": 2}, "terminated"),
        (lambda: subprocess.run(["sleep", "60"], check=False), {"timeout": 1}, "timeout of 1 s"),
    ],
)
def test_a_worker_that_dies_or_hangs(mishap, keywords, message):
    cursed, before = solve(max_evaluations=9).x.tolist(), workers_of(psutil.Process())

    def objective(x):
        return mishap() if x.tolist() == cursed else x.sum()

    with pytest.raises(eda.ObjectiveError, match=message) as caught:
        solve(objective, **keywords)
    assert caught.value.solution.tolist() == cursed
    result = solve(objective, max_evaluations=20, on_error="skip", **keywords)
    assert (result.evaluations, result.failures) == (20, 1)
    assert workers_of(psutil.Process()) == before


_SLOW_RUN = """
import os, sys, time
from tests.core.toy import solve
def slow(x):
    if os.path.exists("{mark}"):
        os.write(1, b"asleep\\n")
        time.sleep(600)
    return x.sum()
print(solve(slow, workers={workers}, callback=lambda _: open("{mark}", "w").close()).stop_reason)
"""


@pytest.mark.parametrize(("workers", "blow"), [(1, "SIGINT"), (2, "SIGTERM"), (2, "SIGKILL")])
def test_a_signal_leaves_no_worker_behind(tmp_path, workers, blow):
    script = _SLOW_RUN.format(mark=tmp_path / "mark", workers=workers)
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){script}"
    with psutil.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "asleep\n"
        children = workers_of(run)
        run.send_signal(getattr(signal, blow))
        assert ("interrupted" in run.communicate(timeout=60)[0]) == (blow != "SIGKILL")
    time.sleep(0.2)
    assert all(not c.is_running() or c.status() == psutil.STATUS_ZOMBIE for c in children)


@pytest.mark.parametrize(("preset", "family"), PRESETS)
def test_one_process_and_two_give_the_same_result(two_processes, preset, family):
    make_space, objective = FAMILIES[family]
    keywords = {"algorithm": preset, "seed": 0, "max_evaluations": 120}
    alone = eda.minimize(objective, make_space(12), **keywords)
    keywords |= {"executor": two_processes, "asynchronous": False}
    assert same(alone, eda.minimize(objective, make_space(12), **keywords))


def test_slow_evaluations_after_quick_ones_do_not_wait_in_a_worker(tmp_path):
    calls, journalled = itertools.count(), []

    def objective(x):
        if next(calls) >= 100:
            journalled.append((tmp_path / "journal.jsonl").read_text().count('"row":'))
            time.sleep(0.11)
        return x.sum()

    with ThreadPoolExecutor(1) as pool:
        solve(objective, executor=pool, workers=1, checkpoint=tmp_path, max_evaluations=104)
    assert journalled[1:] == [101, 102, 103]


def test_what_a_worker_prints_is_not_lost(capfd):
    solve(lambda x: print("hello") or 0, workers=2, max_evaluations=5)
    assert capfd.readouterr().out.count("hello") == 5


def test_an_objective_that_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(eda.ObjectiveError, match=r"cannot be sent to a worker.*lock"):
        solve(lambda x: lock.locked(), workers=2)


def test_workers_exit_in_good_order(tmp_path, monkeypatch):
    (tmp_path / "logged.py").write_text(
        "import functools\n"
        f"log = functools.cache(lambda: open({str(tmp_path / 'log')!r}, 'a'))\n"
        "def f(x): return log().write('.')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    solve(importlib.import_module("logged").f, workers=2, max_evaluations=30)
    assert (tmp_path / "log").read_text() == 30 * "."


def test_a_worker_that_dies_leaves_no_children(tmp_path):
    def objective(x):
        (tmp_path / "pid").write_text(str(subprocess.Popen(["sleep", "60"]).pid))
        os._exit(1)

    with pytest.raises(eda.ObjectiveError, match="terminated"):
        solve(objective, timeout=60)
    with contextlib.suppress(psutil.NoSuchProcess):
        time.sleep(0.2)
        assert psutil.Process(int((tmp_path / "pid").read_text())).status() == psutil.STATUS_ZOMBIE


def test_the_shortest_time_limit_still_gives_a_result():
    assert solve(workers=2, max_seconds=1e-6).evaluations > 0
    with ThreadPoolExecutor(1) as pool:
        assert solve(executor=pool, max_seconds=1e-6).evaluations > 0


def test_a_worker_prepares_before_its_first_task():
    prepared = []
    pool = eda.TaskPool(lambda _: prepared, prepare=lambda: prepared.append(os.getpid()))
    with contextlib.closing(pool):
        pool.submit([None])
        assert pool.finished()[0].result not in ([], [os.getpid()], None)


def test_a_signal_that_the_program_handles_is_left_to_it():
    seen, before = [], signal.signal(signal.SIGTERM, lambda *_: seen.append(1))
    try:
        result = solve(lambda x: signal.raise_signal(signal.SIGTERM) or 0, max_evaluations=3)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (result.stop_reason, len(seen)) == ("max_evaluations", 3)


def shell(script, folder, **keywords):
    problem = {"command": ["sh", "-c", script], "folder": folder, "direction": "minimize"}
    return eda.run({"problem": problem | {"space": eda.Binary(30)}}, **keywords)


def survivors(folder):
    pids = filter(psutil.pid_exists, map(int, (folder / "pids").read_text().split()))
    return [pid for pid in pids if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("place", ["here", "workers", "threads"])
def test_max_seconds_ends_a_hung_command(tmp_path, place):
    script = "if mkdir first; then echo 1; else sleep 600 & echo $$ $! >> pids; wait; fi"
    with ThreadPoolExecutor(2) as threads:
        keywords = {"here": {}, "workers": {"workers": 2}, "threads": {"executor": threads}}[place]
        result = shell(script, tmp_path, max_seconds=1, algorithm="umda", **keywords)
    assert (result.stop_reason, result.evaluations, result.failures) == ("max_seconds", 1, 0)
    time.sleep(0.2)
    assert not survivors(tmp_path)


def test_a_commands_background_child_neither_blocks_nor_outlives_the_run(tmp_path):
    result = shell("sleep 600 & echo $! >> pids; echo 1", tmp_path, max_evaluations=3)
    time.sleep(0.2)
    assert result.evaluations == 3 and not survivors(tmp_path)


@pytest.mark.filterwarnings("ignore:skipping")
def test_undecodable_bytes_in_an_error_do_not_end_a_run(tmp_path):
    def objective(x):
        if x[0]:
            raise OSError(os.fsdecode(b"caf\xe9"))
        return x.sum()

    with ThreadPoolExecutor(2) as threads:
        options = {"on_error": "skip", "checkpoint": tmp_path, "max_evaluations": 20}
        result = solve(objective, executor=threads, **options)
    result.to_csv(tmp_path / "all.csv")
    assert result.evaluations == 20 and "caf" in (tmp_path / "all.csv").read_text()

import importlib
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

import edacore as eda
from edacore.execution.reseeding import reseed
from tests.core.toy import solve


def drained(pool, bundles):
    """By item, its result or error."""
    for items in bundles:
        pool.submit(items, items)
    found = {}
    while pool.pending:
        for done in pool.finished():
            items = done.tag[done.part]
            found |= zip(items, done.result or [done.error] * len(items), strict=True)
    return found


def mapped(function, bundles, **options):
    with closing(eda.TaskPool(lambda items: list(map(function, items)), **options)) as pool:
        return drained(pool, bundles)


def singly(count):
    return [[item] for item in range(count)]


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never came about")


@contextmanager
def forked(count):
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as executor:
        yield executor


forks = pytest.mark.filterwarnings("ignore:.*fork")


def test_only_the_item_that_kills_its_worker_fails_and_no_draw_repeats():
    rng = np.random.default_rng(0)
    found = mapped(lambda i: os._exit(1) if i == 2 else rng.random(), [[0], [1, 2, 3]])
    assert isinstance(found.pop(2), eda.WorkerDied) and len(set(found.values())) == 3
    assert found[0] == np.random.default_rng(0).random()  # one worker keeps the stream


def test_time_in_the_queue_does_not_count_and_a_hung_task_keeps_its_worker():
    release = threading.Event()
    with ThreadPoolExecutor(2) as executor:
        pool = eda.TaskPool(
            lambda items: [release.wait(0.05 if items[0] else None)], executor=executor, timeout=0.5
        )
        try:
            found, size = drained(pool, singly(14)), pool.size
        finally:
            release.set()
    assert isinstance(found.pop(0), TimeoutError) and set(found.values()) == {False} and size == 1


def test_an_executor_of_unknown_size_gets_all_at_once_and_what_cannot_be_pickled():
    class Wrapper(Executor):
        def submit(self, *call):
            return inner.submit(*call)

    barrier = threading.Barrier(40, timeout=30)
    with ThreadPoolExecutor(40) as inner:
        found = mapped(lambda _: barrier.wait(), singly(40), executor=Wrapper())
    assert sorted(found.values()) == list(range(40))


@forks
def test_a_large_function_is_sent_to_each_process_once():
    table, sent = np.arange(10**5), []
    with forked(2) as executor:
        submit = executor.submit
        executor.submit = lambda *call: sent.append(len(call[2] or "")) or submit(*call)
        found = mapped(lambda i: int(table[i]), singly(200), executor=executor)
    assert list(found) == list(found.values()) and 1 <= np.count_nonzero(sent) <= 10


@forks
def test_results_before_an_executor_breaks_are_given():
    with forked(1) as executor:
        pool = eda.TaskPool(lambda items: os._exit(1) if items[0] else 7, executor=executor)
        pool.submit([0])
        pool.submit([1])
        assert pool.finished()[0].result == 7
        with pytest.raises(eda.ObjectiveError, match="executor is broken"):
            pool.finished()


SIMULATOR = """
import random
import numpy as np
class Model:
    rng = np.random.default_rng(0)
old, plain = np.random.RandomState(0), random.Random(0)
np.random.seed(0)
def draw():
    return Model.rng.random(), old.normal(), plain.random(), np.random.random()
"""


@forks
def test_generators_in_the_users_modules_differ_between_processes(tmp_path, monkeypatch):
    (tmp_path / "simulator.py").write_text(SIMULATOR)
    monkeypatch.syspath_prepend(tmp_path)
    simulator, draws = importlib.import_module("simulator"), []
    for _ in range(2):
        with forked(1) as executor:
            draws += mapped(lambda _: simulator.draw(), singly(1), executor=executor)[0]
    assert len(set(draws)) == 8


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
def test_a_generator_is_found_however_it_is_held(make):
    class Holder:
        __slots__ = ("rng",)

        def __init__(self, rng):
            self.rng = rng

    for hold in Holder, lambda g: {"a": [(g,)]}, lambda g: g.random, lambda g: lambda x=g: x:
        reseed(hold(generator := make(0)))
        assert generator.random() != make(0).random()


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as connected,
    ):
        yield connected


def test_dask_neither_merges_equal_tasks_nor_repeats_draws(client):
    rng = np.random.default_rng(0)
    with closing(eda.TaskPool(lambda _: rng.random(), executor=client.get_executor())) as pool:
        for _ in range(8):
            pool.submit([0])
        draws = set()
        while pool.pending:
            draws |= {done.result for done in pool.finished()}
    assert len(draws) == 8


def test_dask_keeps_the_evaluations_that_had_begun(client, tmp_path):
    def objective(x):
        with (tmp_path / "begun").open("a") as file:
            file.write(".")
        time.sleep(0.3)
        return x.sum()

    result = solve(objective, executor=client, max_seconds=1)
    assert result.evaluations == len((tmp_path / "begun").read_text())


def test_a_vectorised_batch_is_split_by_the_executors_size():
    sizes, algorithm = [], {"preset": "umda", "population": 70}
    with ThreadPoolExecutor(7) as executor:
        eda.minimize(
            lambda xs: sizes.append(len(xs)) or xs.sum(1),
            eda.Binary(60),
            algorithm=algorithm,
            vectorized=True,
            executor=executor,
            max_evaluations=70,
        )
    assert sizes == [10] * 7


def test_a_worker_of_dask_can_have_workers_as_a_timeout_needs(client):
    assert client.submit(lambda: solve(timeout=60, max_evaluations=5).evaluations).result() == 5


def test_it_follows_a_dask_cluster_that_grows_loses_a_worker_and_shrinks(client, tmp_path):
    table, blow = np.arange(10**5), tmp_path / "blow"

    def look_up(items):
        if items == [3] and not blow.exists():
            blow.touch()
            os._exit(1)
        return table[items].tolist()

    with closing(eda.TaskPool(look_up, executor=client)) as pool:
        assert pool.size == 2
        client.cluster.scale(2)
        eventually(lambda: pool.size == 4)
        assert drained(pool, singly(20)) == {item: item for item in range(20)} and blow.exists()
        client.wait_for_workers(2)
        client.cluster.scale(1)
        eventually(lambda: pool.size == 2)


_ON_MPI = """
import sys
import numpy as np
from mpi4py.futures import MPIPoolExecutor
import edacore as eda
sys.path.append(".")
from tests.core.toy import solve
rng, table = np.random.default_rng(0), np.zeros(10**5)
if __name__ == "__main__":
    with MPIPoolExecutor() as executor:
        options = {"executor": executor, "noisy": True, "record": True, "max_evaluations": 40}
        rows = solve(lambda x: rng.random() + table[0], **options).table()
        print(eda.TaskPool(len, executor=executor).size, len({row["value"] for row in rows}))
"""


def test_mpi4pys_executor(tmp_path):
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
    if not (mpiexec and importlib.util.find_spec("mpi4py")):
        pytest.skip("mpi4py or mpiexec is not installed")
    (script := tmp_path / "on_mpi.py").write_text(_ON_MPI)
    command = [mpiexec, "-n", "3", sys.executable, "-m", "mpi4py.futures", script]
    assert subprocess.check_output(command, text=True, timeout=200).split() == ["2", "40"]

"""Runs a `TaskPool`'s tasks in the user's executor or Dask cluster."""

import os
import pickle
import threading
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import loky

from edacore.errors import ObjectiveError
from edacore.execution.packing import Answer, Function, WorkerDied, answer, pack
from edacore.execution.reseeding import GLOBAL_GENERATORS, reseed

# For an executor that does not tell its size.
_MOST_IN_FLIGHT = 1024
# A packed function up to this size goes with every task, which saves asking for it.
_SMALL_BYTES = 2**14
_MOST_KEPT = 4
_RECOUNT_SECONDS = 0.5

# The functions of this process's own pools, and those that it was sent. Each key has the process's
# id, so that a forked child does not go on with its parent's random generators.
_own: dict[tuple[str, int], Function] = {}
_kept: dict[tuple[str, int], Function] = {}
_delivered: dict[str, bytes | None] = {}
_unpacking = threading.Lock()


class ExecutorWorkers:
    """A concurrent.futures executor, which stays the user's to shut down.

    It gets no more tasks than it has workers, so every task in it has begun.
    """

    starting = False

    def __init__(self, function: Function, executor: Any, workers: int | None) -> None:
        self._function, self._executor, self._stated = function, executor, workers
        self._running: dict[Future[Any], tuple[Any, Any]] = {}
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()
        # They cannot be stopped from here, so each keeps its worker.
        self._hung: set[Future[Any]] = set()
        self._key, self._packed = uuid.uuid4().hex, None
        if not isinstance(executor, ThreadPoolExecutor):
            with suppress(ObjectiveError):  # the executor may not need to pickle it
                self._packed = pack(function)
        _own[self._key, os.getpid()] = function

    @property
    def size(self) -> int:
        return max(1, (self._count() or loky.cpu_count()) - len(self._hung))

    def has_room(self) -> bool:
        places = (self._count() or _MOST_IN_FLIGHT) - len(self._hung)
        if places <= 0 and not self._running and self._done.empty():
            raise ObjectiveError("every slot of the executor holds an evaluation that has hung")
        return len(self._running) < places

    def start(self, task: Any, items: Any, with_function: bool = False) -> None:
        try:
            if self._packed is None:
                future = self._submit(_call_directly, self._function, items)
            else:
                packed = self._packed if with_function or len(self._packed) < _SMALL_BYTES else None
                future = self._submit(_call, self._key, packed, pack(items))
        except Exception as error:
            raise _broken(error) from error
        self._running[future] = task, items
        future.add_done_callback(self._done.put)

    def ended(self, seconds: float) -> list[tuple[Any, Answer]]:
        answers: list[tuple[Any, Answer]] = []
        with suppress(Empty):
            while True:
                future = self._done.get(timeout=0 if answers else seconds)
                self._hung.discard(future)
                try:
                    answers += self._settle(future) if future in self._running else ()
                except ObjectiveError:
                    if not answers:
                        raise
                    self._done.put(future)  # for the next call, so that these are not lost
                    break
        return answers

    def give_up(self, task: Any) -> None:
        future = next(future for future, (held, _) in self._running.items() if held is task)
        del self._running[future]
        self._hung.add(future)

    def close(self) -> None:
        _own.pop((self._key, os.getpid()), None)
        for future in [*self._running, *self._hung]:
            future.cancel()

    def _settle(self, future: Future[Any]) -> list[tuple[Any, Answer]]:
        task, items = self._running[future]
        try:
            received = future.result()
        except Exception as error:  # not the function's: those come back as answers
            if type(error).__name__ != "KilledWorker":
                raise _broken(error) from error
            received = Answer(error=WorkerDied("the worker terminated"))
        if received is None:
            self.start(task, items, with_function=True)
        del self._running[future]
        received = pickle.loads(received) if isinstance(received, bytes) else received
        return [] if received is None else [(task, received)]

    def _count(self) -> int | None:
        """mpi4py's executor has `num_workers`; the standard library's and loky's, the last."""
        names = ("num_workers", "max_workers", "_max_workers")
        found = (getattr(self._executor, name, None) for name in names)
        self._stated = self._stated or next((n for n in found if isinstance(n, int)), None)
        return self._stated

    def _submit(self, *call: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(*call)
        return future


class DaskWorkers(ExecutorWorkers):
    """A Dask client, or the executor that its `get_executor` gives."""

    def __init__(self, function: Function, dask: Any, workers: int | None) -> None:
        executor = dask.get_executor() if hasattr(dask, "get_executor") else dask
        super().__init__(function, executor, workers)
        self._client, self._threads, self._counted = executor._client, 0, -_RECOUNT_SECONDS
        self._has_plugin = len(self._packed or b"") >= _SMALL_BYTES
        if self._has_plugin:
            self._client.register_plugin(_delivery(self._key, self._packed), name=self._key)

    @property
    def starting(self) -> bool:  # type: ignore[override]
        """Whether tasks are waiting for workers that have yet to join, or have left."""
        return self._cluster_threads() < min(self._count(), len(self._running))

    def close(self) -> None:
        super().close()
        if self._has_plugin:
            with suppress(Exception):  # the cluster may be gone
                self._client.unregister_worker_plugin(self._key)

    def _count(self) -> int:
        return self._stated or self._cluster_threads() or 1 + len(self._hung)

    def _cluster_threads(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            with suppress(Exception):  # the tasks report a lost scheduler
                self._threads = sum(self._client.nthreads().values())
            self._counted = time.monotonic()
        return self._threads

    def _submit(self, *call: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(*call, pure=False)  # or equal tasks merge
        return future


def is_dask(executor: Any) -> bool:
    """Whether `executor` is a Dask client or a client's executor."""
    return any(kind.__module__.startswith("distributed.") for kind in type(executor).__mro__)


def _delivery(key: str, packed: bytes | None) -> Any:
    """A plugin, since Dask hands those to each worker once, also to one that joins later."""
    from distributed import WorkerPlugin

    class Delivery(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            _deliver(key, packed)

        def teardown(self, worker: Any) -> None:
            _forget(key)

    return Delivery()


def _deliver(key: str, packed: bytes | None) -> None:
    """Not in the plugin, which travels by value and would bring a copy of the dict."""
    _delivered[key] = packed


def _forget(key: str) -> None:
    _delivered.pop(key, None)
    _kept.pop((key, os.getpid()), None)


def _call(key: str, packed: bytes | None, items: bytes) -> bytes | None:
    """In a worker: the packed answer, or None to ask for the function."""
    place = key, os.getpid()
    if (function := _own.get(place) or _kept.get(place)) is None:
        if (packed := packed or _delivered.get(key)) is None:
            return None
        with _unpacking:
            if (function := _kept.get(place)) is None:
                function = pickle.loads(packed)
                reseed((function, GLOBAL_GENERATORS))
                _kept[place] = function
                for old in list(_kept)[:-_MOST_KEPT]:
                    del _kept[old]
    return answer(function, items)


def _call_directly(function: Function, items: Any) -> Answer:
    try:
        return Answer(function(items))
    except BaseException as error:
        return Answer(error=error)


def _broken(error: BaseException) -> ObjectiveError:
    return ObjectiveError(f"the executor is broken: {type(error).__name__}: {error}")

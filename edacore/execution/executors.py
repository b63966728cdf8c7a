"""Runs a `TaskPool`'s tasks in the user's executor."""

import os
import pickle
import threading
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
SMALL_BYTES = 2**14
_MOST_KEPT = 4

# The functions of this process's own pools, and those that it was sent. Each key has the process's
# id, so that a forked child does not go on with its parent's random generators.
_own: dict[tuple[str, int], Function] = {}
_kept: dict[tuple[str, int], Function] = {}
_delivered: dict[str, bytes] = {}
_unpacking = threading.Lock()


class ExecutorWorkers:
    """A concurrent.futures executor, which stays the user's to shut down.

    It gets no more tasks than it has workers, so every task in it has begun.
    """

    spare = 0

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

    @property
    def starting(self) -> bool:
        return False

    def has_room(self) -> bool:
        places = (self._count() or _MOST_IN_FLIGHT) + self.spare - len(self._hung)
        if places <= 0 and not self._running and self._done.empty():
            raise ObjectiveError("every slot of the executor holds an evaluation that has hung")
        return len(self._running) < places

    def start(self, task: Any, items: Any, with_function: bool = False) -> None:
        try:
            if self._packed is None:
                future = self._submit(_call_directly, self._function, items)
            else:
                packed = self._packed if with_function or len(self._packed) < SMALL_BYTES else None
                future = self._submit(_call, self._key, packed, pack(items))
        except Exception as error:
            raise broken(error) from error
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
                raise broken(error) from error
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


def deliver(key: str, packed: bytes) -> None:
    """In a worker: keep a packed function for the tasks to come."""
    _delivered[key] = packed


def forget(key: str) -> None:
    """In a worker: free a function whose pool has closed."""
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


def broken(error: BaseException) -> ObjectiveError:
    """The error to raise when the executor itself has failed with `error`."""
    return ObjectiveError(f"the executor is broken: {type(error).__name__}: {error}")

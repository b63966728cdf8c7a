"""One pool of tasks for local processes, executors and Dask."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import loky

from edacore.execution.cluster import DaskWorkers, is_dask
from edacore.execution.executors import ExecutorWorkers
from edacore.execution.packing import Answer, Function, WorkerDied
from edacore.execution.workers import LocalWorkers

_POLL_SECONDS = 0.05


class Finished(NamedTuple):
    """The end of a task, or of one item of it that was tried again alone.

    Attributes:
        tag: as given to `submit`.
        part: which of the submitted items this is about.
        result: what the function returned for them, or None after an error.
        error: what it raised; or, for one item, a TimeoutError or the death of its worker.
        seconds: from handing it to a worker until now.
    """

    tag: Any
    part: slice
    result: Any
    error: BaseException | None
    seconds: float


@dataclass(eq=False)
class _Task:
    items: Any
    tag: Any
    first: int = 0
    started: float = math.inf


class _Workers(Protocol):
    """Where a pool's tasks run. To these, a task is only a token to give back."""

    # Tasks beyond `size` that may be on their way to or from a worker.
    spare: int

    @property
    def size(self) -> int:
        """How many workers there are now."""

    @property
    def starting(self) -> bool:
        """Whether some are not up yet."""

    def has_room(self) -> bool:
        """Whether `start` may be called."""

    def start(self, task: Any, items: Any) -> None:
        """Have a worker call the function on `items`."""

    def ended(self, seconds: float) -> list[tuple[Any, Answer]]:
        """The tasks that have ended, after waiting at most so long for one."""

    def give_up(self, task: Any) -> None:
        """Stop a task if that is possible. `ended` will not give it."""

    def close(self) -> None:
        """Give up all tasks, and free what was taken."""


class TaskPool:
    """Calls `function` on bundles of items, elsewhere, and gives the results as they arrive.

    Each worker process gets the function once, and its random generators are seeded afresh there.
    If a bundle's worker dies or runs out of time, each of its items is tried again alone.

    Args:
        function: takes a list or an array of items.
        workers: local processes; with an executor, the most tasks to keep in it.
        executor: a concurrent.futures executor or a Dask client.
        timeout: seconds for each item. A local worker is killed; an executor's is given up.
        threads: for the libraries in each local worker. By default they share the cores.
        prepare: is called in each local worker before its first task.
    """

    def __init__(
        self,
        function: Function,
        *,
        workers: int | None = None,
        executor: Any = None,
        timeout: float | None = None,
        threads: int | None = None,
        prepare: Callable[[], Any] = tuple,
    ) -> None:
        self._workers: _Workers
        if executor is None:
            threads = threads or max(1, loky.cpu_count() // (workers or 1))
            self._workers = LocalWorkers(function, workers or 1, threads, prepare)
        elif is_dask(executor):
            self._workers = DaskWorkers(function, executor, workers, timed=timeout is not None)
        else:
            self._workers = ExecutorWorkers(function, executor, workers)
        self._local, self._timeout, self._checked = executor is None, timeout, 0.0
        self._queue: deque[_Task] = deque()
        self._running: set[_Task] = set()
        self._finished: list[Finished] = []

    @property
    def size(self) -> int:
        """How many workers there are now; at least 1."""
        return self._workers.size

    @property
    def pending(self) -> int:
        """How many tasks `finished` has yet to give."""
        return len(self._queue) + len(self._running) + len(self._finished)

    @property
    def free(self) -> int:
        """How many more tasks would start at once."""
        return max(0, self.size + self._workers.spare - len(self._queue) - len(self._running))

    def wait_ready(self) -> None:
        """Before the first task, if their start is not to be timed: wait for the local workers."""
        while self._local and self._workers.starting:
            self._workers.ended(_POLL_SECONDS)

    def submit(self, items: Any, tag: Any = None) -> None:
        """Start a task, or queue it until a worker is free."""
        self._queue.append(_Task(items, tag))
        self._start_queued()

    def drop_queued(self) -> None:
        """Forget the tasks that have not begun."""
        self._queue.clear()

    def finished(self, seconds: float = math.inf) -> list[Finished]:
        """The tasks that have ended. Waits up to `seconds` for one, unless none is pending.

        Raises ObjectiveError if the workers cannot go on, once all results have been given.
        """
        deadline = perf_counter() + seconds
        while not self._finished and self.pending:
            self._start_queued()
            left = deadline - perf_counter()
            for task, answer in self._workers.ended(min(max(left, 0), _POLL_SECONDS)):
                self._end(task, answer)
            self._give_up_overdue()
            if left <= 0:
                break
        finished, self._finished = self._finished, []
        return finished

    def close(self) -> None:
        """End the local workers with their children, or take the tasks back from the executor."""
        self._workers.close()

    def _start_queued(self) -> None:
        while self._queue and self._workers.has_room():
            task = self._queue.popleft()
            task.started = perf_counter()
            self._workers.start(task, task.items)
            self._running.add(task)

    def _give_up_overdue(self) -> None:
        if self._timeout is None or (now := perf_counter()) < self._checked + _POLL_SECONDS:
            return
        waited, self._checked = now - self._checked, now
        queued = not self._local and self._workers.starting
        for task in list(self._running):
            if queued:
                task.started = min(now, task.started + waited)
            elif now - task.started > self._timeout * len(task.items):
                self._workers.give_up(task)
                late = TimeoutError(f"it took longer than the timeout of {self._timeout:g} s")
                self._end(task, Answer(error=late))

    def _end(self, task: _Task, answer: Answer) -> None:
        self._running.remove(task)
        count = len(task.items)
        if count > 1 and isinstance(answer.error, WorkerDied | TimeoutError):
            alone = [_Task(task.items[i : i + 1], task.tag, i) for i in range(count)]
            self._queue.extendleft(reversed(alone))
        else:
            part, seconds = slice(task.first, task.first + count), perf_counter() - task.started
            self._finished.append(Finished(task.tag, part, *answer, seconds))

"""Hands a study's runs out: to this process, or to a pool of workers."""

import math
from collections import deque
from functools import cached_property
from time import perf_counter
from typing import Any

import edacore as eda
from edacore_lab.study.audit import Audit
from edacore_lab.study.runs import Outcome, Run

Task = Run | Audit

_LARGEST_BUNDLE = 32
_BUNDLE_SECONDS = 0.1
_POLL_SECONDS = 0.5


class Serial:
    """One run at a time, in this process."""

    def has_room(self, started: int) -> bool:
        """Whether to start another run, when `started` have yet to finish."""
        return not started

    def start(self, run: Task) -> None:
        self._run = run

    def finished(self) -> list[tuple[Any, Outcome]]:
        """Wait a while for the runs that have been started, and give those that have ended."""
        return [(self._run, self._run.perform())]

    def close(self) -> None:
        pass


class Pooled(Serial):
    """A round trip to a worker costs more than a short run, so those travel in bundles."""

    def __init__(self, **pool_options: Any) -> None:
        self._options, self._bundle = pool_options, 1
        self._queue: deque[Task] = deque()

    @cached_property
    def _pool(self) -> eda.TaskPool:
        """Started late, because a finished study needs no workers."""
        return eda.TaskPool(_perform_briefly, **self._options)

    def has_room(self, started: int) -> bool:
        return not started or started < self._pool.size * self._bundle

    def start(self, run: Task) -> None:
        self._queue.append(run)

    def finished(self) -> list[tuple[Any, Outcome]]:
        while self._queue and (free := self._pool.free):
            share = min(self._bundle, math.ceil(len(self._queue) / free))
            runs = [self._queue.popleft() for _ in range(share)]
            self._pool.submit(runs, runs)
        return [pair for task in self._pool.finished(_POLL_SECONDS) for pair in self._read(task)]

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.close()

    def _read(self, task: eda.Finished) -> list[tuple[Any, Outcome]]:
        runs, outcomes = task.tag[task.part], task.result
        if isinstance(task.error, eda.WorkerDied):
            return [(runs[0], runs[0].failure("its process died"))]
        if task.error is not None:  # `perform` catches what is the run's fault
            cause = f"{type(task.error).__name__}: {task.error}"
            raise eda.EdaError(f"the workers failed ({cause}); finished runs are kept")
        self._queue.extendleft(reversed(runs[len(outcomes) :]))
        short = outcomes[-1].get("seconds", 0) < _BUNDLE_SECONDS / 4
        self._bundle = _LARGEST_BUNDLE if short else 1
        return list(zip(runs, outcomes, strict=False))


def _perform_briefly(runs: list[Task]) -> list[Outcome]:
    """The first run, and those after it that can start soon. The others are sent again."""
    deadline, outcomes = perf_counter() + _BUNDLE_SECONDS, []
    for run in runs:
        outcomes.append(run.perform())
        if perf_counter() > deadline:
            break
    return outcomes

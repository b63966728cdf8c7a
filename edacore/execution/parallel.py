"""Gets the values that the loop is waiting for, from workers."""

from __future__ import annotations

import math
from collections import deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import loky
import numpy as np

from edacore.errors import ObjectiveError
from edacore.execution.evaluator import Evaluator
from edacore.execution.workers import Worker, sendable
from edacore.objectives.functions import Objective, Outcome
from edacore.population import Array, Genomes

if TYPE_CHECKING:
    from edacore.engine.loop import Engine

_MOST_IN_FLIGHT = 1024
_POLL_SECONDS = 0.05


class _Slot(NamedTuple):
    """Room for one task in the user's executor."""

    executor: Any
    objective: Objective

    def submit(self, genomes: Genomes) -> Any:
        return self.executor.submit(_evaluate, self.objective, genomes)


class _Task(NamedTuple):
    lane: Any  # a Worker or a _Slot
    rows: Array
    started: float


class ParallelEvaluator(Evaluator):
    piece_seconds = 0.1

    def __init__(self, objective: Objective, engine: Engine) -> None:
        super().__init__(objective, engine)
        executor, workers = self.options.executor, self.options.workers
        self._workers: list[Worker] = []
        if executor is None:
            threads = max(1, loky.cpu_count() // (workers or 1))
            evaluate = partial(_evaluate, objective)
            self._workers = Worker.team(workers or 1, evaluate, threads, objective.compile)
        elif hasattr(executor, "get_executor"):  # Dask would merge equal tasks
            executor = executor.get_executor(pure=False)
        slots = [_Slot(executor, objective)] * (workers or _MOST_IN_FLIGHT)
        self._idle: deque[Worker | _Slot] = deque(self._workers or slots)
        self._running: dict[Future[Outcome], _Task] = {}
        self._waiting: deque[int] = deque()
        self._suspects: deque[int] = deque()
        self._begun = False

    def goes_alone(self) -> bool:
        return self.options.timeout is not None

    def fill(self) -> None:
        if not self._begun:
            with self.engine.clock.paused():  # workers import and compile
                for worker in self._workers:
                    worker.get_ready()
        self._waiting = deque(self.engine.batch.missing().tolist())
        share = math.ceil(len(self._waiting) / (self.options.workers or loky.cpu_count()))
        failure = None
        while self._running or self._waiting or self._suspects:
            if failure or (self._begun and perf_counter() > self.engine.door.deadline):
                # Start nothing more, but keep what is already being paid for.
                self._waiting.clear()
                self._suspects.clear()
                self._running = {f: task for f, task in self._running.items() if not self._drop(f)}
            self._submit(share)
            self._begun, finished = True, self._finished()
            for future in [*finished, *self._overdue(finished)]:
                try:
                    self._collect(future)
                except ObjectiveError as error:
                    failure = failure or error
        if failure:
            raise failure

    def close(self) -> None:
        for future in () if self._workers else self._running:
            future.cancel()
        Worker.dismiss(self._workers)

    def _drop(self, future: Future[Outcome]) -> bool:
        """Take a task back from the queue of the user's executor, if the run can do without it."""
        has_result = self.engine.ledger.calls or self.engine.batch.filled
        return bool(has_result) and not self._workers and future.cancel()

    def _finished(self) -> set[Future[Outcome]]:
        if self._workers:
            return Worker.wait((task.lane for task in self._running.values()), _POLL_SECONDS)
        return wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done

    def _submit(self, share: int) -> None:
        while (self._waiting or self._suspects) and self._idle:
            if self._suspects:
                rows = [self._suspects.popleft()]
            else:
                # Pieces shrink towards the end of a batch, so that the lanes finish together.
                tapered = math.ceil(len(self._waiting) / (1.5 * (self.options.workers or 8)))
                count = share if self.objective.batched else min(self._piece, tapered)
                rows = sorted(
                    self._waiting.popleft() for _ in range(min(count, len(self._waiting)))
                )
            lane = self._idle.popleft()
            future = lane.submit(self.engine.batch.genomes[rows])
            self._running[future] = _Task(lane, np.array(rows), perf_counter())
        if not self._idle and not self._running and (self._waiting or self._suspects):
            raise ObjectiveError("every slot of the executor holds an evaluation that has hung")

    def _overdue(self, finished: set[Future[Outcome]]) -> list[Future[Outcome]]:
        if (limit := self.options.timeout) is None:
            return []
        return [
            future
            for future, task in self._running.items()
            if future not in finished and perf_counter() - task.started > limit * len(task.rows)
        ]

    def _collect(self, future: Future[Outcome]) -> None:
        lane, rows, started = self._running.pop(future)
        hung = not future.done()
        if not hung and (error := future.exception()) is None:
            self._idle.append(lane)
            self.pace(len(future.result().values), perf_counter() - started)
            self._waiting.extendleft(rows[self.accept(rows, future.result()) :].tolist())
            return
        if hung:
            error = TimeoutError(f"it took longer than the timeout of {self.options.timeout:g} s")
        if self._workers:
            lane.kill()
        # A task in the user's executor cannot be stopped from here, so it keeps its slot.
        if self._workers or not hung:
            self._idle.append(lane)
        if not self._workers and isinstance(error, BrokenExecutor):
            raise ObjectiveError(f"the executor is broken: {error}") from error
        if len(rows) > 1:
            self._suspects.extend(rows.tolist())
        else:
            self.accept(rows, Outcome(np.empty(0), None, error))


def _evaluate(objective: Objective, genomes: Genomes) -> Outcome:
    """Rows that prove slower than those before are handed back, so that few results wait here."""
    outcome = objective(genomes, perf_counter() + ParallelEvaluator.piece_seconds)
    return outcome if outcome.error is None else outcome._replace(error=sendable(outcome.error))

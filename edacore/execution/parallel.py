"""Gets the values that the loop is waiting for, from workers."""

from __future__ import annotations

import math
from collections import deque
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from edacore.errors import ObjectiveError
from edacore.execution.evaluator import Evaluator
from edacore.execution.packing import sendable
from edacore.execution.pool import Finished, TaskPool
from edacore.objectives.functions import Objective, Outcome
from edacore.population import Genomes

if TYPE_CHECKING:
    from edacore.engine.loop import Engine

_POLL_SECONDS = 0.05


class ParallelEvaluator(Evaluator):
    piece_seconds = 0.1

    def __init__(self, objective: Objective, engine: Engine) -> None:
        super().__init__(objective, engine)
        self._pool = TaskPool(
            partial(_evaluate, objective),
            workers=self.options.workers,
            executor=self.options.executor,
            timeout=self.options.timeout,
            prepare=objective.compile,
        )
        self._waiting: deque[int] = deque()
        self._begun = False

    def goes_alone(self) -> bool:
        return self.options.timeout is not None

    def fill(self) -> None:
        if not self._begun:
            with self.engine.clock.paused():  # workers import and compile
                self._pool.wait_ready()
        self._waiting = deque(self.engine.batch.missing().tolist())
        share = math.ceil(len(self._waiting) / self._pool.size)
        failure = None
        while self._pool.pending or self._waiting:
            if failure or (self._begun and perf_counter() > self.engine.door.deadline):
                # Start nothing more, but keep what is already being paid for.
                self._waiting.clear()
                self._pool.drop_queued()
            self._submit(share)
            self._begun = True
            for finished in self._pool.finished(_POLL_SECONDS):
                try:
                    self._collect(finished)
                except ObjectiveError as error:
                    failure = failure or error
        if failure:
            raise failure

    def close(self) -> None:
        self._pool.close()

    def _submit(self, share: int) -> None:
        while self._waiting and self._pool.free:
            # Pieces shrink towards the end of a batch, so that the workers finish together.
            tapered = math.ceil(len(self._waiting) / (1.5 * self._pool.size))
            count = share if self.objective.batched else min(self._piece, tapered)
            rows = sorted(self._waiting.popleft() for _ in range(min(count, len(self._waiting))))
            self._pool.submit(self.engine.batch.genomes[rows], np.array(rows))

    def _collect(self, finished: Finished) -> None:
        rows, outcome = finished.tag[finished.part], finished.result
        if finished.error is None:
            self.pace(len(outcome.values), finished.seconds)
        else:
            outcome = Outcome(np.empty(0), None, finished.error)
        self._waiting.extendleft(rows[self.accept(rows, outcome) :].tolist())


def _evaluate(objective: Objective, genomes: Genomes) -> Outcome:
    """Rows that prove slower than those before are handed back, so that few results wait here."""
    outcome = objective(genomes, perf_counter() + ParallelEvaluator.piece_seconds)
    return outcome if outcome.error is None else outcome._replace(error=sendable(outcome.error))

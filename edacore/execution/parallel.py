"""Gets the values that the engine is waiting for, from workers."""

import math
from functools import partial
from time import perf_counter

from edacore.arrays import Genomes
from edacore.engine.batch import Piece
from edacore.engine.loop import Engine
from edacore.errors import ObjectiveError
from edacore.execution.evaluator import Evaluator
from edacore.execution.load import Load
from edacore.execution.packing import sendable
from edacore.execution.pool import Finished, TaskPool
from edacore.objectives.command import program_of
from edacore.objectives.functions import Objective, Outcome

_POLL_SECONDS = 0.05
_LEAST_PATIENCE_SECONDS = 2.0


class ParallelEvaluator(Evaluator):
    """Keeps a pool's workers supplied, from the proposer where the strategy has too little out."""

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
        self._slowest, self._load = 0.0, Load()
        self._requested_at = -1, 0  # the evaluations and the workers at that time
        with engine.run.clock.paused():  # workers import and compile
            self._pool.wait_ready()

    def goes_alone(self) -> bool:
        return self.options.timeout is not None

    def start(self) -> None:
        self.engine.start()
        self.run()

    def run(self) -> None:
        engine, pool, failure = self.engine, self._pool, None
        while engine.waiting:
            began = perf_counter()
            late = began > engine.deadline and (pool.pending or engine.evaluations)
            if failure or late:
                # Start nothing more, but keep what is already being paid for.
                pool.drop_queued()
                if not pool.pending or perf_counter() > engine.deadline + self._patience():
                    break
            else:
                self._submit()
            asked, arrived, answered = perf_counter(), pool.finished(_POLL_SECONDS), perf_counter()
            for finished in arrived:
                try:
                    self._collect(finished)
                except ObjectiveError as error:
                    failure = failure or error
            self._load.waiting += answered - asked
            self._load.working += asked - began + perf_counter() - answered
        if failure:
            raise failure
        if engine.waiting:
            engine.halt("max_seconds")

    def close(self) -> None:
        self._pool.close()

    def _patience(self) -> float:
        """How long after the time limit to wait for what has begun."""
        abandons = self.engine.plan.asynchronous and self.engine.evaluations
        if abandons or program_of(self.objective):
            return max(_LEAST_PATIENCE_SECONDS, self._slowest)
        return math.inf

    def _submit(self) -> None:
        engine, pool = self.engine, self._pool
        engine.follow_workers(
            pool.size, self._load.calls_for_haste(pool.size, engine.run.limits.timed)
        )
        # One solution a worker, however cheap, as each that is out was made without the others.
        if (now := (engine.evaluations, pool.size)) != self._requested_at:
            self._requested_at = now
            engine.request(pool.free - engine.queued)
        share = math.ceil(engine.queued / max(1, pool.free if pool.pending else pool.size))
        while pool.free:
            # Pieces shrink towards the end of a batch, so that the workers finish together.
            tapered = math.ceil(engine.queued / (1.5 * pool.size))
            piece = engine.take(share if self.objective.batched else min(self._piece, tapered))
            if piece is None:
                return
            pool.submit(piece.genomes, piece)

    def _collect(self, finished: Finished) -> None:
        batch, rows, genomes = finished.tag
        if finished.error is not None:
            outcome = self.objective.failure(finished.error)
        else:
            outcome, seconds = finished.result
            self._load.results += len(outcome.outputs)
            self._load.evaluating += seconds
            self._slowest = max(self._slowest, finished.seconds)
            if not self.objective.batched:
                self.pace(len(outcome.outputs), finished.seconds)
        self.accept(Piece(batch, rows[finished.part], genomes[finished.part]), outcome)


def _evaluate(objective: Objective, genomes: Genomes) -> tuple[Outcome, float]:
    """The outcome, and the seconds that it took.

    Rows that prove slower than those before are handed back, so that few results wait here.
    """
    started = perf_counter()
    outcome = objective(genomes, started + ParallelEvaluator.piece_seconds)
    if outcome.error is not None:
        outcome = outcome._replace(error=sendable(outcome.error))
    return outcome, perf_counter() - started

"""The one loop. Every interface drives it the same way: deliver the batch's values, advance."""

import math
import warnings
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from edacore.checkpoint.journal import Record, records_of
from edacore.checkpoint.store import Checkpoint
from edacore.config.plan import Plan
from edacore.engine.batch import Batch
from edacore.engine.clock import Clock
from edacore.engine.context import Context
from edacore.engine.gate import Door
from edacore.engine.ledger import Halt, Ledger
from edacore.engine.limits import Limits
from edacore.engine.race import SHARE
from edacore.engine.report import best_value, report
from edacore.population import Array, Genomes, Population, Steps
from edacore.result.result import Result

Callback = Callable[[Result], object]

_LONGEST_FINAL_RACE = 200
_LONGEST_REASON = 500


class Engine:
    def __init__(self, plan: Plan, callback: Callback | None = None) -> None:
        self.plan = plan
        self.stop_reason: str | None = None
        self.last_failure: BaseException | None = None
        self._failure_types: set[type] = set()
        self.checkpoint = Checkpoint(plan) if plan.config.checkpoint else None
        self.records: list[Record] | None = [] if plan.config.evaluation.record else None
        self.config = plan.filled_config()
        self.batch = self._no_batch = Batch(plan.problem.space.empty(), -1)
        self._callback = callback
        self._rng = np.random.default_rng(plan.seed)
        self._state: Any = None
        self._context: Context | None = None
        self._open(Ledger(Population(plan.problem.space.empty(), np.empty(0))))
        self._script = self._run()

    def _open(self, ledger: Ledger) -> None:
        self.ledger, self.clock = ledger, Clock()
        self.limits = Limits(self.plan.config.stop, self.plan.problem, ledger, self.clock)
        self.door = Door(self.plan, self.limits, self._rng)

    def deliver(self, rows: Array, values: Array, violations: Array | None) -> None:
        """Give values for these ascending rows of the batch."""
        self.batch.fill(rows, values, violations)
        if self.checkpoint is not None or self.records is not None:
            self._record(self.batch.genomes[rows], values, violations, rows.tolist())

    def deliver_failure(self, row: Array, error: BaseException) -> None:
        """Rank one row worst, and tell the user of the first error of each type."""
        reason = f"{type(error).__name__}: {error}"[:_LONGEST_REASON]
        if type(error) not in self._failure_types:
            self._failure_types.add(type(error))
            warnings.warn(f"skipping evaluations that fail, first with {reason}", stacklevel=1)
        self.last_failure, values = error, np.full((1, *self.plan.problem.value_shape), np.nan)
        self.batch.fill(row, values, None)
        self._record(self.batch.genomes[row], values, None, row.tolist(), reason)

    def deliver_unasked(self, genomes: Genomes, values: Array, violations: Array) -> None:
        self._record(genomes, values, violations, [None] * len(values))
        self.absorb(genomes, values, violations)

    def absorb(self, genomes: Genomes, values: Array, violations: Array) -> None:
        """Count evaluations that the algorithm did not ask for, and offer it their solutions."""
        distribution, self.ledger.distribution = self.ledger.distribution, None
        self.door.welcome(genomes, self.door.settle(genomes, values, violations))
        self.ledger.distribution = distribution
        self.batch.room = int(min(self.batch.room, self.limits.remaining))

    def advance(self) -> None:
        """Run until values are wanted again. An incomplete batch ends the run instead."""
        while self.stop_reason is None:
            if not self.batch.complete:
                return self.halt("max_seconds" if self.batch.wanted else "max_evaluations")
            try:
                self.batch = next(self._script)
            except Halt as halt:
                return self.halt(halt.args[0])
            if self.checkpoint is None or not self.checkpoint.replay(self):
                return None
        return None

    def halt(self, reason: str) -> None:
        if self.stop_reason is not None:
            return
        self.stop_reason = reason
        if self.batch.filled:
            self.door.settle(*self.batch.known())
        self.batch = self._no_batch
        self._script.close()
        if self.checkpoint is not None:
            self.checkpoint.end_replay(self)
        self.seconds, self.timings = self.clock.seconds, self.clock.timings()
        if self.checkpoint is not None:
            self.checkpoint.close()
        if self._context is not None and reason != "error":
            for restriction in self.plan.algorithm.restriction:
                restriction.finish(self._context)

    def _run(self) -> Generator[Batch, None, None]:
        if self.checkpoint is not None and (snapshot := self.checkpoint.snapshot()):
            self._restore(snapshot)
        budget = self.limits.budget
        final_race = int(min(_LONGEST_FINAL_RACE, SHARE * budget)) if self.door.race else 0
        self.limits.budget -= final_race
        try:
            yield from self._generations()
        except Halt as halt:
            self.limits.budget = budget
            if not self.ledger.calls:  # the budget went on work through structure
                yield from self.door.serve(_ask(self.plan.problem.space.random(1, self._rng)))
            if self.door.race and halt.args[0] not in ("max_seconds", "target", "optimum"):
                evaluations = int(min(final_race, self.limits.remaining))
                yield from self.door.serve(self.door.race.run(evaluations))
                rest = int(self.limits.remaining) if halt.args[0] == "max_evaluations" else 0
                yield from self.door.serve(_ask(self.plan.problem.space.random(rest, self._rng)))
            raise

    def _generations(self) -> Generator[Batch, None, None]:
        ledger, door, strategy = self.ledger, self.door, self.plan.algorithm.strategy
        context = Context(self.plan.problem, self.plan.algorithm, self._rng, self.limits)
        self._context = context
        if self._state is None:
            yield from door.serve(self._seed())
            self._state = strategy.start(context)
        while True:
            self.limits.check_generation()
            yield from door.serve(strategy.step(self._state, context))
            self.clock.switch("other")
            ledger.generations += 1
            if door.race is not None and door.race.due():
                yield from door.serve(door.race.run(door.race.due()))
                door.review_goals()
            if ledger.generations % ledger.history_stride == 0:
                ledger.note_generation(self.clock.seconds, best_value(self))
            self._trace(context)
            if self.checkpoint is not None and self.checkpoint.due():
                self.checkpoint.save(self._snapshot())
            if self._callback is not None and self._calls_off():
                raise Halt("callback")

    def _trace(self, context: Context) -> None:
        ledger, deme = self.ledger, context.deme
        size = deme.size if deme else 0
        if ledger.trace.wants(ledger.generations, size):
            rows = deme.population.genomes if deme else self.door.archive.ranked()[0]
            model = ledger.distribution
            ledger.trace.note(ledger.generations, ledger.evaluations, size, rows, model)

    def _seed(self) -> Steps[None]:
        genomes = self.plan.initial.copy()
        self.door.welcome(genomes, (yield genomes))

    def _calls_off(self) -> bool:
        assert self._callback is not None
        # A replayed generation has been reported before, and its evaluations are already paid.
        if math.isnan(best_value(self)) or (self.checkpoint and self.checkpoint.replaying):
            return False
        answer = self._callback(report(self))
        return answer is True or answer is np.True_

    def _record(
        self,
        genomes: Genomes,
        values: Array,
        violations: Array | None,
        rows: list[int | None],
        error: str = "",
    ) -> None:
        space, seconds = self.plan.problem.space, self.clock.seconds
        records = records_of(space, genomes, values, violations, self.batch.number, rows, seconds)
        if error:
            records[0]["error"] = error
        if self.checkpoint is not None:
            self.checkpoint.journal.append(records)
        elif self.records is not None:
            self.records += records

    def _snapshot(self) -> dict[str, Any]:
        cache = self.door.cache
        return {
            "ledger": self.ledger,
            "strategy": self._state,
            "rng": self._rng.bit_generator.state,
            "archive": self.door.archive,
            "race": self.door.race,
            "cache": cache and (cache.contents(), cache.repeats_in_a_row),
            "timings": self.clock.timings(),
        }

    def _restore(self, snapshot: dict[str, Any]) -> None:
        self._open(snapshot["ledger"])
        self._state = snapshot["strategy"]
        self._rng.bit_generator.state = snapshot["rng"]
        self.door.archive, self.door.race = snapshot["archive"], snapshot["race"]
        if self.door.cache is not None:
            known, self.door.cache.repeats_in_a_row = snapshot["cache"]
            self.door.cache.add(*known)
        self.clock.add(snapshot["timings"])
        self.door.review_goals()


def _ask(genomes: Genomes) -> Steps[None]:
    yield genomes

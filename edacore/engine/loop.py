"""The one loop. Every interface drives it the same way: take solutions, deliver their values."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.config.plan import Plan
from edacore.engine.batch import Batch, Evaluated, Piece
from edacore.engine.cache import Cache
from edacore.engine.context import Scope
from edacore.engine.gate import FIRST_PROBE
from edacore.engine.ledger import Settings
from edacore.engine.limits import Halt
from edacore.engine.recording import Recorder
from edacore.engine.report import report
from edacore.engine.run import Books, Run
from edacore.engine.schedule import Schedule
from edacore.engine.script import Script
from edacore.outputs import Outputs
from edacore.result.result import Result
from edacore.state import require_savable

Callback = Callable[[Result], object]

_LONGEST_REASON = 500
_ASIDE = -1
# A run with no stop option says after this time if it may go on for longer than that.
_NOTICE_SECONDS, _LONG_SECONDS = 5.0, 120.0


class Engine:
    """Holds the batches that wait for values, and moves the run on as these arrive.

    Attributes:
        stop_reason: None until the run is over.
    """

    def __init__(self, plan: Plan, callback: Callback | None = None) -> None:
        self.plan = plan
        self.stop_reason: str | None = None
        self.recorder = Recorder(plan)
        self._callback = callback
        self._last_failure: BaseException | None = None
        self._failure_types: set[type] = set()
        self._config = plan.filled_config()  # after the checkpoint has given its seed
        books, scope, timings = self.recorder.saved_state() or (*_first_state(plan), {})
        self.run = Run(plan.problem, plan.config.stop, books)
        self.run.initial_draws = plan.initial_draws
        self.run.clock.add(timings or ({"tabulate": plan.seconds} if plan.seconds else {}))
        self._script = Script(plan, self.run, scope, self._after_generation)
        self._schedule = Schedule(self.run, self._script)
        self._started = False
        self._notice_due = self.run.limits.open_ended and plan.problem.is_users_own
        self._state_is_checked = self.recorder.checkpoint is None
        self._final_timings: dict[str, float] | None = None

    def start(self, at_once: Callable[[Genomes], Outputs | None] | None = None) -> None:
        """Run until values are wanted, after replaying what a checkpoint holds.

        `at_once` is offered to the gate, unless evaluations have to be recorded.
        """
        self._script.gate.at_once = None if self.recorder.records() else at_once
        self.recorder.open()
        self._started, limits = True, self.run.limits
        if self.run.total:
            self.run.review_best()
        # A replay must see what the first run saw, and its time has been spent already.
        self.run.ledger.settings = self.recorder.first_settings() or self._settings(resumed=False)
        seconds, limits.seconds = (
            limits.seconds,
            math.inf if self.recorder.replaying else limits.seconds,
        )
        self.recorder.note_settings(self.run.ledger.settings, only_if_new=True)
        self._schedule.start()
        self.recorder.replay(self.run, self._schedule, self._script)
        limits.seconds = seconds
        self.adjust(self._settings(resumed=True))
        self._review()

    @property
    def waiting(self) -> bool:
        """Whether any solution is waiting for its value."""
        return bool(self.run.batches)

    @property
    def queued(self) -> int:
        """How many of those have not been handed out."""
        return sum(len(batch.queue) for batch in self.run.batches.values())

    @property
    def affordable(self) -> int:
        """How many of those, handed out or not, the budget covers."""
        return int(min(self.run.limits.reserved, self._schedule.unspent))

    @property
    def evaluations(self) -> int:
        """Those that have finished."""
        return self.run.ledger.evaluations + self._schedule.unsettled

    @property
    def deadline(self) -> float:
        """The `perf_counter` reading after which no evaluation should start."""
        seconds = self.run.limits.seconds
        return self.run.clock.instant(seconds) if seconds < math.inf and self._started else math.inf

    def take(self, count: float) -> Piece | None:
        """Hand out at most `count` rows of one batch. None if there are none to be had."""
        for batch in self.run.batches.values():
            if len(batch.queue):
                room = self._schedule.room if self._started else math.inf
                if (size := int(min(count, len(batch.queue), room))) <= 0:
                    return None
                rows, batch.queue = batch.queue[:size], batch.queue[size:]
                self._schedule.handed_out += size
                whole = size == len(batch.genomes)
                return Piece(batch, rows, batch.genomes if whole else batch.genomes[rows])
        return None

    def give_back(self, batch: Batch, rows: Array) -> None:
        """Return rows that were taken but not evaluated."""
        batch.queue = np.sort(np.concatenate([rows, batch.queue]))
        self._schedule.handed_out -= len(rows)

    def claim(self, batch: Batch, rows: Array) -> None:
        """Count these rows as taken, whether or not they have been handed out."""
        queued = len(batch.queue)
        batch.withdraw(rows)
        self._schedule.handed_out += queued - len(batch.queue)

    def follow_workers(self, count: int, kept_waiting: bool) -> None:
        """Tell an asynchronous run how many workers it has now, and if it is too slow for them."""
        settings = self.run.ledger.settings
        changed = settings.workers != count or kept_waiting > settings.hurried
        if self._started and settings.asynchronous and changed:
            self.adjust(replace(settings, workers=count, hurried=settings.hurried or kept_waiting))

    def supply(self, count: int) -> None:
        """For ask and tell: have `count` rows to hand out, if the proposer may make up the rest."""
        if self.plan.config.evaluation.asynchronous is not False and self._schedule.can_propose:
            settings = self.run.ledger.settings
            workers = max(settings.workers, self._schedule.handed_out + count)
            self.adjust(replace(settings, asynchronous=True, workers=workers))
            self.request(count - self.queued)

    def request(self, count: int) -> None:
        """Have the proposer, in an asynchronous run, make work for `count` idle workers."""
        if (
            self._started
            and count > 0
            and self.run.ledger.settings.asynchronous
            and self._schedule.can_propose
        ):
            self.recorder.note_request(count)
            self._schedule.propose(count)
            self._review()

    def adjust(self, settings: Settings) -> None:
        """Change what components see of the run's circumstances."""
        if (
            self._schedule.ending is None
            and self.stop_reason is None
            and settings != self.run.ledger.settings
        ):
            self.recorder.note_settings(settings)
            self._schedule.adjust(settings)
            self._review()

    def replan(self, finished: int) -> None:
        """Look at the clock now that more evaluations are done: to plan anew, or to give notice."""
        limits = self.run.limits
        if limits.timed and (planned := limits.replanned(self.evaluations + finished)):
            self.adjust(replace(self.run.ledger.settings, planned=planned))
        elif self._notice_due and self.run.clock.seconds > _NOTICE_SECONDS:
            self._notice_due = False
            _warn_of_long_run(
                limits.open_end(), self.evaluations + finished, self.run.clock.seconds
            )

    def deliver(self, batch: Batch, part: Evaluated, error: str = "") -> None:
        """Give the outputs of rows that were taken. The run goes on as far as that allows."""
        self._schedule.handed_out -= len(part.rows)
        if batch.number == _ASIDE:
            batch.fill(part)
            if batch.complete:
                del self.run.batches[_ASIDE]
            return
        if self.stop_reason is not None:
            return self.deliver_unasked(part.genomes, part.outputs)
        self.replan(len(part.rows))
        self._schedule.fill(batch, part)
        self.recorder.note_evaluations(batch, part, self.run.clock, error)
        self._schedule.advance(batch)
        return self._review()

    def deliver_failure(self, piece: Piece, error: BaseException) -> None:
        """Rank one row worst, and tell the user of the first error of each type."""
        reason = f"{type(error).__name__}: {error}"[:_LONGEST_REASON]
        reason = reason.encode(errors="backslashreplace").decode()
        if type(error) not in self._failure_types:
            self._failure_types.add(type(error))
            warnings.warn(f"skipping evaluations that fail, first with {reason}", stacklevel=1)
        self._last_failure, outputs = error, Outputs.failures(1, self.plan.problem.objectives)
        self.deliver(piece.batch, Evaluated(piece.rows, piece.genomes, outputs), reason)

    def deliver_unasked(self, genomes: Genomes, outputs: Outputs) -> None:
        """Count evaluations that the algorithm did not ask for, and offer it their solutions."""
        self.recorder.note_unasked(genomes, outputs, self.run)
        self._script.absorb(genomes, outputs)
        self._review()

    def set_aside(self, genomes: Genomes) -> Batch:
        """Before `start`: a batch to be evaluated outside the budget and the books."""
        batch = self.run.batches[_ASIDE] = Batch(genomes, _ASIDE)
        return batch

    def halt(self, reason: str) -> None:
        """End the run now. All that is delivered before `close` still counts."""
        if self.stop_reason is not None:
            return
        self.stop_reason = reason
        self.run.batches.pop(_ASIDE, None)
        self._schedule.close()
        if self._started:
            self.recorder.absorb_rest(self._script)
        self._final_timings = self.run.clock.timings()
        for context in self._script.context.family() if self._started and reason != "error" else ():
            for restriction in context.algorithm.restriction:
                restriction.finish(context)

    def close(self) -> None:
        """Free the checkpoint of a run that has ended."""
        self.recorder.close()
        self._script.detach()

    def result(self) -> Result:
        """The result so far. Raises `ObjectiveError` if no evaluation has worked."""
        return report(
            self.run,
            stop_reason=self.stop_reason or "running",
            timings=self._final_timings or self.run.clock.timings(),
            config=self._config,
            records=self.recorder.records(),
            last_failure=self._last_failure,
        )

    def _review(self) -> None:
        if (reason := self._schedule.ending) is not None:
            self.halt(reason)

    def _settings(self, resumed: bool) -> Settings:
        """What the config asks for. An estimate from the time limit outlasts a resume."""
        stop, options = self.plan.config.stop, self.plan.config.evaluation
        estimate = self.run.ledger.settings.planned if resumed and stop.max_seconds else math.inf
        return Settings(
            stop.max_evaluations or estimate,
            options.workers or 1,
            self.plan.asynchronous,
            stop.target is not None,
        )

    def _after_generation(self) -> None:
        run = self.run
        if not self._state_is_checked:  # at once, and not when the first save is due
            self._state_is_checked = True
            require_savable(self._script.context.scope)
        if not run.batches and self.recorder.save_is_due():
            self.recorder.save((run.books, self._script.context.scope, run.clock.timings()))
        # A replayed generation has been reported before, and its evaluations are already paid.
        if self._callback is None or self.recorder.replaying or math.isnan(run.best_value):
            return
        answer = self._callback(self.result())
        if answer is True or answer is np.True_:
            raise Halt("callback")


def _first_state(plan: Plan) -> tuple[Books, Scope]:
    problem, rng = plan.problem, np.random.default_rng(plan.seed)
    books = Books.empty(problem, rng.spawn(1)[0])
    if plan.cached:
        books.cache = Cache.empty(problem.space.empty(), problem.objectives)
    if plan.probed:
        books.ledger.next_probe = FIRST_PROBE
    return books, Scope.new(problem, rng)


def _warn_of_long_run(end: float, evaluations: int, seconds: float) -> None:
    if (left := seconds * (end - evaluations) / evaluations) > _LONG_SECONDS:
        warnings.warn(
            f"with no budget, this run ends only once it has stalled: after {end:,.0f} evaluations "
            f"or more, which at this pace take another {_duration(left)}; give max_evaluations or "
            "max_seconds, or press Ctrl-C for the best so far",
            stacklevel=1,
        )


def _duration(seconds: float) -> str:
    units = {"days": 86_400, "hours": 3600, "minutes": 60}
    name = next(name for name, length in units.items() if seconds >= 2 * length)
    return f"{seconds / units[name]:,.0f} {name}"

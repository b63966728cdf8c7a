"""Decides when a run is over."""

import math

import numpy as np

from edacore.arrays import Array
from edacore.config.schema import Stop
from edacore.engine.clock import Clock
from edacore.engine.ledger import Ledger
from edacore.problem.base import Problem

# Without a budget, a run has stalled once it has gone without an improvement for this many
# evaluations per variable, and for this many times as long as its last improvement took.
_PATIENCE_PER_VARIABLE = 2000
_PATIENCE_FACTOR = 3
# In a small space, this many evaluations for each solution are enough.
_PATIENCE_PER_SOLUTION = 30
# A target is taken as a promise that there is more to find.
_PATIENCE_WITH_TARGET = 10

# The plan of a run with only a time limit is estimated again after at most this part of that time.
_REPLANNING = 0.05


class Halt(Exception):
    """Ends a run. Its argument is the stop reason."""


class Limits:
    """A run's budget, time, goals and patience.

    Attributes:
        total_budget: `max_evaluations`, or infinity.
        budget: the same, less what is kept back for the end.
        reserved: rows of batches that are out.
        timed: whether a time limit is all that there is to plan by.
        reached: the name of a goal that has been met.
    """

    def __init__(self, stop: Stop, problem: Problem, ledger: Ledger, clock: Clock) -> None:
        self.ledger = ledger
        self.clock = clock
        self.total_budget: float = stop.max_evaluations or math.inf
        self.budget = self.total_budget
        self.reserved = 0
        self.seconds = stop.max_seconds or math.inf
        self._generations = stop.max_generations or math.inf
        goals = {"target": stop.target, "optimum": problem.optimum}
        self._goals = {name: value for name, value in goals.items() if value is not None}
        self._sign, self.has_goal = int(problem.sign), bool(self._goals)
        self.timed = stop.max_seconds is not None and stop.max_evaluations is None
        self._last_plan = 0, 0.0  # the evaluations and seconds at that time
        self.reached: str | None = None
        self._patience, self._factor = stop.stall or math.inf, 0
        if not (stop.stall or stop.max_evaluations or stop.max_seconds or stop.max_generations):
            scale = 1 if stop.target is None else _PATIENCE_WITH_TARGET
            space = problem.space
            usual = min(_PATIENCE_PER_VARIABLE * space.width, _PATIENCE_PER_SOLUTION * space.volume)
            self._patience = scale * usual
            self._factor = scale * _PATIENCE_FACTOR

    @property
    def remaining(self) -> float:
        return self.budget - self.ledger.calls - math.ceil(self.ledger.work) - self.reserved

    def goal_met_by(self, value: float) -> str | None:
        """The first goal that a feasible value meets. Python compares huge integers exactly."""
        met = (
            name for name, goal in self._goals.items() if self._sign * value <= self._sign * goal
        )
        return next(met, None)

    def replanned(self, evaluations: int) -> int | None:
        """Now and then, the evaluations that the time limit will allow at the latest rate."""
        (before, then), now = self._last_plan, self.clock.seconds
        if now < min(2 * then, then + _REPLANNING * self.seconds) or now <= then:
            return None
        self._last_plan = evaluations, now
        rate = (evaluations - before) / (now - then)
        return evaluations + math.ceil(rate * max(0.0, self.seconds - now))

    def charge(self, evaluations: float) -> None:
        """Pay for work through structure, and raise `Halt` if no more may be done."""
        ledger = self.ledger
        # Something has to be evaluated in full before the budget is gone.
        affordable = max(ledger.work, self.budget - max(ledger.calls, 1) - self.reserved)
        overdrawn = ledger.work + evaluations > affordable
        ledger.work = float(min(ledger.work + evaluations, affordable))
        if overdrawn:
            raise Halt("max_evaluations")
        self.check()

    def charge_rows(self, work: Array) -> int:
        """Pay for the work of the first rows whose evaluation is covered too, and count them."""
        ledger, spent = self.ledger, np.cumsum(work)
        totals = np.ceil(ledger.work + spent) + np.arange(1, len(work) + 1)
        covered = int(np.searchsorted(totals, self.budget - ledger.calls - self.reserved, "right"))
        ledger.work += float(spent[covered - 1]) if covered else 0.0
        return covered

    @property
    def open_ended(self) -> bool:
        """Whether no option limits the run."""
        return self._factor > 0

    def open_end(self) -> float:
        """If so, the evaluations after which the run ends if nothing improves."""
        waiting = max(self._patience, self._factor * self.ledger.advanced_at)
        return self.ledger.advanced_at + waiting

    def check(self) -> float:
        """Return the remaining budget, or raise `Halt` if no more may be evaluated."""
        if self.reached:
            raise Halt(self.reached)
        if (remaining := self.remaining) <= 0:
            raise Halt("max_evaluations")
        # A run that has evaluated nothing would have nothing to report.
        if self.seconds < math.inf and self.clock.seconds >= self.seconds and self.ledger.calls:
            raise Halt("max_seconds")
        return remaining

    def check_generation(self) -> None:
        """Raise `Halt` if no further generation may start."""
        self.check()
        if self.ledger.generations >= self._generations:
            raise Halt("max_generations")
        self.check_progress()

    def check_progress(self) -> None:
        """Raise `Halt` if the run has stalled."""
        ledger = self.ledger
        waited = ledger.evaluations - ledger.advanced_at
        if waited >= self._patience and waited >= self._factor * ledger.advanced_at:
            raise Halt("stalled")

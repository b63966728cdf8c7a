"""Decides when a run is over."""

import math

from edacore.config.schema import Stop
from edacore.engine.clock import Clock
from edacore.engine.ledger import Halt, Ledger
from edacore.problem.base import Problem

# Without a budget, a run has stalled once it has gone without an improvement for this many
# evaluations per variable, and for this many times as long as its last improvement took.
_PATIENCE_PER_VARIABLE = 2000
_PATIENCE_FACTOR = 3
# In a small space, this many evaluations for each solution are enough.
_PATIENCE_PER_SOLUTION = 30
# A target is taken as a promise that there is more to find.
_PATIENCE_WITH_TARGET = 10


class Limits:
    def __init__(self, stop: Stop, problem: Problem, ledger: Ledger, clock: Clock) -> None:
        self.ledger = ledger
        self.clock = clock
        self.budget: float = stop.max_evaluations or math.inf
        self.seconds = stop.max_seconds or math.inf
        self._generations = stop.max_generations or math.inf
        goals = {"target": stop.target, "optimum": problem.optimum}
        self._goals = {name: problem.sign * v for name, v in goals.items() if v is not None}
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
        return self.budget - self.ledger.calls - math.ceil(self.ledger.work)

    def note_best(self, cost: float) -> None:
        self.reached = next((name for name, goal in self._goals.items() if cost <= goal), None)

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
        ledger = self.ledger
        if ledger.generations >= self._generations:
            raise Halt("max_generations")
        waited = ledger.evaluations - ledger.advanced_at
        if waited >= self._patience and waited >= self._factor * ledger.advanced_at:
            raise Halt("stalled")

"""What a run has spent and found."""

import math
from dataclasses import dataclass, field
from typing import Any

from edacore.contracts.distribution import Distribution
from edacore.population import Population
from edacore.result.trace import Trace
from edacore.state import State

_LONGEST_HISTORY = 2048
# Towards an optimum of 0, floats allow ever smaller gains that are each large beside the value.
_AS_GOOD_AS_ZERO = 1e-15


class Halt(Exception):
    """Ends a run. Its argument is the stop reason."""


@dataclass(slots=True)
class Ledger(State):
    # Evaluated solutions from outside the algorithm, which no strategy has taken yet.
    arrivals: Population
    # Whole evaluations, and work through structure in units of one.
    calls: int = 0
    work: float = 0.0
    batches: int = 0
    candidates: int = 0
    generations: int = 0
    failures: int = 0
    improved_at: int = 0
    # The last improvement that was more than rounding, its cost, and the first best cost.
    advanced_at: int = 0
    advanced_to: float = math.inf
    first_cost: float = math.inf
    counters: dict[str, float] = field(default_factory=dict)
    saved: dict[str, Any] = field(default_factory=dict)
    observed: Any = None
    distribution: Distribution | None = None
    best_distribution: Distribution | None = None
    history: list[tuple[int, int, float, float]] = field(default_factory=list)
    history_stride: int = 1
    trace: Trace = field(default_factory=Trace)

    @property
    def evaluations(self) -> int:
        return self.calls + math.ceil(self.work)

    def note_improvement(self, cost: float | None, least_gain: float) -> None:
        """`cost` is the new best, or None where it is a front that has improved."""
        self.improved_at, self.best_distribution = self.evaluations, self.distribution
        if cost is not None:
            if self.first_cost == math.inf:
                self.first_cost = cost
            rounding = max(least_gain * abs(cost), _AS_GOOD_AS_ZERO * min(1, abs(self.first_cost)))
            if self.advanced_to - cost <= rounding:
                return
            self.advanced_to = cost
        self.advanced_at = self.improved_at

    def note_generation(self, seconds: float, value: float) -> None:
        """Add to the history, which thins out evenly on long runs."""
        self.history.append((self.generations, self.evaluations, seconds, value))
        if len(self.history) == _LONGEST_HISTORY:
            self.history = self.history[1::2]
            self.history_stride *= 2

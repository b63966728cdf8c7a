"""What a run has spent, and how it has gone."""

import math
from dataclasses import dataclass, field
from typing import Any

from edacore.contracts.distribution import Distribution
from edacore.result.trace import Trace
from edacore.state import State

_LONGEST_HISTORY = 2048
# Towards an optimum of 0, floats allow ever smaller gains that are each large beside the value.
_AS_GOOD_AS_ZERO = 1e-15


@dataclass(frozen=True, slots=True)
class Settings(State):
    """What components see of a run's circumstances. The journal records each change."""

    planned: float = math.inf
    workers: int = 1
    asynchronous: bool = False
    has_target: bool = False
    hurried: bool = False


@dataclass(slots=True)
class Ledger(State):
    """A run's counts, and what its result tells of its course."""

    settings: Settings = field(default_factory=Settings)
    # Whole evaluations, and work through structure in units of one.
    calls: int = 0
    work: float = 0.0
    batches: int = 0
    candidates: int = 0
    generations: int = 0
    failures: int = 0
    # Solutions that were not evaluated, being known or not valid: in all, and since one was.
    refused: int = 0
    refused_in_a_row: int = 0
    # The number of calls at which the objective is next tested for noise.
    next_probe: float = math.inf
    improved_at: int = 0
    # The last improvement that was more than rounding or noise, its cost, and the first best cost.
    advanced_at: int = 0
    advanced_to: float = math.inf
    first_cost: float = math.inf
    counters: dict[str, float] = field(default_factory=dict)
    observed: Any = None
    distribution: Distribution | None = None
    best_distribution: Distribution | None = None
    history: list[tuple[int, int, float, float]] = field(default_factory=list)
    history_stride: int = 1
    trace: Trace = field(default_factory=Trace)

    @property
    def evaluations(self) -> int:
        return self.calls + math.ceil(self.work)

    def note_best(self, cost: float, least_gain: float, noise: float = 0.0) -> None:
        """Count a new best as an advance, unless it gains less than rounding or `noise`."""
        if self.first_cost == math.inf:
            self.first_cost = cost
        rounding = max(least_gain * abs(cost), _AS_GOOD_AS_ZERO * min(1, abs(self.first_cost)))
        if self.advanced_to - cost > max(rounding, noise):
            self.advanced_to, self.advanced_at = cost, self.evaluations

    def note_generation(self, seconds: float, value: float) -> None:
        """Add to the history, which thins out evenly on long runs."""
        self.history.append((self.generations, self.evaluations, seconds, value))
        if len(self.history) == _LONGEST_HISTORY:
            self.history = self.history[1::2]
            self.history_stride *= 2

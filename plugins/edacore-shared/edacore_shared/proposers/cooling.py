"""The temperature of a walk whose results arrive in any order."""

from dataclasses import dataclass, field

import numpy as np

from edacore import Context, State
from edacore_shared.kernels.chain import temperature_for

# The parts of all worsening moves that are accepted as a cooling begins and ends.
_FIRST_ACCEPTANCE, _LAST_ACCEPTANCE = 0.1, 0.002
# The temperature is set from this many worsening moves, each time a quarter of them is new.
_LOSSES = 256


@dataclass
class Cooling(State):
    """No worsening is accepted until the walk is stuck. Then it anneals for as long again as the
    run has lasted, or to the end of the budget."""

    temperature: float = 0.0
    start: int = 0
    end: float = 0.0
    losses: list[float] = field(default_factory=list)

    def begin(self, context: Context) -> None:
        spent, planned = context.budget.spent, context.budget.planned
        self.start, self.end = spent, planned if planned < 3 * spent else 2 * spent

    def follow(self, spent: int) -> None:
        """Set the temperature at which the latest losses would be accepted at the planned rate."""
        if spent >= self.end:
            self.temperature = 0.0
        if len(self.losses) < _LOSSES:
            return
        losses, self.losses = np.array(self.losses), self.losses[-3 * _LOSSES // 4 :]
        if spent < self.end:
            progress = (spent - self.start) / (self.end - self.start)
            rate = _FIRST_ACCEPTANCE * (_LAST_ACCEPTANCE / _FIRST_ACCEPTANCE) ** progress
            self.temperature = temperature_for(losses, rate)

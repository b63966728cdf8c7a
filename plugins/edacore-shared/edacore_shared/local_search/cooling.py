"""One anneal: the schedule that takes a chain from hot to cold in so many evaluations."""

import math
from dataclasses import dataclass
from typing import Self

from edacore import Context, State, Steps
from edacore_shared.local_search.annealer import Annealer
from edacore_shared.local_search.new_chain import sweep_length

# The share of uphill moves that is accepted at the start and at the end.
_HOT, _COLD = 0.15, 0.008
# Repeated items need a wider range: at the usual end they are still astir, and a schedule that
# spends less of its time hot can freeze on a plateau.
_WITH_REPEATS = 0.5, 0.001
# An anneal of fewer sweeps could not undo that much heat, and starts colder.
_SWEEPS_FOR_HOT = 24
# At the end about this many of the variables are astir.
_LAST_ASTIR = 4
_STAGES, _LEAST_STAGE, _MOST_STAGE = 64, 16, 4096
# A weight can grow by this power of e in one anneal, within these factors for an evaluation.
_WEIGHT_TRAVEL, _SLOWEST, _FASTEST = 90, 1.001, 1.03
# Repeats and invalid solutions cost nothing, yet must not hold the schedule up for ever.
_TRIALS_AN_EVALUATION = 3
# Rounds on a model of all outputs grow fourfold, between these many sweeps. So many that gain
# nothing at full length end them.
_FIRST_SWEEPS, _MOST_SWEEPS, _IDLE_ROUNDS = 128, 8192, 3
_MOST_MODEL_WORK = 2**24


@dataclass
class Cooling(State):
    """
    Attributes:
        began: the run's evaluations at its start.
        length: its evaluations; infinite for all that the budget has left.
        record: the cost that it is to beat.
        rounds, idle: those on the model; and the last of them that gained nothing.
    """

    began: int
    length: float
    record: float
    trials: int = 0
    rounds: int = 0
    idle: int = 0
    finished: bool = False

    @classmethod
    def start(cls, annealer: Annealer, length: float, context: Context) -> Self:
        """From the annealer's best solution."""
        annealer.jump(annealer.best, context)
        return cls(context.budget.spent, length, float(annealer.best.costs[0]))

    def advance(self, annealer: Annealer, context: Context) -> Steps[None]:
        """One round on the model while that knows everything and gains; else one temperature."""
        context.phase("local_search")
        if annealer.additive.all() and self.idle < _IDLE_ROUNDS:
            yield from self._solve(annealer, context)
            return
        length = max(1.0, context.budget.planned - self.began if self.is_last else self.length)
        progress = self._spent(context) / length
        repeats = context.space.family == "multiset-permutation"
        hot, cold = _WITH_REPEATS if repeats else (_HOT, _COLD)
        cold = min(cold, _LAST_ASTIR / context.space.width)
        hot = max(cold, hot * min(1, length / sweep_length(context.space) / _SWEEPS_FOR_HOT))
        count = int(min(max(length / _STAGES, _LEAST_STAGE), _MOST_STAGE))
        factor = min(max(math.exp(min(_WEIGHT_TRAVEL / length, 1)), _SLOWEST), _FASTEST)
        rate = hot * (cold / hot) ** min(progress, 1)
        self.trials += yield from annealer.walk(count, rate, factor, context)
        self.finished = self._spent(context) >= length or length == math.inf

    @property
    def is_last(self) -> bool:
        return self.length == math.inf

    def _spent(self, context: Context) -> float:
        return max(context.budget.spent - self.began, self.trials / _TRIALS_AN_EVALUATION)

    def _solve(self, annealer: Annealer, context: Context) -> Steps[None]:
        sweep, before = sweep_length(context.space), annealer.best.costs[0]
        work_a_step = 2 + len(annealer.model[1]) / context.space.width
        most = min(_MOST_SWEEPS * sweep, _MOST_MODEL_WORK / work_a_step)
        steps = int(min(_FIRST_SWEEPS * sweep * 4.0**self.rounds, most))
        yield from annealer.solve(steps, context)
        self.rounds += steps < int(most)
        self.idle = 0 if annealer.best.costs[0] < before else self.idle + (steps == int(most))


def fitted(length: float, context: Context) -> float:
    """This length; or infinity, for the rest of the budget, if too little would be left."""
    budget = context.budget
    return math.inf if budget.planned - budget.spent < 5 * length else length

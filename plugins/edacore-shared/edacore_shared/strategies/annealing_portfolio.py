"""Shares a run between any strategy and annealing, by what each achieves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field, model_validator

from edacore import Algorithm, Context, Problem, State, Steps, Strategy, Unfit
from edacore_shared.local_search.annealer import Annealer
from edacore_shared.local_search.annealing import refuse_noise
from edacore_shared.local_search.cooling import Cooling, fitted
from edacore_shared.local_search.drift import best_has_equals, drift
from edacore_shared.local_search.insight import Insight
from edacore_shared.local_search.new_chain import sweep_length
from edacore_shared.strategies.random_start import RandomStart

# Efforts are in sweeps. A partner that learns linkage needs some hundred, so it keeps half of a
# budget that has them, and less of a shorter one; but enough for one descent.
_SWEEPS_FOR_ALL, _LEAST_SHARE, _MOST_SHARE, _DESCENT = 160, 0.1, 0.5, 3
# A trial anneal takes at most these parts of what is spent and of what is left.
_TRIAL_OF_SPENT, _TRIAL_OF_LEFT, _LEAST_TRIAL = 1 / 4, 1 / 8, 2
# The partner has stalled if this last part of the run, of at least so many sweeps, gained nothing.
_STALLED, _LEARNING = 1 / 4, 32
# An insight bears fruit within so many.
_SWEEPS_FOR_INSIGHT = 130
# The first anneal under constraints, or off a plateau: its most sweeps, and its part of the budget.
_OPENING, _OPENING_OF_LEFT = 64, 1 / 10
# One gain in a trial can be luck, as on a trap.
_CONVINCING_GAINS = 2
_CHILD = {"strategy": "annealing"}


@dataclass
class Turns(State):
    """
    Attributes:
        partner: the partner's own state.
        due: the run's evaluations at which annealing has its next trial; 0 before the start.
        tried_at: those at which annealing last had a turn.
        level: whether the first generation ended on level ground, which speaks for annealing.
        rival: the cost that annealing reached first, while the partner has its turn to beat it.
        cooling: the anneal that is under way.
    """

    partner: Any
    start: RandomStart = field(default_factory=RandomStart)
    due: float = 0
    tried_at: int = 0
    generations: int = 0
    level: bool = False
    rival: float | None = None
    annealer: Annealer | None = None
    cooling: Cooling | None = None


class AnnealingPortfolio(Strategy):
    """Runs `partner`, gives annealing trials, and lets annealing lead for as long as it gains.

    Annealing opens under constraints and off a flat penalty. It is a child run, and the partner
    uses the algorithm's other parts. Options that this strategy lacks go to the partner.
    """

    partner: Strategy = Field("interleaved", validate_default=True, description="Any strategy.")
    head_start: float = Field(
        512, gt=0, le=1e9, description="The most sweeps before annealing has its first trial."
    )

    @model_validator(mode="before")
    @classmethod
    def _pass_options_on(cls, value: Any) -> Any:
        if not isinstance(value, Mapping) or not isinstance(value.get("partner"), str | Mapping):
            return value
        own = {key: item for key, item in value.items() if key in cls.model_fields}
        partner = {"name": own["partner"]} if isinstance(own["partner"], str) else own["partner"]
        return own | {"partner": {**partner, **{k: value[k] for k in value if k not in own}}}

    def check(self, problem: Problem) -> None:
        refuse_noise(problem)
        if self.partner.objectives == "several" or problem.space.family not in (
            self.partner.spaces or [problem.space.family]
        ):
            raise Unfit(f"the partner does not work on one objective in {problem.space.family}")
        self.partner.check(problem)

    def first_population(self, problem: Problem, algorithm: Algorithm) -> int:
        return self.partner.first_population(problem, algorithm)

    def memory(self, problem: Problem, population: int) -> float:
        return self.partner.memory(problem, population)

    def start(self, context: Context) -> Turns:
        return Turns(self.partner.start(context))

    def step(self, state: Turns, context: Context) -> Steps[None]:
        if not state.due:
            if not (yield from state.start.draw(context.arrivals, _child(context))):
                return
            yield from self._open(state, context)
        if state.cooling is not None:
            yield from _anneal(state, state.cooling, context)
        else:
            yield from self._run_partner(state, context)

    def _open(self, state: Turns, context: Context) -> Steps[None]:
        sweep, budget = _sweep(context), context.budget
        state.due, left = budget.spent + self.head_start * sweep, budget.planned - budget.spent
        if state.start.was_flat or (state.start.constrained and left > sweep):
            annealer = state.annealer = yield from state.start.annealer(_child(context))
            length = fitted(_OPENING * sweep, context)
            # Linkage learning has little to add to an additive objective, or to a short budget.
            if not (annealer.additive[0] or state.start.was_flat or left < _OPENING * sweep / 2):
                length, state.rival = min(_OPENING * sweep, _OPENING_OF_LEFT * left), math.inf
            yield from _begin(state, length, context)
        elif state.start.best is not None and state.start.draws > 2:
            context.offer(state.start.best)

    def _run_partner(self, state: Turns, context: Context) -> Steps[None]:
        """One generation, which can be long: a trial that falls due is made between its batches."""
        steps, due = self.partner.step(state.partner, context), _due(state, context)
        try:
            genomes = next(steps)
            while True:
                if context.evaluations >= due and not _is_spared(context):
                    due = math.inf
                    if (length := (yield from _try_annealing(state, context))) is not None:
                        yield from _begin(state, length, context)
                    if length == math.inf:  # a generation that is cut short may leave a bad state
                        state.partner = self.partner.start(context)
                        return
                genomes = steps.send((yield genomes))
        except StopIteration:
            state.generations += 1
        finally:
            steps.close()
        if state.cooling is not None:
            return
        if state.generations == 1 and best_has_equals(context):
            state.level = True
            yield from drift((yield from _at_best(state, context)), _child(context))
            if context.budget.planned < _SWEEPS_FOR_INSIGHT * _sweep(context):
                state.due = context.evaluations
        elif _has_stalled_late(_LEARNING, context):
            yield from _begin(state, math.inf, context)


def _sweep(context: Context) -> int:
    return context.derived("sweep length", lambda: sweep_length(context.space))


def _child(context: Context) -> Context:
    return context.child(algorithm=_CHILD, name="annealing")


def _share(context: Context) -> float:
    """The evaluations of a planned budget that the partner has before it is challenged."""
    planned, sweep = context.budget.planned, _sweep(context)
    share = min(max(planned / sweep / _SWEEPS_FOR_ALL, _LEAST_SHARE), _MOST_SHARE)
    return max(share * planned, _DESCENT * sweep)


def _due(state: Turns, context: Context) -> float:
    share = _share(context)
    return min(state.due, share) if state.tried_at < share else state.due


def _is_spared(context: Context) -> bool:
    """Whether a part of the partner has an insight, and the budget to follow it through."""
    parts = (part for _, part in context.algorithm.components() if isinstance(part, Insight))
    budget, needed = context.budget, _SWEEPS_FOR_INSIGHT * _sweep(context)
    affordable = budget.spent < needed <= budget.planned
    return affordable and any(part.has_insight(context) for part in parts)


def _has_stalled_late(sweeps: int, context: Context) -> bool:
    """Whether the partner has had half of the budget, and so many sweeps, and gains no more."""
    budget = context.budget
    earliest = max(_MOST_SHARE * budget.planned, sweeps * _sweep(context))
    return budget.spent >= earliest and context.improved_at < (1 - _STALLED) * budget.spent


def _at_best(state: Turns, context: Context) -> Steps[Annealer]:
    """The annealer, at the run's best solution."""
    if state.annealer is None:
        state.annealer = yield from state.start.annealer(_child(context))
    state.annealer.consider(context.best, _child(context))
    state.annealer.jump(state.annealer.best, _child(context))
    return state.annealer


def _begin(state: Turns, length: float, context: Context) -> Steps[None]:
    annealer = yield from _at_best(state, context)
    state.cooling = Cooling.start(annealer, length, _child(context))


def _anneal(state: Turns, cooling: Cooling, context: Context) -> Steps[None]:
    """Go on with the anneal. One that has gained is followed by a longer one."""
    assert state.annealer is not None
    state.annealer.consider(context.arrivals, _child(context))
    yield from cooling.advance(state.annealer, _child(context))
    if not cooling.finished:
        return
    state.cooling, best = None, state.annealer.best
    state.due, state.tried_at = 2 * context.evaluations, context.evaluations
    if state.rival == math.inf:
        state.rival = float(context.best.costs[0])
    elif best.costs[0] < cooling.record:
        yield from _begin(state, fitted(2 * context.evaluations, context), context)
    else:
        context.offer(best)


def _try_annealing(state: Turns, context: Context) -> Steps[float | None]:
    """The length of the anneal that is to follow, if annealing proves the better."""
    rival, state.rival = state.rival, None
    if rival is not None:
        leads = rival <= context.best.costs[0]
    elif _has_stalled_late(_SWEEPS_FOR_INSIGHT, context):
        return math.inf
    else:
        spent, planned = context.budget.spent, context.budget.planned
        length = min(_TRIAL_OF_SPENT * spent, _TRIAL_OF_LEFT * (planned - spent))
        leads = yield from _gains(state, length, context)
    state.due, state.tried_at = 2 * context.evaluations, context.evaluations
    return fitted(2 * context.evaluations, context) if leads else None


def _gains(state: Turns, length: float, context: Context) -> Steps[bool]:
    """Anneal from the best solution, and say whether that has beaten it by more than luck."""
    annealer, child = (yield from _at_best(state, context)), _child(context)
    trial = Cooling.start(annealer, max(length, _LEAST_TRIAL * _sweep(context)), child)
    records = {trial.record}
    while not trial.finished:
        yield from trial.advance(annealer, child)
        records.add(float(annealer.best.costs[0]))
    return len(records) > (1 if state.level else _CONVINCING_GAINS)

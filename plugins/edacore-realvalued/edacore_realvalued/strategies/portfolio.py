"""The strategy of `auto`: four searches take turns, and those that succeed get more of them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Attempt,
    Context,
    Deme,
    Genomes,
    Population,
    Recentring,
    State,
    Steps,
    Strategy,
    grown_size,
)
from edacore_realvalued.layout import layout_of
from edacore_realvalued.local_search.descent import Descent
from edacore_realvalued.local_search.sweep import Sweep
from edacore_realvalued.local_search.turn import Turn

DESCENT, GLOBAL, SWEEP, NEARBY = range(4)
_NAMES = ("descent", "global", "sweep", "nearby")
# A search whose last turn improved the best has this many times its share.
_BOOST = 8
# A first sweep's evaluations for each variable. Later ones have twice and four times as many.
_FIRST_EFFORT = 64
# Those of the quick sweep that opens a run with discrete variables.
_OPENING = 9


@dataclass(kw_only=True)
class Evolution(Turn):
    """A population's run, which ends early once the rest of it is predictable.

    Attributes:
        settled: it gives up when its recent costs span this part of its gap to the rival.
        narrow: it leaves the rest to a descent when the reals span this part of their ranges.
    """

    attempt: Attempt
    settled: float = 0.1
    narrow: float = 0.0

    def step(self, rival: float, context: Context) -> Steps[None]:
        attempt = self.attempt
        yield from attempt.step(context)
        self.note(attempt.deme.population)
        self.finished = attempt.finished(context)
        if self.cost > rival and len(attempt.bests) > 10:
            spread = max(attempt.bests[-10:]) - self.cost
            self.finished |= spread < self.settled * (self.cost - rival)
        if self.narrow and attempt.deme.age % 4 == 0:
            layout = layout_of(context)
            spans = np.ptp(attempt.deme.population.genomes, axis=0)
            self.finished |= bool((spans < self.narrow * layout.span)[layout.reals].all())


@dataclass
class Schedule(State):
    """By search: the turns taken, the evaluations spent over its share, and its boost."""

    turns: Array
    debts: Array
    boosts: Array
    size: int
    genome: Array
    cost: float = math.inf
    # Whether a descent has started from, or ended at, the best solution.
    polished: bool = False
    search: int = GLOBAL
    turn: Turn | None = None


class Portfolio(Strategy):
    """Restarted populations, quasi-Newton descents and sweeps along the variables, in turns.

    The shares are of the evaluations. A search gets more while its turns improve the best.
    """

    spaces = ("real", "integer", "mixed")
    uses = Deme.uses
    needs = (Recentring,)

    growth: float = Field(2.0, ge=1, le=16, description="Each global population over the last.")
    descent: float = Field(0.4, ge=0, le=100, description="The share of descents; restarts have 1.")
    sweep: float = Field(0.1, ge=0, le=100, description="The share of sweeps along variables.")
    nearby: float = Field(0.1, ge=0, le=100, description="The share of populations near the best.")

    def start(self, context: Context) -> Schedule:
        context.distribution = _model(context).prior(context)
        size = self._small(context)
        debts = np.where(self._shares(context) > 0, 0.0, np.inf)
        # The best until a solution has been evaluated without failing.
        corner = layout_of(context).low.astype(context.space.dtype)
        return Schedule(np.zeros(4, int), debts, np.ones(4), size, corner)

    def step(self, state: Schedule, context: Context) -> Steps[None]:
        if len(context.arrivals):
            _adopt(state, context.take_arrivals())
        if state.turn is None:
            state.search = self._choose(state, context)
            state.turn = yield from self._begin(state, context)
        else:
            yield from state.turn.step(state.cost, context)
        if not len(layout_of(context).free):
            context.stop("exhausted")
        if state.turn.finished:
            self._settle(state, state.turn, context)

    def _shares(self, context: Context) -> Array:
        # A descent from a random start is of little use if that fixes many discrete variables.
        layout = layout_of(context)
        descent = self.descent * (len(layout.reals) / max(len(layout.free), 1)) ** 3
        # The other searches build on single comparisons, which noise makes worthless.
        exact = not context.problem.noisy
        return np.array([descent * exact, 1.0, self.sweep * exact, self.nearby * exact])

    def _choose(self, state: Schedule, context: Context) -> int:
        layout = layout_of(context)
        # A descent cannot change discrete variables, so other searches have to choose them first.
        if not state.turns[GLOBAL] and (layout.discrete.any() or not len(layout.reals)):
            opening = not state.turns.any() and state.debts[SWEEP] < np.inf and len(layout.free)
            return SWEEP if opening else GLOBAL
        if state.debts[DESCENT] < np.inf and not state.polished:
            return DESCENT
        return int(state.debts.argmin())

    def _begin(self, state: Schedule, context: Context) -> Steps[Turn]:
        """A new turn, after its first step."""
        context.count(f"{_NAMES[state.search]}_turns", 1)
        begin = (self._descend, self._explore, self._sweep, self._revisit)[state.search]
        return begin(state, context)

    def _descend(self, state: Schedule, context: Context) -> Steps[Turn]:
        if not state.polished and state.cost < math.inf:
            turn = Descent(state.genome, state.cost)
            yield from turn.step(state.cost, context)
            return turn
        turn = Descent(state.genome, math.inf)
        yield from turn.evaluate(self._starts(state, context), context)
        return turn

    def _starts(self, state: Schedule, context: Context) -> Genomes:
        """A few candidates from which to start: the model's at first, and later uniform ones."""
        if state.turns.any():
            return context.space.random(self._small(context), context.rng)
        genomes: Genomes = _model(context).prior(context).sample(self._small(context), context.rng)
        return genomes

    def _explore(self, state: Schedule, context: Context) -> Steps[Turn]:
        first = not state.turns[GLOBAL]
        if state.turns[DESCENT] or not first:
            state.size = grown_size(state.size, self.growth, context)
        best = state.genome if state.cost < math.inf else None
        attempt = (
            Attempt.new(state.size, context, _model(context).around(best, 1.0, context))
            if first
            else Attempt.anywhere(state.size, context)
        )
        turn = yield from _evolve(attempt, context)
        if first:
            turn.settled = 1e-3
        turn.narrow = _handover(state, context)
        return turn

    def _revisit(self, state: Schedule, context: Context) -> Steps[Turn]:
        narrowing = 10 ** context.rng.uniform(-1.5, -0.3)
        prior = _model(context).around(state.genome, narrowing, context)
        turn = yield from _evolve(Attempt.new(self._small(context), context, prior), context)
        # Each goes further than the last, in case descents do not suit the function.
        turn.narrow = _handover(state, context) ** (1 + int(state.turns[NEARBY]))
        return turn

    def _sweep(self, state: Schedule, context: Context) -> Steps[Turn]:
        columns = context.rng.permutation(layout_of(context).free).tolist()
        effort = _FIRST_EFFORT << min(int(state.turns[SWEEP]), 2) if state.turns.any() else _OPENING
        turn = Sweep(state.genome, state.cost, effort=effort, columns=columns)
        if state.cost < math.inf:
            yield from turn.step(state.cost, context)
        else:
            yield from turn.evaluate(self._starts(state, context), context)
        return turn

    def _small(self, context: Context) -> int:
        return self.first_population(context.problem, context.algorithm)

    def _settle(self, state: Schedule, turn: Turn, context: Context) -> None:
        search = state.search
        gained = turn.cost < state.cost and state.cost - turn.cost > 1e-6 * abs(turn.cost)
        state.boosts[search] = (
            _BOOST if gained and state.turns.any() else max(1, state.boosts[search] / 2)
        )
        share = self._shares(context)[search] * state.boosts[search]
        # The opening sweep is free, so that a thorough one still follows the first population.
        if state.turns.any() or search != SWEEP:
            state.debts[search] += max(turn.evaluations, 1) / share
        state.turns[search] += 1
        if turn.cost < state.cost:
            state.genome, state.cost = turn.genome, turn.cost
        state.polished = search == DESCENT or (state.polished and not gained)
        state.turn = None


def _model(context: Context) -> Any:
    """The model, which offers "recentring"."""
    return context.algorithm.model


def _handover(state: Schedule, context: Context) -> float:
    # Among reals alone a descent has gone first, and has left what it could not do.
    return 2e-3 if layout_of(context).discrete.any() and state.debts[DESCENT] < np.inf else 0.0


def _adopt(state: Schedule, arrivals: Population) -> None:
    best = arrivals.best(1)
    if best.costs[0] < state.cost:
        state.genome, state.cost, state.polished = best.genomes[0], float(best.costs[0]), False


def _evolve(attempt: Attempt, context: Context) -> Steps[Evolution]:
    turn = Evolution(context.space.empty(), math.inf, attempt=attempt)
    yield from turn.step(math.inf, context)
    return turn

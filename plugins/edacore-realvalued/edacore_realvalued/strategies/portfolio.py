"""The strategy of `auto`: several searches take turns, and those that succeed get more of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Attempt,
    Context,
    Deme,
    Demes,
    Distribution,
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
from edacore_realvalued.local_search.sqp import MOST_VARIABLES, SqpSteps
from edacore_realvalued.local_search.sweep import SweepSteps
from edacore_realvalued.local_search.turn import Turn, nothing, row_of
from edacore_realvalued.strategies.basins import BasinSearch
from edacore_realvalued.strategies.evolution import Evolution
from edacore_realvalued.strategies.groups import GroupSearch
from edacore_realvalued.strategies.opening import Opening, bring_near_zero, uniform

_NAMES = ("descent", "global", "basins", "sweep", "groups", "nearby")
DESCENT, GLOBAL, BASINS, SWEEP, GROUPS, NEARBY = range(len(_NAMES))
# A search whose last turn improved the best has this many times its share.
_BOOST = 8
# A first sweep's evaluations for each variable. Later ones have twice and four times as many.
_FIRST_EFFORT = 64
# Those of the quick sweep that opens a run with discrete variables.
_QUICK_EFFORT = 9
# If descents can model the constraints, so many evaluations for each real variable are free.
_HEAD_START = 200
# Every other one then starts from the best solution, with this part of its variables redrawn.
_REDRAWN = 0.3
# A population may leave the rest to a descent once its reals span these parts of their ranges.
_HANDOVER, _CONSTRAINED_HANDOVER = 2e-3, 2e-2
# Among few variables, difference kernels converge almost as fast as a normal distribution, so they
# go first, for so many evaluations a variable. Among more they wait, the longer the more there are.
_FEW_VARIABLES, _BASINS_HEAD_START, _BASINS_DELAY = 4, 500, 1000
# A search for groups that has found none is not repeated soon.
_LEAST_GROUPS_CHARGE = 100
# Difference kernels do not start with fewer evaluations left for each variable.
_LEAST_FOR_BASINS = 150


@dataclass
class Schedule(State):
    """Whose turn it is, and what each search has done.

    Attributes:
        turns: by search, the turns taken.
        debts: by search, the evaluations spent over its share.
        boosts: by search, the factor on its share.
        size: that of the last global population.
        best: one row, the best solution.
        unpolished: a solution from which a descent has yet to start.
        varied: whether the run is known not to be on a plateau.
        smooth: whether a descent has found the constraints and values to be smooth.
    """

    turns: Array
    debts: Array
    boosts: Array
    size: int
    best: Population
    unpolished: Population | None = None
    varied: bool = False
    smooth: bool = False
    search: int = GLOBAL
    turn: Turn | None = None

    @property
    def cost(self) -> float:
        return float(self.best.costs[0])


class Portfolio(Strategy, Demes):
    """Restarted populations, descents and sweeps along the variables, in turns.

    The shares are of the evaluations. A search gets more while its turns improve the best.
    """

    spaces = ("real", "integer", "mixed")
    uses = Deme.uses
    needs = (Recentring,)

    growth: float = Field(2.0, ge=1, le=16, description="Each global population over the last.")
    descent: float = Field(0.4, ge=0, le=100, description="The share of descents; restarts have 1.")
    basins: float = Field(
        0.3, ge=0, le=100, description="The share of populations of difference kernels."
    )
    sweep: float = Field(
        0.1, ge=0, le=100, description="The share of sweeps along variables, and that of groups."
    )
    nearby: float = Field(0.1, ge=0, le=100, description="The share of populations near the best.")

    def start(self, context: Context) -> Schedule:
        context.distribution = context.algorithm.model.prior(context)
        turns, size = np.zeros(len(_NAMES), int), self._small(context)
        state = Schedule(turns, turns * 0.0, turns + 1.0, size, nothing(context))
        count = len(layout_of(context).free)
        if count > _FEW_VARIABLES:
            state.debts[BASINS] = _BASINS_DELAY * count * (count - _FEW_VARIABLES)
        elif self.basins:
            state.debts[BASINS] = -_BASINS_HEAD_START * count / self.basins
            state.debts[SWEEP] = state.debts[BASINS] + 1
        return state

    def step(self, state: Schedule, context: Context) -> Steps[None]:
        if len(context.arrivals):
            arrivals = context.arrivals  # with the run's costs, whatever the ranking
            context.take_arrivals()
            levels = np.unique(arrivals.costs[arrivals.costs < np.inf])
            state.varied |= len(levels) > 1 and context.algorithm.seeding is None
            _adopt(state, row_of(arrivals, arrivals.costs.argmin()))
        if state.turn is None:
            state.turn = self._begin(state, context)
        yield from state.turn.step(state.cost, context)
        if not len(layout_of(context).free):
            context.stop("exhausted")
        if state.turn.finished:
            self._settle(state, state.turn, context)
            state.turn = None

    def _shares(self, state: Schedule, context: Context) -> Array:
        layout, modelled = layout_of(context), _is_modelled(state, context)
        # A descent from a random start is of little use if that fixes many variables.
        moved = len(layout.ordered if modelled else layout.reals) / max(len(layout.free), 1)
        descent = self.descent * moved**3
        left = context.budget.planned - context.budget.spent
        basins = self.basins * (left > _LEAST_FOR_BASINS * len(layout.free))
        # The other searches build on single comparisons, which noise makes worthless.
        exact = not context.problem.noisy
        shares = np.array([descent, 1.0, basins, self.sweep, self.sweep, self.nearby]) * exact
        shares[GLOBAL] = 1.0
        return np.asarray(shares)

    def _choose(self, state: Schedule, context: Context) -> int:
        layout, shares = layout_of(context), self._shares(state, context)
        fixed = layout.nominal if _is_modelled(state, context) else layout.discrete
        # Other searches have to choose the variables that a descent cannot change first.
        if not state.turns[GLOBAL] and fixed.any():
            return SWEEP if shares[SWEEP] and len(layout.free) and not state.turns.any() else GLOBAL
        if shares[DESCENT] and state.unpolished is not None:
            return DESCENT
        return int(np.where(shares > 0, state.debts, np.inf).argmin())

    def _begin(self, state: Schedule, context: Context) -> Turn:
        # A solution that the user gave gets one turn to show that it is not on a plateau.
        has_start = state.cost < math.inf and context.algorithm.seeding is None
        if not state.varied and (state.turns.any() or not has_start):
            return self._open(state, context)
        state.search = self._choose(state, context)
        context.count(f"{_NAMES[state.search]}_turns", 1)
        # Each search begins by the method of its name.
        begin: Callable[[Schedule, Context], Turn] = getattr(self, f"_{_NAMES[state.search]}")
        return begin(state, context)

    def _open(self, state: Schedule, context: Context) -> Turn:
        size, seeding = self._small(context), context.algorithm.seeding
        if state.turns.any():
            return Opening(nothing(context), planned=uniform(size, context))
        prior = _around(None, 1.0, context)
        planned = context.draw_valid(lambda count: prior.sample(count, context.rng), size)
        bring_near_zero(planned[1::2], context)
        if seeding is not None:
            seeding.seed(planned, context)
        return Opening(nothing(context), planned=planned)

    def _descent(self, state: Schedule, context: Context) -> Turn:
        if state.unpolished is None:
            return Opening(nothing(context), planned=self._starts(state, context))
        start, state.unpolished = state.unpolished, None
        return SqpSteps(start) if _is_modelled(state, context) else Descent(start)

    def _starts(self, state: Schedule, context: Context) -> Genomes:
        """Candidates for the start of a descent."""
        starts = uniform(self._small(context), context)
        if _is_modelled(state, context) and state.turns[DESCENT] % 2 == 0:
            kept = context.rng.random(starts.shape) > _REDRAWN
            kept[:, context.rng.choice(layout_of(context).free)] = False
            starts = np.where(kept, state.best.genomes, starts)
        return starts

    def _global(self, state: Schedule, context: Context) -> Turn:
        first = not state.turns[GLOBAL]
        if state.turns[DESCENT] or not first:
            state.size = grown_size(state.size, self.growth, context)
        if first:
            attempt = Attempt.new(state.size, context, _around(state.best.genomes[0], 1.0, context))
        else:
            attempt = Attempt.anywhere(state.size, context)
        settled, narrow = 1e-3 if first else 0.1, self._handover(state, context)
        return Evolution(nothing(context), attempt=attempt, settled=settled, narrow=narrow)

    def _basins(self, state: Schedule, context: Context) -> Turn:
        return BasinSearch.anywhere(int(state.turns[BASINS]), context)

    def _nearby(self, state: Schedule, context: Context) -> Turn:
        prior = _around(state.best.genomes[0], 10 ** context.rng.uniform(-1.5, -0.3), context)
        # Each goes further than the last, in case descents do not suit the function.
        narrow = self._handover(state, context) ** (1 + int(state.turns[NEARBY]))
        attempt = Attempt.new(self._small(context), context, prior)
        return Evolution(nothing(context), attempt=attempt, narrow=narrow)

    def _sweep(self, state: Schedule, context: Context) -> Turn:
        effort = _FIRST_EFFORT << min(int(state.turns[SWEEP]), 2)
        effort = effort if state.turns.any() else _QUICK_EFFORT
        return SweepSteps.over_all(state.best, effort, context)

    def _groups(self, state: Schedule, context: Context) -> Turn:
        return GroupSearch(state.best, columns=context.rng.permutation(layout_of(context).free))

    def _small(self, context: Context) -> int:
        return self.first_population(context.problem, context.algorithm)

    def _handover(self, state: Schedule, context: Context) -> float:
        layout = layout_of(context)
        if not (len(layout.reals) and self._shares(state, context)[DESCENT]):
            return 0.0
        if state.smooth:
            return _CONSTRAINED_HANDOVER
        # Among reals alone a descent has gone first, and has left what it could not do.
        return _HANDOVER if layout.discrete.any() else 0.0

    def _settle(self, state: Schedule, turn: Turn, context: Context) -> None:
        search, before = state.search, state.cost
        gained = turn.cost < before and before - turn.cost > 1e-6 * abs(turn.cost)
        if turn.cost < before:
            state.best = turn.best
        if isinstance(turn, Opening):
            if state.varied:  # it has chosen where a descent starts
                state.debts[DESCENT] += turn.evaluations / self._share(DESCENT, state, context)
            if state.varied or turn.cost < before:
                state.unpolished = turn.best
            state.varied = True
            return
        state.varied |= gained
        boost = _BOOST if gained and state.turns.any() else max(1, state.boosts[search] / 2)
        state.boosts[search] = boost
        least = _LEAST_GROUPS_CHARGE * context.space.width if search == GROUPS else 1
        # The quick sweep is free, so that a thorough one still follows the first population.
        if state.turns.any() or search != SWEEP:
            share = self._share(search, state, context)
            state.debts[search] += max(turn.evaluations, least) / share
        if isinstance(turn, SqpSteps) and not (turn.rough or state.smooth):
            state.smooth, free = True, _HEAD_START * len(layout_of(context).reals)
            state.debts[search] = state.debts.min() - free / (self.descent or 1.0)
        state.turns[search] += 1
        # A population seldom meets constraints closely enough to show what its basin is worth.
        near_miss = search in (GLOBAL, BASINS, NEARBY) and _is_modelled(state, context)
        if search != DESCENT and (gained or near_miss) and turn.cost < math.inf:
            state.unpolished = turn.best

    def _share(self, search: int, state: Schedule, context: Context) -> float:
        return float(self._shares(state, context)[search] * state.boosts[search]) or 1.0


def _around(genome: Array | None, narrowing: float, context: Context) -> Distribution:
    return cast(Recentring, context.algorithm.model).around(genome, narrowing, context)


def _is_modelled(state: Schedule, context: Context) -> bool:
    """Whether descents model constraints. Only evaluations show that there are any."""
    return state.best.outputs is not None and 0 < len(layout_of(context).ordered) <= MOST_VARIABLES


def _adopt(state: Schedule, best: Population) -> None:
    if best.costs[0] < state.cost:
        state.best = state.unpolished = best

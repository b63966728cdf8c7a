"""Annealing of subsets, which evaluates only the swaps that a model of their costs allows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edacore import Array, Context, Genomes, Problem, State, Subset
from edacore.kernels import random_key
from edacore_bn.kernels import swap_effects
from edacore_bn.kernels.swap_effects import Effects, draw_swaps, follow, learn_swaps
from edacore_shared.local_search.moves import Moves
from edacore_shared.local_search.new_chain import MOST_TRIALS
from edacore_shared.strategies.modelled_annealing import ModelledAnnealing

# The trials that are remembered, for each item and in all.
_RECENT, _MOST_RECENT = 6, 2**15
_MOST_PAIRS, _MOST_WAITING = 2**17, 8
# The chain's temperature suits moves that are drawn blindly, of which far fewer pass.
_HEAT = 0.6
# In this last share of a planned budget the heat falls to nothing, as few swaps are left to try.
_QUENCH = 0.6
# A leap makes one more swap for so many slots.
_SLOTS_A_LEAP = 4


@dataclass
class ScreenedSwaps(State):
    """
    Attributes:
        effects: the kernels' `Effects`, as the plain tuple that a checkpoint can hold.
        idle: the trials since the chain last moved on. Moves among known solutions do not count.
        spent, moved_at: the run's evaluations now, and at that move.
    """

    effects: tuple[Any, ...]
    idle: int = 0
    spent: int = 0
    moved_at: int = 0

    @classmethod
    def new(cls, space: Subset, rng: np.random.Generator) -> Self:
        """With empty slots, knowing nothing yet."""
        numbers = np.zeros(1, swap_effects.NUMBERS)
        numbers["key"], numbers["least"] = random_key(rng) >> 1, space.least
        slots = np.zeros(space.width, swap_effects.SLOT)
        slots["item"], slots["tenure"] = space.items, 1 + np.arange(space.width)
        numbers["tenures"] = space.width
        items = np.zeros(space.items + 1, swap_effects.ITEM)
        items["order"][:-1] = rng.permutation(space.items)
        items["turn"] = rng.integers(space.width, size=len(items))
        pairs = np.zeros(min(len(slots) * len(items), _MOST_PAIRS), swap_effects.PAIR)
        swaps, waiting = (np.zeros(n, swap_effects.SWAP) for n in (MOST_TRIALS, _MOST_WAITING))
        recent = np.zeros(min(_RECENT * len(items), _MOST_RECENT), swap_effects.SWAP)
        return cls((numbers, slots, items, pairs, swaps, recent, waiting))

    def trials(self, genome: Genomes, records: Array, context: Context) -> Genomes:
        """Swaps that may pass their thresholds; or leaps that must, once none is left to try."""
        self.spent = context.budget.spent
        if self._is_stuck:
            records["threshold"], records["unbiased"] = np.finfo(float).max, False
            leaps = genome.repeat(len(records), axis=0)
            for _ in range(2 + genome.shape[1] // _SLOTS_A_LEAP):
                leaps = context.space.neighbours(leaps, context.rng)
            return leaps
        effects, trials = Effects(*self.effects), context.space.empty(len(records))
        records["threshold"] *= _HEAT * min(1, context.budget.share_left / _QUENCH)
        follow(effects, genome[0])
        draw_swaps(effects, records, trials)
        trials.sort(axis=1)
        return trials

    def learn(self, records: Array, chosen: int) -> None:
        """Fit the effects to the rises."""
        if not self._is_stuck:
            learn_swaps(Effects(*self.effects), records, chosen)
        if chosen >= 0 and (self.spent > self.moved_at or self._is_stuck):
            self.idle, self.moved_at = 0, self.spent
        else:
            self.idle += len(records)

    @property
    def _is_stuck(self) -> bool:
        effects = Effects(*self.effects)
        return self.idle > len(effects.slots) * len(effects.items)


class SwapAnnealing(ModelledAnnealing):
    """Anneals a subset, and learns what each item is worth and which can stand in for which."""

    spaces = ("subset",)

    def memory(self, problem: Problem, population: int) -> float:
        assert isinstance(problem.space, Subset)
        tables = swap_effects.ITEM.itemsize * problem.space.items
        return super().memory(problem, population) + tables

    def moves(self, context: Context) -> Moves | None:
        space = context.space
        assert isinstance(space, Subset)
        return ScreenedSwaps.new(space, context.rng) if self.models and space.move_kinds else None

"""How an annealing chain draws its trials on a space that has no compiled moves."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from edacore import Array, Context, Genomes, Space, State

# The part of the batches that is spread over the kinds of move whatever they have gained.
_EVEN_SHARE = 0.25
# What a kind has gained fades over about this many of its trials.
_MEMORY = 100
# Steps grow while more than this share of them pass, and by this power of e for each trial.
_PASSING, _REACH_SPEED = 0.2, 0.05
_FIRST_REACH, _LEAST_REACH, _MOST_REACH = 0.1, 1e-9, 0.5
# The deviation of the logarithm of a batch's reach, since variables differ in scale.
_REACH_SPREAD = 1.0
# Heat on every number would hide what the other moves gain, so steps are this much colder.
_STEP_HEAT = 0.05


class Moves(Protocol):
    """A `State` that draws trials and learns from them. `records` has a `MOVE` for each trial."""

    def trials(self, genome: Genomes, records: Array, context: Context) -> Genomes:
        """Neighbours of this one row. It may lower thresholds, and clears `unbiased` if untrue."""

    def learn(self, records: Array, chosen: int) -> None:
        """Take note of each `rise`, and of the trial that was accepted, or -1."""


@dataclass
class AdaptiveMoves(State):
    """The space's own neighbours, mostly of the kinds that have lately moved the energy most.

    Attributes:
        gains, tries: for each of the space's `move_kinds`, fading sums.
        reaches: for each kind, the length of its steps; or 0, for all lengths.
        kind: that of the batch which is out.
    """

    gains: Array
    tries: Array
    reaches: Array
    kind: int = 0

    @classmethod
    def new(cls, space: Space) -> Self:
        """For this space, knowing nothing yet."""
        steps = np.array([kind.endswith("step") for kind in space.move_kinds], bool)
        # Steps that set the temperature must not also follow it.
        reaches = _FIRST_REACH * steps * (not steps.all())
        return cls(np.zeros(len(steps)), np.ones(len(steps)), reaches)

    def trials(self, genome: Genomes, records: Array, context: Context) -> Genomes:
        """A batch of one kind of move."""
        space, rng, copies = context.space, context.rng, genome.repeat(len(records), axis=0)
        if not len(self.tries):
            return copies
        usual = space.move_weights(genome)[0]
        earned = (usual > 0) * self.gains / self.tries
        shares = _EVEN_SHARE * _normalised(usual) + (1 - _EVEN_SHARE) * _normalised(earned)
        sums = shares.cumsum()
        self.kind = int(np.argmax(sums > rng.random() * sums[-1]))
        if reach := self.reaches[self.kind]:
            reach = min(reach * math.exp(_REACH_SPREAD * rng.normal()), _MOST_REACH)
            records["threshold"] *= _STEP_HEAT
            records["unbiased"] = False
        return space.neighbours(copies, rng, space.move_kinds[self.kind], reach)

    def learn(self, records: Array, chosen: int) -> None:
        """Credit the batch's kind, and adapt its reach."""
        if not len(self.tries):
            return
        kind, rises, count = self.kind, records["rise"], len(records)
        fading = math.exp(-count / _MEMORY)
        gain = abs(rises[chosen]) if chosen >= 0 and math.isfinite(rises[chosen]) else 0.0
        self.gains[kind] = fading * self.gains[kind] + gain
        self.tries[kind] = fading * self.tries[kind] + count
        if reach := self.reaches[kind]:
            surplus = np.count_nonzero(rises <= records["threshold"]) - _PASSING * count
            reach *= math.exp(min(max(_REACH_SPEED * surplus, -1), 1))
            self.reaches[kind] = min(max(reach, _LEAST_REACH), _MOST_REACH)


def _normalised(weights: Array) -> Array:
    return np.asarray(weights / (weights.sum() or 1))

"""Tries changes to many solutions side by side, through the objective, keeping those no worse.

A change copies a set of variables from a donor. In one round a solution may try several, each on
its own. If more than one succeeds, their union is the base of the next round and is evaluated
with it; a union that proves worse than the best single change is dropped, and the round repeated.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Component, Context, Costs, Genomes, Population, Steps
from edacore.kernels import Word, below, inline, jit, random_key
from edacore_bn.kernels.sets import Sets

# The most trials of one solution in a round, and the most donors that are searched for a set.
_WIDEST, _MOST_DONORS = 64, 256
_CURSOR, _END, _ROUND_START, _UNVERIFIED, _FIRST_ROW, _LAST_ROW = range(6)


class Donor(IntEnum):
    """Whose values a solution tries."""

    OWN = 0  # the row of the same index
    RANDOM = 1
    DIFFERENT = 2  # a random one among those that would change something


_OWN, _DIFFERENT = Donor.OWN.value, Donor.DIFFERENT.value


class _Plan(NamedTuple):
    """What the solutions try, in which order, from which donors, and how many at once."""

    sets: Sets
    schedule: Array
    donors: Genomes
    choice: int  # a `Donor`
    key: Word
    batch: int
    reach: int


class Sweeping(Component):
    """The options of a part that sweeps. With `batch` 1 and `reach` 0 it is strictly sequential."""

    batch: int = Field(
        8, ge=1, le=4096, description="The least trials in one batch, while there are as many."
    )
    reach: float = Field(
        0.0625, ge=0, le=1, description="The share of its variables that a solution tries at once."
    )

    def sweep(
        self,
        solutions: Population,
        sets: Sets,
        schedule: Array,
        donors: Genomes,
        donor: Donor,
        context: Context,
        *,
        span: tuple[Array | int, Array] | None = None,
        reach: float | None = None,
        until_better: bool = False,
    ) -> Steps[None]:
        """Row `r` tries the sets in `schedule[r]`, or its `span` of them, and changes in place."""
        genomes, costs = solutions.genomes, solutions.costs
        rows, size = genomes.shape
        reach = int((self.reach if reach is None else reach) * size)
        lanes = np.zeros((rows, 6), np.int64)
        lanes[:, _CURSOR], lanes[:, _END] = span or (0, schedule.shape[1])
        bases, before, key = genomes.copy(), costs.copy(), random_key(context.rng)
        trials = context.space.empty(self.batch + rows * (2 + min(reach, _WIDEST)))
        plan = _Plan(sets, schedule, donors, donor.value, key, self.batch, reach)
        while count := _propose(plan, bases, lanes, trials):
            tried = yield from context.evaluate(trials[:count])
            _settle(trials, tried.costs, genomes, costs, bases, lanes)
            if until_better:
                lanes[costs < before, _END] = 0


@inline
def copy_row(source: Array, target: Array) -> None:
    """`target[:] = source`, without the temporary array that numba would make."""
    for i in range(np.uint64(len(target))):
        target[i] = source[i]


@inline
def _differs(x: Array, donor: Array, variables: Array) -> bool:
    for variable in variables:  # noqa: SIM110
        if x[np.uint64(variable)] != donor[np.uint64(variable)]:
            return True
    return False


@jit(_nrt=False)
def _propose(plan: _Plan, bases: Genomes, lanes: Array, trials: Genomes) -> int:
    """Write the next round's trials, and return their number."""
    (members, starts, stops), schedule, donors, choice, key, batch, reach = plan
    active = 0
    for row in range(len(lanes)):
        active += lanes[row, _CURSOR] < lanes[row, _END]
    least, count = -(-batch // max(active, 1)), 0
    for row in range(len(lanes)):
        lane, base, touched = lanes[row], bases[row], 0
        lane[_FIRST_ROW], lane[_ROUND_START] = count, lane[_CURSOR]
        if lane[_UNVERIFIED]:
            copy_row(base, trials[count])
            count += 1
        while lane[_CURSOR] < lane[_END]:
            written = count - lane[_FIRST_ROW]
            if touched and written >= least and (touched >= reach or written >= _WIDEST):
                break
            chosen = schedule[row, lane[_CURSOR]]
            variables = members[starts[chosen] : stops[chosen]]
            lane[_CURSOR] += 1
            drawn = below(key, row * len(starts) + chosen, len(donors))
            donor = row if choice == _OWN else drawn
            donor = find_donor(base, variables, donors, donor, choice == _DIFFERENT)
            if donor >= 0:
                copy_row(base, trials[count])
                for variable in variables:
                    touched += base[np.uint64(variable)] != donors[donor, np.uint64(variable)]
                    trials[count, np.uint64(variable)] = donors[donor, np.uint64(variable)]
                count += 1
        lane[_LAST_ROW] = count
    return count


@inline
def find_donor(base: Array, variables: Array, donors: Genomes, donor: int, search: bool) -> int:
    """This donor or a following one that would change something; or else -1."""
    for _ in range(min(len(donors), _MOST_DONORS) if search else 1):
        if _differs(base, donors[donor], variables):
            return donor
        donor = donor + 1 if donor + 1 < len(donors) else 0
    return -1


@jit(_nrt=False)
def _settle(
    trials: Genomes, tried: Costs, genomes: Genomes, costs: Costs, bases: Genomes, lanes: Array
) -> None:
    """Take in a round's costs. It reads whole trials, since repair may have changed any of it."""
    for row in range(len(lanes)):
        lane, base = lanes[row], bases[row]
        first, last = lane[_FIRST_ROW], lane[_LAST_ROW]
        reference, bar, sound = genomes[row], costs[row], True
        if lane[_UNVERIFIED]:
            reference, bar, sound = trials[first], tried[first], tried[first] <= costs[row]
            copy_row(reference, base)
        best, successes = -1, 0
        for trial in range(first, last):
            if tried[trial] <= costs[row]:
                best, costs[row] = trial, tried[trial]
            if sound and trial >= first + lane[_UNVERIFIED] and tried[trial] <= bar:
                successes += 1
                _overlay(trials[trial], reference, base)
        if best >= 0:
            copy_row(trials[best], genomes[row])
        if not sound:
            copy_row(genomes[row], base)
            lane[_CURSOR] = lane[_ROUND_START]
        lane[_UNVERIFIED] = successes > 1


@inline
def _overlay(trial: Array, reference: Array, base: Array) -> None:
    for i in range(np.uint64(len(base))):
        base[i] = trial[i] if trial[i] != reference[i] else base[i]

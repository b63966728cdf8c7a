"""A hill climber for black boxes that spends about one evaluation on each possible change."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, LocalSearch, Population, Steps
from edacore_bn.alphabets import SPACES, alphabet_of
from edacore_bn.kernels.sets import Sets
from edacore_bn.kernels.sweep import Donor, Sweeping
from edacore_bn.local_search.start import random_genomes, with_costs

# A sweep tries this many of a variable's other values at most, and a new best solution this many.
_MOST_VALUES, _MOST_FOR_THE_BEST = 255, 4095
_SCAN_BYTES = 2**18
_FIRST_BLOCKS = 16
_SMALLEST_BLOCK = 8
# A plateau is a best cost that this part of the random solutions share, of at least so many.
_PLATEAU_SHARE, _FIRST_DRAWS = 0.25, 4
# Random draws before a sweep is tried all the same, and for one that is not wholly flat in all.
_MOST_DRAWS, _MOST_UNEVEN_DRAWS = 2**14, 1024
_RECORD, _ON_PLATEAU = "first-improvement", "first-improvement plateau"


class FirstImprovement(Sweeping, LocalSearch):
    """Tries each change of one variable once, and keeps it unless it is worse.

    The best solution that it has seen goes on, with random pairs too, until nothing gains. The
    run's first solution starts with whole blocks, which pays if the budget is less than a sweep.
    While the run is on a plateau, where no change tells anything, it draws random solutions.
    """

    spaces = SPACES

    ranked: bool = Field(
        True, description="Measure all changes first, then retry the promising ones, best first."
    )

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        climbers = yield from with_costs(genomes, costs, context)
        levels = 0
        if context.saved.get(_ON_PLATEAU, True):
            levels = yield from self._leave_plateau(climbers, context)
            context.saved[_ON_PLATEAU] = levels == 1
        record = context.saved.get(_RECORD)
        if record is None:
            yield from self._change_blocks(climbers, context)
        before = climbers.costs.copy()
        # Just off a plateau, changes that tie would carry a solution away from those that gain.
        ranked = self.ranked and (record is not None or levels == 2)
        yield from (self._ranked if ranked else self._shuffled)(climbers, context)
        row = climbers.costs.argmin(0, keepdims=True)
        # A surrogate's estimates do not compare from one batch to the next.
        record = math.inf if record is None or context.algorithm.surrogate else record
        if climbers.costs[row[0]] <= record:
            leader = climbers.take(row)
            yield from self._finish(leader, before[row[0]], 2 + len(climbers) // 4, context)
            if leader.costs[0] < record and alphabet_of(context.problem).max() - 1 > _MOST_VALUES:
                yield from self._shuffled(leader, context, _MOST_FOR_THE_BEST)
            climbers.put(row, leader)
            record = leader.costs[0]
        context.saved[_RECORD] = float(record)
        return climbers

    def _leave_plateau(self, climbers: Population, context: Context) -> Steps[int]:
        """Give the best row the best of some random solutions. Returns the distinct costs seen."""
        row, costs = climbers.costs.argmin(0, keepdims=True), climbers.costs
        best = climbers.take(row)
        while count := _further_draws(costs, self.batch):
            drawn = yield from context.evaluate(random_genomes(count, context))
            best, costs = best.join(drawn).best(1), np.append(costs, drawn.costs)
        climbers.put(row, best)
        return len(np.unique(costs))

    def _finish(
        self, leader: Population, previous: float, pairings: int, context: Context
    ) -> Steps[None]:
        """Climb until neither single changes nor these many random pairings gain anything."""
        size = context.space.width
        while True:
            while leader.costs[0] < previous:
                previous = leader.costs[0]
                yield from (self._ranked if self.ranked else self._shuffled)(leader, context)
            members = np.concatenate([context.rng.permutation(size) for _ in range(pairings)])
            pairs = Sets.blocks(members, len(members) // 2)
            others = next(other_values(leader.genomes, context))
            schedule = np.arange(len(pairs.starts))[None]
            yield from self.sweep(leader, pairs, schedule, others, Donor.OWN, context, reach=1)
            if leader.costs[0] >= previous:
                return

    def _change_blocks(self, climbers: Population, context: Context) -> Steps[None]:
        size, count = context.space.width, _FIRST_BLOCKS
        while count * _SMALLEST_BLOCK <= size:
            sets = Sets.blocks(context.rng.permutation(size), count)
            others = next(other_values(climbers.genomes, context))
            yield from self._visit(climbers, sets, others, context)
            count *= 4

    def _shuffled(
        self, climbers: Population, context: Context, most: int = _MOST_VALUES
    ) -> Steps[None]:
        for others in other_values(climbers.genomes.copy(), context, most):
            yield from self._visit(climbers, _singletons(context), others, context)

    def _visit(
        self, climbers: Population, sets: Sets, others: Genomes, context: Context
    ) -> Steps[None]:
        schedule = sets.schedule(len(climbers), context.rng, smallest_first=False)
        return self.sweep(climbers, sets, schedule, others, Donor.OWN, context)

    def _ranked(self, climbers: Population, context: Context) -> Steps[None]:
        genomes = climbers.genomes
        values, promises = genomes.copy(), np.full(genomes.shape, np.inf)
        for others in other_values(genomes, context):
            scanned = yield from _scan(genomes, others, context)
            np.copyto(values, others, where=scanned < promises)
            np.minimum(promises, scanned, out=promises)
        order = context.rng.permutation(genomes.shape[1])
        schedule = order[promises.take(order, axis=1).argsort(axis=1, kind="stable")]
        promising = (promises <= climbers.costs[:, None]).sum(axis=1)
        rows = np.arange(len(genomes))
        medians = promises[rows, schedule[rows, promising // 2]]
        strong = np.minimum(promising, (promises < medians[:, None]).sum(axis=1))
        # In rounds of their own, so that no weak change is joined to a strong one and spoils it.
        for span in (0, strong), (strong, promising):
            if (span[0] < span[1]).any():
                sets = _singletons(context)
                yield from self.sweep(
                    climbers, sets, schedule, values, Donor.OWN, context, span=span
                )


def _further_draws(costs: Costs, batch: int) -> int:
    """How many random solutions to draw after those with these costs: none off a plateau."""
    seen, ties = len(costs), int((costs == costs.min(initial=np.inf)).sum())
    if seen < _FIRST_DRAWS:
        return _FIRST_DRAWS - seen
    is_over = seen >= (_MOST_DRAWS if ties == seen else _MOST_UNEVEN_DRAWS)
    return 0 if is_over or ties < max(2, _PLATEAU_SHARE * seen) else max(batch, seen // 8)


def _singletons(context: Context) -> Sets:
    size = context.space.width
    return context.derived("singletons", lambda: Sets.blocks(np.arange(size), size))


def other_values(genomes: Genomes, context: Context, most: int = _MOST_VALUES) -> Iterator[Genomes]:
    """Matrices that give each variable each of its other values; then its own, if it has fewer."""
    alphabet = alphabet_of(context.problem)
    if (largest := int(alphabet.max())) == 2:
        yield genomes ^ (alphabet - 1).astype(genomes.dtype)
        return
    choices = np.maximum(alphabet - 1, 1)
    first = context.rng.integers(choices, size=genomes.shape)
    for turn in range(max(1, min(largest - 1, most))):
        # Where there are too many values, those tried are spread over all of them.
        shifts = 1 + (first + turn * np.maximum(1, choices // most)) % choices
        yield ((genomes + shifts * (turn < choices)) % alphabet).astype(genomes.dtype)


def _scan(genomes: Genomes, others: Genomes, context: Context) -> Steps[Array]:
    """The cost of each single change; infinite where `others` changes nothing."""
    costs = np.full(genomes.shape, np.inf)
    all_rows, all_columns = np.nonzero(genomes != others)
    step = max(64, _SCAN_BYTES // genomes[0].nbytes)
    for start in range(0, len(all_rows), step):
        changed = rows, columns = all_rows[start : start + step], all_columns[start : start + step]
        trials = genomes.take(rows, axis=0)
        trials[np.arange(len(rows)), columns] = others[changed]
        costs[changed] = (yield from context.evaluate(trials)).costs
    return costs

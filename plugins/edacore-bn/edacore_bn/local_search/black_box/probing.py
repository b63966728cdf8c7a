"""Finds interacting variables by perturbation, from comparisons alone."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    Costs,
    Genomes,
    Graph,
    LocalSearch,
    Population,
    State,
    Steps,
    Structure,
    capability,
)
from edacore_bn.alphabets import SPACES
from edacore_bn.local_search.black_box.first_improvement import other_values
from edacore_bn.local_search.start import with_costs
from edacore_shared.local_search.insight import Insight

_AT_ONCE = 128
# So many variables are probed first, so many times each.
_SCOUTS, _SCOUTINGS = 4, 12
# The part of the way that the rate of hits moves with each round.
_AGILITY = 0.3
# With more links a variable than this, on average, they say little about what belongs together.
_MOST_LINKS = 24
# The solutions that pass before probing goes on, if the scouts seem to have more.
_DENSE_DELAY = 400


@capability
class LinkageHints:
    """A base class of the models that heed `found_links`."""


@dataclass
class _Findings(State):
    links: Array  # distinct rows of two variables, in both directions
    queue: Array
    credit: float = 0.0
    seen: int = 0
    rate: float = 0.0  # of hits lately; 0 until the scouts have been out


def found_links(context: Context) -> Array | None:
    """The pairs that are known to interact, in both directions."""
    findings = context.saved.get("linkage-probing")
    return findings.links if findings and len(findings.links) else None


class LinkageProbing(LocalSearch, Insight):
    """Changes no solution, but finds out which variables interact.

    If a change helps in one random setting and not in another, bisection between the two finds a
    variable that decides it. No sum of terms, or monotone function of one, gives a false link.
    A few variables go first, and show whether links are sparse and easy to find. Probing slows as
    its hits grow rare. An interaction graph that the problem shows is used as is.
    """

    spaces = SPACES
    needs = (LinkageHints,)

    delay: int = Field(16, ge=0, description="The solutions that pass before it starts.")

    def has_insight(self, context: Context) -> bool:
        """While it is under way, after scouts that found sparse links."""
        findings = context.saved.get("linkage-probing")
        return findings is not None and findings.rate > 0 and findings.credit > 0

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        solutions = yield from with_costs(genomes, costs, context)
        if "linkage-probing" not in context.saved:
            context.saved["linkage-probing"] = _known(context)
        findings, size = context.saved["linkage-probing"], context.space.width
        findings.seen += len(genomes)
        findings.credit += len(genomes)
        while findings.seen > self.delay and findings.credit > 0:
            if not findings.rate:
                yield from _scout(findings, context)
                continue
            if not len(findings.queue):
                findings.queue = context.rng.permutation(size)
            chosen, findings.queue = findings.queue[:_AT_ONCE], findings.queue[_AT_ONCE:]
            repeats = min(2, max(1, _AT_ONCE // size))
            pairs = yield from _probe(chosen, repeats, findings.links, context)
            findings.links = np.concatenate([findings.links, _both_ways(pairs, size)])
            probes = repeats * len(chosen)
            findings.rate += _AGILITY * ((len(pairs) + 1) / (probes + 2) - findings.rate)
            findings.credit -= probes / size * _price(findings.rate)
            if len(findings.links) > _MOST_LINKS * size:
                findings.links, findings.credit = findings.links[:0], -np.inf
        return solutions


def _price(rate: float) -> float:
    """Of a pass over all variables, in solutions: one if every other probe hits."""
    return float(max(1, (0.5 / rate) ** 2.5))


def _scout(findings: _Findings, context: Context) -> Steps[None]:
    """Put probing off if it finds little, or if a variable's partners seldom recur."""
    size = context.space.width
    scouts = context.rng.permutation(size)[:_SCOUTS]
    pairs = yield from _probe(scouts, _SCOUTINGS, findings.links, context)
    hits = np.bincount(pairs[:, 0])
    recurrences = np.unique(pairs @ [size, 1], return_counts=True)[1]
    findings.rate = (len(recurrences) + 1) / (len(scouts) * _SCOUTINGS + 2)
    findings.credit -= _price(findings.rate)
    # Two hits of a variable with d links agree once in d times.
    if hits @ (hits - 1) > _MOST_LINKS * max(2, int(recurrences @ (recurrences - 1))):
        findings.credit -= _DENSE_DELAY
    findings.links = _both_ways(pairs, size)


def _known(context: Context) -> _Findings:
    shown, size = context.problem.distances, context.space.width
    nothing = _Findings(np.empty((0, 2), np.int64), np.empty(0, np.int64))
    # Repair would move the variables that a probe holds still, and noise would invent links.
    if isinstance(shown, Graph | Structure) or context.problem.repair or context.problem.noisy:
        nothing.credit = -np.inf
    if isinstance(shown, Structure) and np.diff(shown.starts).max() <= _MOST_LINKS:
        shown = shown.graph
    if isinstance(shown, Graph) and len(shown.neighbours) <= _MOST_LINKS * size:
        nothing.links = _both_ways(shown.edges(), size)
    return nothing


def _both_ways(pairs: Array, size: int) -> Array:
    keys = np.concatenate([pairs @ [size, 1], pairs @ [1, size]])
    return np.column_stack(np.divmod(np.unique(keys), size))


def _probe(variables: Array, repeats: int, links: Array, context: Context) -> Steps[Array]:
    """For each variable and repeat, perhaps a further variable that interacts with it.

    Setting `t` differs from a random solution in the first `t` variables of a random order,
    without those that are already linked to the one probed.
    """
    size, count = context.space.width, len(variables)
    starts = context.space.random(repeats, context.rng)
    shifts = next(other_values(starts, context)) - starts
    orders = np.array([context.rng.permutation(size) for _ in range(repeats)])
    # By whether the probed variable is changed, which is then in every setting; repeat; variable.
    ranks, rows = np.empty((2, repeats, count, size), np.int32), np.full(size, -1)
    ranks[:], rows[variables] = orders.argsort()[:, None], np.arange(count)
    mine = links[rows[links[:, 0]] >= 0]
    ranks[..., rows[mine[:, 0]], mine[:, 1]] = size
    ranks[..., rows[variables], variables] = [[[size]], [[-1]]]

    def settings(ranks: Array, reach: Array | int, shifts: Array, starts: Array) -> Genomes:
        return np.reshape((ranks < reach) * shifts + starts, (-1, size))

    def costs_of(trials: Genomes) -> Steps[Costs]:
        """NaN where a comparison would say nothing."""
        costs = (yield from context.evaluate(trials)).costs
        return np.where(context.is_feasible(costs), costs, np.nan)

    path = shifts[:, None], starts[:, None]
    ends = [starts, settings(ranks[1], 0, *path), settings(ranks, size, *path)]
    costs = yield from costs_of(np.concatenate(ends))
    changed, far, far_changed = costs[repeats:].reshape(3, repeats, count)
    first = np.sign(changed - costs[:repeats, None])
    turns, probed = hits = np.nonzero(np.abs(first - np.sign(far_changed - far)) > 0)
    ranks, first, count = ranks[:, turns, probed], first[hits], len(turns)
    # `agrees` is the last setting known to have the first one's effect.
    agrees, unsure = np.zeros(count, np.int32), np.zeros(count)
    path = shifts[turns], starts[turns]
    for power in range((size - 1).bit_length() if count else 0)[::-1]:
        middle = np.minimum(agrees + 2**power, size)
        costs = yield from costs_of(settings(ranks, middle[:, None], *path))
        effect = np.sign(costs[count:] - costs[:count])
        agrees, unsure = np.where(effect == first, middle, agrees), unsure + effect
    partners = orders[turns, agrees % size]
    # Only noise can end on a variable that was held still.
    sure = ~np.isnan(unsure) & (ranks[0, np.arange(count), partners] == agrees)
    return np.column_stack([variables[probed[sure]], partners[sure]])

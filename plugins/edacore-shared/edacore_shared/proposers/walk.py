"""A local search with many moves under way at once, whose successes are merged."""

import math
from dataclasses import dataclass, field

import numpy as np

from edacore import Context, Genomes, Proposer, Space, State
from edacore_shared.proposers.tracker import Draw, Tracker, at_random
from edacore_shared.proposers.variation import Bandit, transplanted

# A move's arms: all lengths, and these shares of a range or of an ordering.
_REACHES = {"step": (0.0, 1e-4), "swap": (0.0,), "insert": (0.0, 0.1), "reverse": (0.0, 0.1)}
_MERGE = -1
# The parts of all worsening moves that are accepted as a cooling begins and ends.
_FIRST_ACCEPTANCE, _LAST_ACCEPTANCE = 0.03, 0.001
# The temperature is set from this many worsening moves, each time a quarter of them is new.
_LOSSES = 256
# The walk is stuck once this many results for each variable, and for each worker, brought nothing.
_PATIENCE_PER_VARIABLE, _PATIENCE_PER_WORKER = 4, 3
_MOST_TRIED = 2**13


@dataclass
class Cooling(State):
    """No worsening is accepted until the walk is stuck. Then it anneals for as long again as the
    run has lasted, or to the end of the budget."""

    temperature: float = 0.0
    start: int = 0
    end: float = 0.0
    losses: list[float] = field(default_factory=list)

    def begin(self, context: Context) -> None:
        spent, planned, _ = context.budget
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
            scale = np.median(losses)
            trials = np.geomspace(1e-3, 1, 24)
            with np.errstate(all="ignore"):
                rates = np.exp(-losses / scale / trials[:, None]).mean(axis=1)
            self.temperature = float(scale * np.interp(rate, rates, trials))


@dataclass
class Walk(State):
    """
    Attributes:
        here: the solution that moves start from, as one row or none; `cost` is its cost.
        best: the least cost that the run has seen; `worst` is the greatest.
        idle: the results since the walk last went down.
        gains: pairs of rows, before and after a change that helped and that `here` may lack.
        tried: fingerprints of the changes of this sweep.
        usual_gain: the fading mean of the logarithms of gains.
    """

    here: Genomes
    bandit: Bandit
    cost: float = math.inf
    best: float = math.inf
    worst: float = -math.inf
    idle: int = 0
    gains: list[tuple[Genomes, Genomes]] = field(default_factory=list)
    tried: dict[str, None] = field(default_factory=dict)
    usual_gain: float | None = None
    cooling: Cooling = field(default_factory=Cooling)
    tracker: Tracker = field(default_factory=Tracker)

    def reward(self, gain: float) -> float:
        """From 0 for no gain to 1 for one that is far above the usual."""
        if not 0 < gain < math.inf:
            return 0.0
        size = math.log(gain)
        usual = size if self.usual_gain is None else self.usual_gain
        self.usual_gain = (
            max(usual + (size - usual) / 8, size - 3) if size > usual - 9 else usual - 1
        )
        return (1 + math.tanh((size - usual) / 2)) / 2


class ParallelWalk(Proposer):
    """Hands out neighbours of one solution, by the kinds of move that have worked, and anneals when
    stuck. A move that helped an earlier solution is made again on the present one."""

    def propose(self, count: int, context: Context) -> Genomes:
        space, arms = context.space, context.derived("walk arms", lambda: _arms(context.space))
        if "walk" not in context.saved:
            context.saved["walk"] = Walk(space.empty(), Bandit.of(len(arms)))
        walk: Walk = context.saved["walk"]
        _learn(walk, arms, context)
        # While nothing has differed from the first value, independent draws find more.
        if not (arms and walk.best < walk.worst):
            return walk.tracker.collect(at_random(context), count, context)
        merged = _merged(walk, count, context)
        moved = walk.tracker.collect(_moves(walk, arms, context), count - len(merged), context)
        return np.concatenate([merged, moved])


def _arms(space: Space) -> list[tuple[int, str, float]]:
    """Each kind of move with its index, at each reach that is worth telling apart."""
    return [
        (index, kind, reach)
        for index, kind in enumerate(space.move_kinds)
        for reach in _REACHES.get(kind.rpartition(".")[2], (0.0,))
    ]


def _learn(walk: Walk, arms: list[tuple[int, str, float]], context: Context) -> None:
    results, notes = walk.tracker.news(context)
    cooling, feasible = walk.cooling, context.is_feasible(results.costs).tolist()
    slack = (cooling.temperature * context.rng.standard_exponential(len(notes))).tolist()
    for row, (cost, note) in enumerate(zip(results.costs.tolist(), notes, strict=True)):
        genome = results.genomes[row : row + 1]
        if note is not None:
            parent, parent_cost, arm = note
            if arm != _MERGE:
                walk.bandit.credit(arm, walk.reward(parent_cost - cost))
                if feasible[row] and cost > parent_cost and not arms[arm][1].endswith("step"):
                    cooling.losses.append(min(cost - parent_cost, 1e300))
            _step(walk, (genome, cost), (parent, parent_cost), slack[row])
        elif cost < walk.best:
            walk.here, walk.cost, walk.idle = genome, cost, 0
        walk.best, walk.worst = min(walk.best, cost), max(walk.worst, cost)
    spent = context.budget.spent
    patience = _PATIENCE_PER_VARIABLE * context.space.width + _PATIENCE_PER_WORKER * context.workers
    if spent >= cooling.end and walk.idle > patience:
        cooling.begin(context)
    cooling.follow(spent)


def _step(
    walk: Walk, child: tuple[Genomes, float], parent: tuple[Genomes, float], slack: float
) -> None:
    """Take the child if it is at most `slack` worse, and keep the other's gain on their parent."""
    walk.idle = 0 if child[1] < walk.cost else walk.idle + 1
    if child[1] <= walk.cost + slack and child[1] < math.inf:
        child, (walk.here, walk.cost) = (walk.here, walk.cost), child
    if child[1] < parent[1]:
        walk.gains.append((parent[0], child[0]))


def _merged(walk: Walk, most: int, context: Context) -> Genomes:
    """The present solution with all gains that wait, and with only the first one, two, ..."""
    if not walk.gains:
        return walk.here[:0]
    rows = [walk.here]
    for before, after in walk.gains[-context.workers :]:
        rows.append(transplanted(context.space, before, after, rows[-1]))
    walk.gains = []
    notes = [(walk.here, walk.cost, _MERGE)] * len(rows)
    return walk.tracker.admit(np.concatenate(rows[:0:-1]), notes, most, context)


def _moves(walk: Walk, arms: list[tuple[int, str, float]], context: Context) -> Draw:
    space, rng, here = context.space, context.rng, walk.here
    weights = space.move_weights(here)[0, [index for index, _, _ in arms]]

    def draw(count: int, attempt: int) -> tuple[Genomes, list[tuple[Genomes, float, int]]]:
        parts, notes = [], []
        for arm, rows in walk.bandit.parts(count, weights, rng):
            parts.append(space.neighbours(here.repeat(rows, axis=0), rng, *arms[arm][1:]))
            notes += [(here, walk.cost, arm)] * rows
        genomes = np.concatenate(parts)
        for _ in range(attempt - 1):  # the nearest are used up
            genomes = space.neighbours(genomes, rng)
        return genomes, notes

    return draw

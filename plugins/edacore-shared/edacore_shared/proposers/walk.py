"""A local search with many moves under way at once, whose successes are merged."""

import math
from dataclasses import dataclass, field

import numpy as np

from edacore import Array, Context, Costs, Genomes, Population, Proposer, Space, State, pareto
from edacore_shared.proposers.cooling import Cooling
from edacore_shared.proposers.tracker import Draw, Tracker, at_random
from edacore_shared.proposers.variation import Bandit, transplanted

# A move's arms: all lengths, and these shares of a range or of an ordering.
_REACHES = {"step": (0.0, 1e-4), "insert": (0.0, 0.1), "reverse": (0.0, 0.1)}
_MERGE = -1
# The walk is stuck once this many results for each variable, and for each worker, brought nothing.
_PATIENCE_PER_VARIABLE, _PATIENCE_PER_WORKER = 4, 3
# Several objectives are scaled by their ranges over the front and so many of the latest results.
_ROWS_TO_SCALE = 8
_LARGEST_LOSS, _ROUNDING = 1e300, 1e-9

# The index of a kind of move, its name, and a reach.
_Arm = tuple[int, str, float]


@dataclass
class Origin(State):
    """Of a solution that is out: its parent as one row, that one's cost, and what made it.

    `expected` is its cost if the gains that were merged into it add up.
    """

    parent: Genomes
    cost: float
    arm: int
    stage: int
    expected: float = math.inf


@dataclass
class Walk(State):
    """
    Attributes:
        here: the solution that moves start from, as one row or none; `cost` is its cost.
        ahead: an earlier `here` with every gain since, not waiting to see if they go together.
        expected: the cost of `ahead` if they add up.
        best: the least cost that the run has seen; `worst` is the greatest.
        idle: the results since the walk last went down.
        gains: pairs of rows, before and after a change that helped and that `here` may lack.
        weights: with several objectives, those of the sum that is the cost in this `stage`.
        usual_gain: the fading mean of the logarithms of gains.
    """

    here: Genomes
    ahead: Genomes
    bandit: Bandit
    cost: float = math.inf
    expected: float = math.inf
    best: float = math.inf
    worst: float = -math.inf
    idle: int = 0
    gains: list[tuple[Genomes, Genomes]] = field(default_factory=list)
    weights: Array | None = None
    stage: int = 0
    usual_gain: float | None = None
    cooling: Cooling = field(default_factory=Cooling)
    tracker: Tracker = field(default_factory=Tracker)

    def jump(self, genome: Genomes, cost: float) -> None:
        """Go on from a solution that no move has led to."""
        self.here = self.ahead = genome
        self.cost, self.expected, self.idle, self.gains = cost, cost, 0, []

    def step(self, child: Genomes, cost: float, origin: Origin, slack: float, space: Space) -> None:
        """Take the child if it is at most `slack` worse. The other's gain is kept, to be merged."""
        if origin.arm != _MERGE and cost < origin.cost:
            self.ahead = transplanted(space, origin.parent, child, self.ahead)
            self.expected -= origin.cost - cost
        clashed = cost > max(self.cost, origin.expected + _ROUNDING * abs(origin.expected))
        self.idle = 0 if cost < self.cost else self.idle + 1
        if cost <= self.cost + slack and cost < math.inf:
            (child, cost), (self.here, self.cost) = (self.here, self.cost), (child, cost)
        if cost < origin.cost:
            self.gains.append((origin.parent, child))
        if clashed or not self.expected < self.cost:
            self.ahead, self.expected = self.here, self.cost

    def reward(self, gain: float) -> float:
        """From 0 for no gain to 1 for one that is far above the usual."""
        if not 0 < gain < math.inf:
            return 0.0
        size = math.log(gain)
        usual = size if self.usual_gain is None else self.usual_gain
        self.usual_gain = usual + (size - usual) / 8
        return (1 + math.tanh((size - usual) / 2)) / 2


class ParallelWalk(Proposer):
    """Hands out neighbours of one solution, by the kinds of move that have worked, and anneals when
    stuck. A move that helped an earlier solution is made again on the present one.

    With several objectives it descends on a weighted sum, and draws new weights when stuck.
    """

    objectives = "any"

    def propose(self, count: int, context: Context) -> Genomes:
        space, arms = context.space, context.derived("walk arms", lambda: _arms(context.space))
        if "walk" not in context.saved:
            context.saved["walk"] = Walk(space.empty(), space.empty(), Bandit.of(len(arms)))
        walk: Walk = context.saved["walk"]
        _learn(walk, arms, context)
        _unstick(walk, context)
        # While nothing has differed from the first value, independent draws find more.
        if not (arms and walk.best < walk.worst):
            return walk.tracker.collect(at_random(context), count, context)
        merged = _merged(walk, count, context)
        moved = walk.tracker.collect(_moves(walk, arms, context), count - len(merged), context)
        return np.concatenate([merged, moved])


def _arms(space: Space) -> list[_Arm]:
    """Each kind of move with its index, at each reach that is worth telling apart."""
    return [
        (index, kind, reach)
        for index, kind in enumerate(space.move_kinds)
        for reach in _REACHES.get(kind.rpartition(".")[2], (0.0,))
    ]


def _learn(walk: Walk, arms: list[_Arm], context: Context) -> None:
    results, origins = walk.tracker.news(context)
    if results.vectors is not None and walk.weights is None:
        return
    costs, feasible = _costs(walk, results).tolist(), results.feasible.tolist()
    slack = (walk.cooling.temperature * context.rng.standard_exponential(len(costs))).tolist()
    for row, (cost, origin) in enumerate(zip(costs, origins, strict=True)):
        genome = results.genomes[row : row + 1].copy()
        if origin is not None and origin.stage == walk.stage:
            if (arm := origin.arm) != _MERGE:
                walk.bandit.credit(arm, walk.reward(origin.cost - cost))
                # A step's loss can be as small as its length, so it says nothing of barriers.
                if feasible[row] and cost > origin.cost and not arms[arm][1].endswith("step"):
                    walk.cooling.losses.append(min(cost - origin.cost, _LARGEST_LOSS))
            walk.step(genome, cost, origin, slack[row], context.space)
        elif cost < walk.best:
            walk.jump(genome, cost)
        walk.best, walk.worst = min(walk.best, cost), max(walk.worst, cost)


def _unstick(walk: Walk, context: Context) -> None:
    patience = _PATIENCE_PER_VARIABLE * context.space.width + _PATIENCE_PER_WORKER * context.workers
    if context.problem.objectives > 1:
        if walk.weights is None or walk.idle > patience:
            _aim(walk, context)
    elif context.budget.spent >= walk.cooling.end and walk.idle > patience:
        walk.cooling.begin(context)
    walk.cooling.follow(context.budget.spent)


def _costs(walk: Walk, population: Population) -> Costs:
    if population.vectors is None:
        return population.costs
    with np.errstate(all="ignore"):
        return np.asarray((population.vectors * walk.weights).sum(axis=1))


def _aim(walk: Walk, context: Context) -> None:
    """Choose weights, first equal and then at random, and start from the front's best for them."""
    history, count = context.history, context.problem.objectives
    if history.total < _ROWS_TO_SCALE or not len(front := history.best):
        return
    known = front.join(history.latest(_ROWS_TO_SCALE))
    assert known.vectors is not None
    vectors = pareto.finite(known.vectors[known.feasible])
    ranges = np.ptp(vectors, axis=0) if len(vectors) else np.ones(count)
    shares = context.rng.dirichlet(np.ones(count)) if walk.stage else np.full(count, 1 / count)
    ranges = np.where(ranges > 0, ranges, ranges.max() or 1.0)
    walk.weights = np.maximum(shares * (ranges.min() / ranges), np.finfo(float).tiny)
    costs = _costs(walk, front)
    walk.jump(front.genomes[[costs.argmin()]], float(costs.min()))
    walk.best, walk.stage = walk.cost, walk.stage + 1


def _merged(walk: Walk, most: int, context: Context) -> Genomes:
    """After a gain: the solution `ahead`, and the present one with the latest gains."""
    if not walk.gains:
        return walk.here[:0]
    merged = walk.here
    for before, after in walk.gains[-context.workers :]:
        merged = transplanted(context.space, before, after, merged)
    walk.gains = []
    origins = [
        Origin(walk.here, walk.cost, _MERGE, walk.stage, x) for x in (walk.expected, math.inf)
    ]
    return walk.tracker.admit(np.concatenate([walk.ahead, merged]), origins, most, context)


def _moves(walk: Walk, arms: list[_Arm], context: Context) -> Draw:
    space, rng, here = context.space, context.rng, walk.here
    weights = space.move_weights(here)[0, [index for index, _, _ in arms]]

    def draw(count: int, attempt: int) -> tuple[Genomes, list[Origin]]:
        parts, origins = [], []
        for arm, rows in walk.bandit.parts(count, weights, rng):
            parts.append(space.neighbours(here.repeat(rows, axis=0), rng, *arms[arm][1:]))
            origins += [Origin(here, walk.cost, arm, walk.stage)] * rows
        genomes = np.concatenate(parts)
        for _ in range(attempt - 1):  # the nearest are used up
            genomes = space.neighbours(genomes, rng)
        return genomes, origins

    return draw

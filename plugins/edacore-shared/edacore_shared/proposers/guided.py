"""Surrogate-guided sampling: a distribution proposes many solutions, and a model picks few."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from edacore import Array, Context, Genomes, Problem, Proposer, State
from edacore.kernels import single_blas_thread
from edacore_shared.proposers.candidates import around_centre, offspring
from edacore_shared.proposers.trust_region import FIRST_STEP, WIDEST_STEP, TrustRegion
from edacore_shared.surrogates.acquisition import Acquisition, Hypervolume, distances, front_of
from edacore_shared.surrogates.covariance import Tuning, squares
from edacore_shared.surrogates.evidence import Evidence, keys_of
from edacore_shared.surrogates.features import Features, features_of, require_features
from edacore_shared.surrogates.local import Frame, LocalSurrogate, neighbourhood_size

# In turn, the standard deviations by which a pick's bound lies below its mean.
_OPTIMISMS = (0.6, 0.6, 2.0)
_CANDIDATES, _CANDIDATES_PER_PICK = 100, 4
# So many of the best candidates breed further ones, unless Newton steps do that work.
_PARENTS = 8
# As parts of the radius: a pick's least distance from a known solution, and from a pending one.
# Objectives of discrete variables are often flat or erratic up close, so they get the wide one.
_CLOSE, _WIDE = 0.05, 0.2
# A region has converged after this many times its patience without an improvement.
_CONVERGED = 5
# After a restart, a region heeds the results within this many radii.
_OWN_RADII = 3
# The nearest solutions in flight lower the uncertainty. The others are only kept clear of.
_MOST_PENDING = 16
# A fit picks one solution ahead for so many workers, evaluations so far, and features.
_SHARE_OF_WORKERS, _HASTE, _MANY_FEATURES = 8, 200, 1000
_MOST_AHEAD = 64
# A model of the whole space rests on this many evaluations.
_GLOBAL_POINTS = 120
# Random solutions in the first design, where more than continuous numbers are searched.
_FIRST_RANDOM = 10
# The first design takes no more than about this part of the budget.
_DESIGN_SHARE = 0.3
# Of a longer history, this many of the latest and as many of the best are heeded.
_HEEDED = 500


@dataclass
class Guidance(State):
    """
    Attributes:
        queue: solutions that are chosen, and not yet handed out.
        seen: the number of evaluations that it has learned from.
        unmodelled: those among them that are newer than the region's last model.
        restarts: how many regions have converged.
        global_tunings: those of the models of the whole space.
    """

    region: TrustRegion
    queue: Genomes
    seen: int = 0
    unmodelled: int = 0
    fits: int = 0
    picks: int = 0
    restarts: int = 0
    global_tunings: dict[str, Tuning] = field(default_factory=dict)


class GuidedProposer(Proposer):
    """Draws candidates around the best solution, and picks by Gaussian processes of the objectives
    and constraints. It looks across the whole space while that brings nothing."""

    objectives = "any"

    def check(self, problem: Problem) -> None:
        require_features(problem.space)

    def propose(self, count: int, context: Context) -> Genomes:
        state = guidance_of(context)
        with single_blas_thread():
            if len(state.queue) < count:
                ahead = context.workers // _SHARE_OF_WORKERS + context.budget.spent // _HASTE
                ahead += len(features_of(context).groups) // _MANY_FEATURES
                wanted = count - len(state.queue) + min(ahead, _MOST_AHEAD)
                chosen = _Round(state, context).choose(wanted)
                state.queue = np.concatenate([state.queue, chosen])
        genomes, state.queue = state.queue[:count].copy(), state.queue[count:]
        return genomes


def guidance_of(context: Context) -> Guidance:
    """The state of the proposer that works in this context."""
    if "guidance" not in context.saved:
        features, rng = features_of(context), context.rng
        design = _design(features, np.full(len(features.ordered), 0.5), rng)
        state = Guidance(TrustRegion.new(features), context.space.empty())
        # Earlier evaluations stand in for as much of the design.
        last = int(min(len(design), 3 + _DESIGN_SHARE * context.budget.planned))
        state.queue = _Round(state, context).novel(design[context.history.total : last])
        context.saved["guidance"] = state
    guidance: Guidance = context.saved["guidance"]
    return guidance


class _Round:
    """One choice of solutions, from what the run knows now."""

    def __init__(self, state: Guidance, context: Context) -> None:
        self.state, self.context, self.rng = state, context, context.rng
        self.features = features_of(context)
        self.evidence = Evidence.of(context.history.latest(), context)
        pending = np.concatenate([context.history.in_flight, state.queue])
        self.pending = context.space.canonical(pending)

    def choose(self, count: int) -> Genomes:
        """At least `count` genomes, which are new unless hardly any such are left."""
        state, chosen = self.state, self.context.space.empty()
        self._observe()
        if self._converged():
            state.region, state.restarts = TrustRegion.new(self.features), state.restarts + 1
            centre = self.rng.uniform(0.1, 0.9, len(self.features.ordered))
            chosen = self.novel(_design(self.features, centre, self.rng))
        elif len(state.region.centre) and self.evidence.size > 2 and not self.evidence.flat:
            chosen = self._pick(self._fit(), count)
        if (missing := count - len(chosen)) > 0:
            space = self.context.space
            draw = partial(space.random, rng=self.rng)
            drawn = space.canonical(self.context.draw_valid(draw, _CANDIDATES + 2 * missing))
            self.pending = np.concatenate([self.pending, chosen])
            chosen = np.concatenate([chosen, self.novel(drawn), drawn])[:count]
        return chosen

    def novel(self, genomes: Genomes) -> Genomes:
        """The rows, as they will be evaluated, that are valid, distinct, unknown and not out."""
        problem = self.context.problem
        if problem.repair is not None and len(genomes):
            problem.repair(genomes, self.rng)
            genomes = problem.space.canonical(genomes)
        if problem.valid is not None and len(genomes):
            genomes = genomes[problem.valid(genomes)]
        if self.features.continuous:  # the spacing keeps these apart
            return genomes
        rows = {key: row for row, key in enumerate(keys_of(genomes))}
        known = [] if problem.noisy else keys_of(self.evidence.genomes)
        for key in keys_of(self.pending) + known:
            rows.pop(key, None)
        return genomes[list(rows.values())]

    def _observe(self) -> None:
        """Show the region the new results, and thin out a long history."""
        state, evidence, total = self.state, self.evidence, self.context.history.total
        results = evidence.take(slice(max(0, evidence.size - (total - state.seen)), None))
        state.seen, region = total, state.region
        state.unmodelled += results.size
        if results.size and state.restarts and len(region.centre) and self.context.workers > 1:
            # A late result from an earlier region must not draw this one back there.
            near = squares(region.frame(self.features).points(results.genomes)) < _OWN_RADII**2
            results = results.take(near | (len(region.shape) == 0))
        if results.size:
            region.observe(results, self.features, max(self.context.workers, results.size))
        if evidence.size > 2 * _HEEDED:
            latest = np.arange(evidence.size - _HEEDED, evidence.size)
            self.evidence = evidence.take(np.union1d(evidence.order()[:_HEEDED], latest))

    def _converged(self) -> bool:
        region, problem = self.state.region, self.context.problem
        if problem.noisy or problem.objectives > 1:
            return False
        return region.collapsed or region.stalled > _CONVERGED * self._patience()

    def _patience(self) -> float:
        """How many results may bring nothing before the region counts as stalled."""
        return (6 + 1.5 * self.context.space.width) * math.sqrt(self.context.workers)

    def _fit(self) -> LocalSurrogate:
        state, features, problem = self.state, self.features, self.context.problem
        region, evidence, width = state.region, self.evidence, len(features.ordered)
        state.fits += 1
        size = neighbourhood_size(features, problem)
        stalled = region.stalled > (self._patience() if features.continuous else 1)
        if problem.objectives > 1:
            centre = evidence.genomes[[self.rng.choice(front_of(evidence))]]
            step = WIDEST_STEP * self.rng.uniform(0.1, 1)
        elif width and state.fits % 2 and stalled:
            centre, step, size = region.centre, WIDEST_STEP, _GLOBAL_POINTS
            evidence = _scattered(evidence, size, self.rng)
        else:
            frame = region.frame(features)
            surrogate = LocalSurrogate.fit(evidence, frame, size, problem, region.tunings)
            region.follow(surrogate, state.unmodelled)
            state.unmodelled = 0
            if problem.noisy:
                region.distrust_luck(surrogate)
            return surrogate
        frame = Frame(features, centre, np.diag(step * math.sqrt(width) + features.steps))
        return LocalSurrogate.fit(evidence, frame, size, problem, state.global_tunings)

    def _pick(self, surrogate: LocalSurrogate, count: int) -> Genomes:
        state, frame = self.state, surrogate.frame
        front = Hypervolume.of(self.evidence, self.rng)
        genomes = self._candidates(surrogate, front, _CANDIDATES + _CANDIDATES_PER_PICK * count)
        points, pending = frame.points(genomes), frame.points(self.pending)
        nearest = pending[np.argsort(squares(pending))[:_MOST_PENDING]]
        points = np.vstack([points, nearest])
        acquisition = Acquisition(surrogate, points, front)
        radius = surrogate.radius if len(frame.origin) else 0.0
        allowed = distances(points, pending).min(axis=1, initial=np.inf) > _WIDE * radius
        # Restoring an equality takes steps that are far shorter than the radius.
        if not (self.context.problem.noisy or self.evidence.equalities):
            spacing = radius * (_CLOSE if self.features.continuous else _WIDE)
            apart = distances(points, surrogate.points).min(axis=1) > spacing
            if front is None:
                apart |= acquisition.surely_below(state.region.clearly_better)
            allowed &= apart
        for row in range(len(genomes), len(points)):
            acquisition.expect(row)
            allowed[row] = False
        optimisms = [_OPTIMISMS[(state.picks + i) % len(_OPTIMISMS)] for i in range(count)]
        state.picks += count
        return genomes[acquisition.pick(allowed, optimisms, _WIDE * radius)]

    def _candidates(
        self, surrogate: LocalSurrogate, front: Hypervolume | None, count: int
    ) -> Genomes:
        genomes = around_centre(surrogate, count, self.rng)
        if self.features.continuous and front is None:
            return self.novel(genomes)
        if front is not None:
            leaders = surrogate.near.genomes[front_of(surrogate.near)]
            genomes = np.concatenate([genomes, offspring(surrogate, leaders, count, self.rng)])
        optimism = _OPTIMISMS[self.state.picks % len(_OPTIMISMS)]
        order = Acquisition(surrogate, surrogate.frame.points(genomes), front).order(optimism)
        bred = offspring(surrogate, genomes[order[:_PARENTS]], count, self.rng)
        return self.novel(np.concatenate([genomes[order[: count // 2]], bred]))


def _design(features: Features, centre: Array, rng: np.random.Generator) -> Genomes:
    """The centre, a step along each number and one back. All else is random."""
    width, space = len(centre), features.space
    steps = np.diag(np.maximum(FIRST_STEP, features.steps) * rng.choice([-1, 1], width))
    numbers = centre + np.vstack([np.zeros(width), steps, -steps[:1]])
    genomes = features.with_numbers(space.random(len(numbers), rng), numbers)
    drawn = space.random(0 if features.continuous else _FIRST_RANDOM, rng)
    return space.canonical(np.concatenate([genomes, drawn]))


def _scattered(evidence: Evidence, count: int, rng: np.random.Generator) -> Evidence:
    """The best row, and a sample that favours the worse ones, which do not crowd around it."""
    if evidence.size <= count:
        return evidence
    order, chances = evidence.order(), np.arange(1, evidence.size)
    others = rng.choice(order[1:], count - 1, replace=False, p=chances / chances.sum())
    return evidence.take(np.append(order[0], others))

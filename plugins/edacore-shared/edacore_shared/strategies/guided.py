"""Surrogate-guided search as a strategy: alone, or as the opening of a cheaper one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from edacore import Algorithm, Array, Context, Problem, State, Steps, Strategy, Subset
from edacore_shared.local_search.new_chain import STRINGS, sweep_length
from edacore_shared.proposers.guided import GuidedProposer, guidance_of
from edacore_shared.proposers.opening import opening_length
from edacore_shared.surrogates.additive import proves_additive
from edacore_shared.surrogates.evidence import Evidence
from edacore_shared.surrogates.features import features_of

# Once a region has converged, this many evaluations a variable are enough for a population.
_ENOUGH_PER_VARIABLE = 100
# On bits and orderings, annealing has caught up after this many evaluations.
_LONGEST_WITHOUT_NUMBERS = 300
# With fewer sweeps, annealing does better only if the objective is additive.
_SWEEPS_TO_ANNEAL = 8
# Without a budget evaluations may be cheap, so steps times features stay below this.
_MOST_UNPLANNED_WORK = 40_000
# A test of smoothness takes steps of this part of the ranges, and allows this relative error.
_TEST_STEP, _TEST_ERROR = 1e-6, 0.01


class GuidedSearch(Strategy):
    """Evaluates what the surrogate picks, one solution at a time."""

    objectives = "any"

    def check(self, problem: Problem) -> None:
        GuidedProposer().check(problem)

    def start(self, context: Context) -> None:
        return None

    def step(self, state: None, context: Context) -> Steps[None]:
        context.take_arrivals()  # the history has them
        if context.history.total >= context.space.volume and not context.problem.noisy:
            context.stop("exhausted")
        yield from _guided_step(context)


@dataclass
class Progress(State):
    """
    Attributes:
        steps: the opening's so far.
        planned: the largest budget that has been planned.
        yields: whether the problem has turned out to suit the strategy that follows.
        following: that strategy's state, once the opening is `over`.
    """

    steps: int = 0
    planned: float = 0.0
    yields: bool = False
    over: bool = False
    following: Any = None


class Opening(Strategy):
    """Surrogate-guided search while evaluations are few, and then another strategy, which starts
    from what was found."""

    objectives = "any"

    then: Strategy = Field(description="The strategy for when evaluations are many.")

    def check(self, problem: Problem) -> None:
        GuidedProposer().check(problem)
        self.then.check(problem)

    def first_population(self, problem: Problem, algorithm: Algorithm) -> int:
        return self.then.first_population(problem, algorithm)

    def memory(self, problem: Problem, population: int) -> float:
        return self.then.memory(problem, population)

    def start(self, context: Context) -> Progress:
        return Progress()

    def step(self, state: Progress, context: Context) -> Steps[None]:
        if not state.over:
            if _goes_on(state, context):
                return _open(state, context)
            if state.steps:
                # On strings, solutions that have not been climbed would mislead linkage learning.
                best = context.history.best
                alone = context.space.family in STRINGS and context.problem.objectives == 1
                context.offer(best.best(1) if alone else best)
            state.following, state.over = self.then.start(context), True
        return self.then.step(state.following, context)


def _goes_on(state: Progress, context: Context) -> bool:
    budget, space = context.budget, context.space
    if budget.planned < math.inf:
        state.planned = max(state.planned, budget.planned)
        # A plan that follows from a time limit halves if thinking takes longer than evaluating.
        state.yields |= budget.planned < state.planned / 2
    # Steps count too, as a repair may turn them all into solutions that are known.
    spent = max(budget.spent, state.steps)
    if state.yields or spent >= min(opening_length(budget), space.volume / 2):
        return False
    features = features_of(context)
    if not len(features.ordered) and spent >= _LONGEST_WITHOUT_NUMBERS:
        return False
    if budget.planned == math.inf and spent * len(features.groups) > _MOST_UNPLANNED_WORK:
        return False
    ample = budget.planned - spent > _ENOUGH_PER_VARIABLE * space.width
    return not (ample and state.steps and guidance_of(context.child(name="proposer")).restarts)


def _open(state: Progress, context: Context) -> Steps[None]:
    yield from _guided_step(context)
    state.steps += 1
    if state.steps == 1 and context.problem.objectives == 1 and not context.problem.noisy:
        state.yields = yield from _has_better(context)


def _guided_step(context: Context) -> Steps[None]:
    context.phase("propose")
    context.count("guided_steps", 1)
    # In the engine's own context for proposals, so that both draw on one model.
    yield GuidedProposer().propose(1, context.child(name="proposer"))
    context.count_candidates(1)


def _has_better(context: Context) -> Steps[bool]:
    """Whether the search that follows needs fewer evaluations.

    It does on a subset if the budget covers trying each item twice. Under constraints it does if
    they prove smooth in continuous numbers, or if the budget covers measuring what every single
    change of a symbol does.
    """
    if isinstance(context.space, Subset):
        return 2 * context.space.items <= context.budget.planned < math.inf
    features, known = features_of(context), Evidence.of(context.history.latest(), context)
    if not known.constraints.size or not known.worked.any():
        return False
    space = context.space
    if space.family in STRINGS and context.budget.planned < _SWEEPS_TO_ANNEAL * sweep_length(space):
        return (yield from proves_additive(context))
    if not features.continuous:
        return not len(features.ordered) and context.budget.planned >= len(features.groups)
    start = known.take(known.order()[:1])
    numbers = features.numbers(start.genomes)
    heading = np.where(numbers < 0.5, 1, -1) * context.rng.uniform(0.5, 1, numbers.shape)
    genomes = features.with_numbers(start.genomes, numbers + _TEST_STEP * heading * [[1], [2]])
    ends = Evidence.of((yield from context.measure(genomes)), context)
    outputs = [np.hstack([each.objectives, each.constraints]) for each in (start, ends)]
    return outputs[0].shape[1] == outputs[1].shape[1] and _is_smooth(*(outputs[1] - outputs[0]))


def _is_smooth(near: Array, far: Array) -> bool:
    """Whether twice the step changes each output twice as much or, at a summit, four times."""
    errors = np.minimum(np.abs(far - 2 * near), np.abs(far - 4 * near))
    return bool((errors < _TEST_ERROR * np.abs(far)).all())

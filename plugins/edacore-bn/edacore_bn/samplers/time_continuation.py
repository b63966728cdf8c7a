"""Time continuation (Sastry and Goldberg, 2004)."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Context, Demes, Distribution, Population, Problem, Sampler, State, Steps
from edacore_bn.alphabets import MOST_TRIED, SPACES, require_alphabet
from edacore_bn.local_search.model_led.base import replace_worst
from edacore_bn.local_search.model_led.building_blocks import mutate_blocks
from edacore_bn.models.families import Families
from edacore_bn.surrogates.fitness_model import fit_costs, for_fitting, plain_costs

_NOISE_DRAWS = 64
_MOST_SAMPLES = 10**6
_SHARE = 0.5
# That a pass under noise decides any comparison wrongly.
_RISK = 0.05
# The part of a population's variance in cost from which on noise is heavy.
_HEAVY = 1 / 3


@dataclass
class Account(State):
    """Evaluations that mutation may still spend, and the variance of the noise once it is known."""

    credit: float = 0.0
    variance: float | None = None


class TimeContinuation(Sampler):
    """Chooses at each model between building-block mutation and a further generation.

    Mutation is chosen when it is cheap beside the generations so far. Noise makes it dear, as each
    of its comparisons must then be an average, while a population averages by itself. Under heavy
    noise it is never chosen.
    """

    spaces = SPACES
    needs = (Demes,)

    choice: Literal["auto", "mutation"] = Field(
        "auto", description='"mutation" stakes each population on its first model.'
    )
    share: float = Field(
        _SHARE, gt=0, le=1e3, description="Mutation's most evaluations, over the generations'."
    )
    sampler: Sampler = Field("ancestral", validate_default=True, description="For generations.")

    @model_validator(mode="after")
    def _check_share(self) -> Self:
        if self.choice == "mutation" and self.share != _SHARE:
            raise ValueError('share has an effect only with choice = "auto"')
        return self

    def check(self, problem: Problem) -> None:
        require_alphabet(problem, MOST_TRIED)
        self.sampler.check(problem)

    def offspring(
        self, distribution: Distribution, count: int, population: Population, context: Context
    ) -> Steps[Population]:
        mutant = yield from self._mutant(distribution, population, context)
        if mutant is not None and self.choice == "mutation":
            copies = mutant.take(np.zeros(count, int))
            # Under noise a solution is reported only after fresh draws.
            return (yield from context.develop(copies.genomes)) if context.problem.noisy else copies
        context.count("generations_sampled", 1)
        context.phase("sample")
        offspring = yield from self.sampler.offspring(distribution, count, population, context)
        if mutant is not None:
            replace_worst(offspring, mutant)
        return offspring

    def _mutant(
        self, distribution: Distribution, population: Population, context: Context
    ) -> Steps[Population | None]:
        if (population.genomes == population.genomes[:1]).all():
            return None
        context.phase("local_search")
        account = context.saved.setdefault("time-continuation", Account())
        best, known = population.best(1), for_fitting(population, context)
        if account.variance is None:
            account.variance = yield from _noise(best, context)
        if self.choice == "auto" and _is_heavy(account.variance, known):
            return None
        account.credit += self.share * len(population)
        groups = Families.of(distribution, context).maximal()
        trials = sum(int(groups.alphabet[scope].prod()) for scope in groups.scopes)
        samples = _samples(account.variance, trials, groups, known)
        if self.choice == "auto" and trials * samples > account.credit:
            return None
        account.credit -= trials * samples
        context.count("mutation_passes", 1)
        return (yield from mutate_blocks(best, groups, samples, context))


def _noise(solution: Population, context: Context) -> Steps[float]:
    if not context.problem.noisy:
        return 0.0
    costs = (yield from context.evaluate(solution.genomes.repeat(_NOISE_DRAWS, axis=0))).costs
    costs = costs[context.is_feasible(costs)]
    return float(costs.var(ddof=1)) if len(costs) > 1 else 0.0


def _is_heavy(variance: float, population: Population) -> bool:
    """Selection and the run's report see a mutant by one draw, so heavy noise would hide it."""
    return variance > 0 and bool(variance > _HEAVY * plain_costs(population.costs).var())


def _samples(variance: float, trials: int, groups: Families, population: Population) -> int:
    """The draws of a trial with which a pass probably decides every comparison rightly."""
    if not variance:
        return 1
    leading = (np.sort(table)[:2] for table in fit_costs(groups, population).tables())
    gaps = [two[-1] - two[0] for two in leading if two[0] < two[-1] < np.inf]
    signal = float(np.median(gaps)) if gaps else math.inf
    certainty = NormalDist().inv_cdf(1 - _RISK / trials)
    return max(2, math.ceil(min(_MOST_SAMPLES, 2 * variance * (certainty / signal) ** 2)))

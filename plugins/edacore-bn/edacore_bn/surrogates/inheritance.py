"""Evaluation relaxation: estimates in place of most evaluations."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    ConfigError,
    Context,
    Costs,
    DemeState,
    Genomes,
    Population,
    Problem,
    Space,
    State,
    Steps,
    Surrogate,
)
from edacore_bn.alphabets import MOST_TRIED, SPACES, alphabet_of, require_alphabet
from edacore_bn.local_search.start import random_genomes
from edacore_bn.models.families import Families, dependencies
from edacore_bn.strategies.pyramid import Wave
from edacore_bn.surrogates.fitness_model import FitnessModel, fit_costs, for_fitting
from edacore_bn.surrogates.grouping import (
    EXPLAINED,
    confirm_groups,
    grouped,
    pairs_within,
    unexplained,
)

# Of a first population, and then of the part of it that has been evaluated.
_FIRST_INSTALMENT = 0.1
_NEXT_INSTALMENT = 0.2
_LEAST_EVALUATED = 0.02
_LEAST_HISTORY = 2000


@dataclass
class _Evidence(State):
    """True evaluations, the latest first, and each variable's confirmed group."""

    # Those of first populations are kept apart, as only they are independent of one another.
    drawn: Population
    bred: Population
    labels: Array
    room: int = 0
    # Whether the last wave had estimates, and when the run had last improved before it.
    trusted: bool = False
    improved_at: int = 0

    @classmethod
    def empty(cls, space: Space) -> "_Evidence":
        nothing = Population(space.empty(), np.empty(0))
        return cls(nothing, nothing, np.arange(space.width))

    @property
    def known(self) -> Population:
        return self._latest(self.bred, self.drawn)

    def evaluate(
        self, genomes: Genomes, costs: Costs, rows: Array, age: int, context: Context
    ) -> Steps[None]:
        """Fill in the true costs of these rows of a population of this age."""
        chosen = genomes[rows]
        costs[rows] = yield chosen
        genomes[rows], known = chosen, for_fitting(Population(chosen, costs[rows]), context)
        if age:
            self.bred = self._latest(known, self.bred)
        else:
            self.drawn = self._latest(known, self.drawn)

    def _latest(self, newer: Population, older: Population) -> Population:
        both = newer.join(older)
        return Population(both.genomes[: self.room], both.costs[: self.room])


@dataclass
class _Latest:
    deme: DemeState | None = None
    age: int = 0
    model: FitnessModel | None = None
    evaluated: float = 1.0


class Inheritance(Surrogate):
    """Estimates most costs from tables over the model's own families.

    Sastry, Goldberg and Pelikan (2001), and Pelikan and Sastry (2004).
    """

    spaces = SPACES

    evaluated: Annotated[float, Field(gt=0, le=1)] | Literal["auto"] = Field(
        "auto",
        description='The part of the offspring that is evaluated truly. "auto" is the part of '
        "the costs' variance that the tables miss, and at least 0.02.",
    )
    fit: Literal["averages", "least-squares", "confirmed"] = Field(
        "confirmed", description='"confirmed" fits only groups that true costs bear out.'
    )
    history: Annotated[int, Field(ge=1)] | Literal["auto"] = Field(
        "auto",
        description='How many of the latest true evaluations are fitted. "auto" is two '
        'populations, and at least 2,000 unless the fit is "averages".',
    )

    def check(self, problem: Problem) -> None:
        require_alphabet(problem, MOST_TRIED)

    def memory(self, problem: Problem, population: int) -> float:
        return 28 * self._room(population) * problem.space.width

    def estimate(self, genomes: Genomes, context: Context) -> Steps[Costs]:
        deme = current_deme(context)
        if not len(genomes):
            return np.empty(0)
        if context.problem.repair is not None:
            context.problem.repair(genomes, context.rng)
        evidence = context.saved.setdefault("inheritance", _Evidence.empty(context.space))
        evidence.room = max(evidence.room, self._room(deme.size))
        costs, waiting = np.empty(len(genomes)), context.rng.permutation(len(genomes))
        # One model serves a generation, however many batches that has.
        latest = context.derived("inherited", _Latest)
        if latest.deme is not deme or latest.age != deme.age:
            latest.deme, latest.age, latest.model = deme, deme.age, None
            if isinstance(deme, Wave):
                latest.model = yield from self._for_wave(deme, evidence, context)
            elif deme.age:
                latest.model = self._fitted(evidence, context)
            elif self.fit == "confirmed":
                latest.model, waiting = yield from _survey(
                    genomes, costs, waiting, evidence, context
                )
            latest.evaluated = self._evaluated(latest.model, evidence)
        if latest.model is not None:
            costs[waiting] = latest.model.estimate(genomes[waiting])
            # The most promising is always evaluated, or an optimum could go unreported.
            waiting = np.roll(waiting, -costs[waiting].argmin())
            count = math.ceil(latest.evaluated * len(waiting))
            context.count("estimates", len(waiting) - count)
            waiting = waiting[:count]
        age = deme.age + isinstance(deme, Wave)  # no wave is a random sample
        yield from evidence.evaluate(genomes, costs, waiting, age, context)
        return costs

    def _for_wave(
        self, wave: Wave, evidence: _Evidence, context: Context
    ) -> Steps[FitnessModel | None]:
        """Tables from a survey of random solutions, as a wave's own are too much alike."""
        if self.fit != "confirmed":
            raise ConfigError('algorithm.surrogate.fit: waves of local search need "confirmed"')
        if not wave.age:
            drawn = random_genomes(wave.size, context)
            yield from _survey(drawn, np.empty(wave.size), np.arange(wave.size), evidence, context)
        # Local search follows estimates too closely to meet their errors, so a wave in which they
        # led nowhere is followed by one without them.
        evidence.trusted = not evidence.trusted or context.improved_at > evidence.improved_at
        evidence.improved_at, alphabet = context.improved_at, alphabet_of(context.problem)
        model = fit_costs(grouped(evidence.labels, alphabet), evidence.drawn, "least-squares")
        explains = unexplained(model, evidence.drawn) <= EXPLAINED
        return model if evidence.trusted and explains else None

    def _room(self, population: int) -> int:
        if self.history != "auto":
            return self.history
        # Averages, unlike a joint fit, confuse the generations with the variables' effects.
        return max(2 * population, 0 if self.fit == "averages" else _LEAST_HISTORY)

    def _evaluated(self, model: FitnessModel | None, evidence: _Evidence) -> float:
        if self.evaluated != "auto":
            return self.evaluated
        missed = 1.0 if model is None else unexplained(model, evidence.known)
        return min(1.0, max(_LEAST_EVALUATED, missed))

    def _fitted(self, evidence: _Evidence, context: Context) -> FitnessModel:
        learned = context.distribution
        assert learned is not None
        if self.fit != "confirmed":
            return fit_costs(Families.of(learned, context), evidence.known, self.fit)
        alphabet = alphabet_of(context.problem)
        return confirm_groups(evidence.labels, dependencies(learned), alphabet, evidence.known)


def current_deme(context: Context) -> DemeState:
    """The population that is being stepped, or what a pyramid shows in its place."""
    if context.deme is None:
        raise ConfigError("algorithm.surrogate: it needs a strategy with generations or waves")
    return context.deme


def _survey(
    genomes: Genomes, costs: Costs, waiting: Array, evidence: _Evidence, context: Context
) -> Steps[tuple[FitnessModel | None, Array]]:
    """Evaluate a first population in instalments, until tables explain its costs.

    Returns those tables, if any did, and the rows that are left.
    """
    count, alphabet = math.ceil(_FIRST_INSTALMENT * len(genomes)), alphabet_of(context.problem)
    while count < len(waiting):
        yield from evidence.evaluate(genomes, costs, waiting[:count], 0, context)
        waiting = waiting[count:]
        # Groups that chance suggested among fewer solutions have to prove themselves again.
        proposals, evidence.labels = pairs_within(evidence.labels), np.arange(genomes.shape[1])
        model = confirm_groups(evidence.labels, proposals, alphabet, evidence.drawn)
        if unexplained(model, evidence.drawn) <= EXPLAINED:
            return model, waiting
        count = math.ceil(_NEXT_INSTALMENT * (len(genomes) - len(waiting)))
    return None, waiting

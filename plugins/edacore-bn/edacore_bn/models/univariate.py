"""Models in which all variables are independent."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from edacore import Context, Model, Population, Problem
from edacore_bn.alphabets import SPACES, alphabet_of
from edacore_bn.models.tables import Factorization, Smoothing, Tables, first_frequencies


class _Independent(Model[Factorization]):
    spaces = SPACES

    def memory(self, problem: Problem, population: int) -> float:
        return 40 * float(alphabet_of(problem).sum(dtype=float))


class Univariate(_Independent):
    """Each variable's frequencies among the selected. Mühlenbein and Paaß (1996)."""

    smoothing: Smoothing = 0.0

    def learn(
        self, selected: Population, previous: Factorization | None, context: Context
    ) -> Factorization:
        counts = Tables.counted(selected.genomes, alphabet_of(context.problem))
        return Factorization.independent(counts.smooth(self.smoothing))


class IncrementalUnivariate(_Independent):
    """Probabilities that move towards the selected solutions, and mutate. Baluja (1994)."""

    rate: float = Field(0.1, gt=0, le=1, description="The part of the way that they move.")
    mutation: float = Field(0.02, ge=0, le=1, description="Each variable's chance to mutate.")
    shift: float = Field(
        0.05, gt=0, le=1, description="The part of the way to a random value in a mutation."
    )

    def population(self, problem: Problem) -> int:
        return 100

    def prior(self, context: Context) -> Factorization:
        alphabet = alphabet_of(context.problem)
        return Factorization.independent(first_frequencies(alphabet, context.initial_draws))

    def learn(
        self, selected: Population, previous: Factorization | None, context: Context
    ) -> Factorization:
        before = previous if isinstance(previous, Factorization) else self.prior(context)
        alphabet, starts, rng = before.tables.alphabet, before.tables.starts, context.rng
        seen = np.bincount((selected.genomes + starts[:-1]).ravel(), minlength=starts[-1])
        weights = (1 - self.rate) * before.tables.weights + self.rate / len(selected) * seen
        shifts = self.shift * (rng.random(len(alphabet)) < self.mutation)
        weights *= (1 - shifts).repeat(alphabet)
        weights[starts[:-1] + (rng.random(len(alphabet)) * alphabet).astype(np.int64)] += shifts
        return Factorization(replace(before.tables, weights=weights), before.order)

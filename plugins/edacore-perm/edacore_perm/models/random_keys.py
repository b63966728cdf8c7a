"""Random keys (Bean, 1994): each element has a real key, and a permutation sorts them by it."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    ExactSampling,
    Genomes,
    Model,
    Population,
    Problem,
    Real,
    Unfit,
    capability,
    implements,
)
from edacore_perm.kernels.sorting import by_key, keys_of
from edacore_perm.models.borrowed import Borrowed, Borrowing


@dataclass
class Keys(Borrowed):
    """A distribution of keys, and the keys from which it was learned."""

    parents: Array

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        return by_key(self.inner.sample(count, rng))


@capability
class RandomKeys(Borrowing[Keys]):
    """Any real-valued model, over a key for each element that says how early it comes."""

    model: Model = Field(
        "gaussian-univariate", validate_default=True, description="A model of real variables."
    )

    def inner_problem(self, problem: Problem) -> Problem:
        # Keys are learned within [0, 1]. The margin keeps samples from tying at a bound.
        return Problem(Real(-1, 2, size=problem.space.width))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not any(implements(each, ExactSampling) for each in self.model.offering_types()):
            raise Unfit("its model must be one that can be sampled exactly")

    def learn(self, selected: Population, previous: Keys | None, context: Context) -> Keys:
        keys = keys_of(selected.genomes, context.rng)
        return Keys(self.learn_inner(keys, selected, previous, context), keys)

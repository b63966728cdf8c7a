"""Orderings in which items repeat, modelled as permutations of their occurrences."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    ExactSampling,
    Genomes,
    Model,
    Permutation,
    Population,
    Problem,
    Unfit,
    implements,
)
from edacore_perm.models.borrowed import Borrowed, Borrowing


@dataclass
class OccurrenceOrders(Borrowed):
    """A distribution over orders of occurrences. `items` has the item of each occurrence."""

    items: Array

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        return np.asarray(self.items[self.inner.sample(count, rng)])

    def names(self) -> list[str]:
        """The first occurrence of item 3 is named 3.0, and the next 3.1."""
        ranks = np.arange(len(self.items)) - self.items.searchsorted(self.items)
        return [f"{item}.{rank}" for item, rank in zip(self.items, ranks, strict=True)]


class Occurrences(Borrowing[OccurrenceOrders]):
    """Any model of permutations, over the first, second, third ... occurrence of each item."""

    spaces = ("multiset-permutation",)

    model: Model = Field(
        "edge-and-node-histograms", validate_default=True, description="A model of permutations."
    )

    def inner_problem(self, problem: Problem) -> Problem:
        return Problem(Permutation(problem.space.width))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not any(implements(each, ExactSampling) for each in self.model.offering_types()):
            raise Unfit("its model must be one that can be sampled exactly")

    def population(self, problem: Problem) -> int:
        return self.model.population(self.inner_problem(problem))

    def learn(
        self, selected: Population, previous: OccurrenceOrders | None, context: Context
    ) -> OccurrenceOrders:
        # numpy sorts short integers by radix.
        short = np.min_scalar_type(selected.genomes[0].max())
        positions = selected.genomes.astype(short).argsort(axis=1, kind="stable")
        orders = np.empty_like(selected.genomes)
        np.put_along_axis(orders, positions, np.arange(orders.shape[1]), axis=1)
        inner = self.learn_inner(orders, selected, previous, context)
        return OccurrenceOrders(inner, np.sort(selected.genomes[0]))

"""Bayesian networks with a full table for each variable, as in BOA, EBNA and LFDA."""

import numpy as np
from pydantic import Field

from edacore import Context, CountScores, PairBias, Population
from edacore_bn.alphabets import alphabet_of
from edacore_bn.models.base import LinkageModel
from edacore_bn.models.bayesian_network.search import improve_network
from edacore_bn.models.sporadic import Sporadic
from edacore_bn.models.tables import NO_PARENT, Factorization, Smoothing, Tables

_MOST_PARENTS = 15


class BayesianNetwork(LinkageModel[Factorization], Sporadic[Factorization], PairBias):
    """A Bayesian network that gains the best edge at a time, while the metric improves."""

    uses = {"metric": "bic", "restriction": "none"}
    needs = (CountScores,)

    max_parents: int = Field(
        _MOST_PARENTS, ge=0, le=_MOST_PARENTS, description="The most parents of a variable."
    )
    warm_start: bool = Field(
        False, description="Start from the last network, less the edges that no longer pay."
    )
    smoothing: Smoothing = 0.0

    def build(
        self, selected: Population, previous: Factorization | None, context: Context
    ) -> Factorization:
        alphabet = alphabet_of(context.problem)
        parents = np.full((len(alphabet), self.max_parents), NO_PARENT)
        before = previous.tables if isinstance(previous, Factorization) else None
        # A model that borrows this one may change the alphabet between generations.
        if self.warm_start and before and np.array_equal(before.alphabet, alphabet):
            parents[:, : before.parents.shape[1]] = before.parents
        order = improve_network(parents, selected.genomes, alphabet, context)
        parents = parents[:, (parents != NO_PARENT).any(axis=0)]
        counts = Tables.counted(selected.genomes, alphabet, parents)
        return Factorization(counts.smooth(self.smoothing), order)

    def refit(
        self, selected: Population, previous: Factorization, context: Context
    ) -> Factorization:
        alphabet = alphabet_of(context.problem)
        if not np.array_equal(previous.tables.alphabet, alphabet):
            return self.build(selected, None, context)
        counts = Tables.counted(selected.genomes, alphabet, previous.tables.parents)
        return Factorization(counts.smooth(self.smoothing), previous.order)

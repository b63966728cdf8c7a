"""Models in which each variable has at most one parent."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from edacore import Array, Context, CountScores, Genomes, Population
from edacore.kernels import jit
from edacore_bn.alphabets import alphabet_of
from edacore_bn.kernels.chi_square import significance
from edacore_bn.kernels.pairs import NEGLIGIBLE, Pairs, candidates, information, partner_span, span
from edacore_bn.metrics.tables import pair_lengths
from edacore_bn.models.base import LinkageModel
from edacore_bn.models.tables import NO_PARENT, Factorization, Smoothing, Tables
from edacore_shared.kernels.spanning import Adjacency, heaviest_forest


class _Forest(LinkageModel[Factorization]):
    smoothing: Smoothing = 0.0

    def _counted(
        self, order: Array, parents: Array, genomes: Genomes, context: Context
    ) -> Factorization:
        counts = Tables.counted(genomes, alphabet_of(context.problem), parents[:, None])
        return Factorization(counts.smooth(self.smoothing), order)


class _ScoredForest(_Forest):
    # Without its penalty, BIC is the likelihood, by which pairs gain their mutual information.
    uses = {"metric": {"name": "bic", "penalty": 0.0}, "restriction": "none"}
    needs = (CountScores,)

    @abstractmethod
    def shape(self, genomes: Genomes, context: Context) -> tuple[Array, Array]:
        """A topological order, and each variable's parent or -1."""

    def learn(
        self, selected: Population, previous: Factorization | None, context: Context
    ) -> Factorization:
        return self._counted(*self.shape(selected.genomes, context), selected.genomes, context)


class Tree(_ScoredForest):
    """The tree with the most mutual information along its edges. Chow and Liu (1968).

    Under another metric it is the forest with the best score.
    """

    def shape(self, genomes: Genomes, context: Context) -> tuple[Array, Array]:
        pairs = candidates(context)
        return spanning_forest(
            pairs, information(*pair_lengths(genomes, pairs, context), pairs), context.rng
        )


class Chain(_ScoredForest):
    """A chain in which each variable is the least uncertain given the one before.

    De Bonet, Isbell and Viola (1997). Under another metric the next is the one that scores best.
    """

    def shape(self, genomes: Genomes, context: Context) -> tuple[Array, Array]:
        single, joint = pair_lengths(genomes, pairs := candidates(context), context)
        order, parents = np.empty(pairs.size, np.int64), np.full(pairs.size, NO_PARENT)
        heads, placed = np.argsort(single, kind="stable"), np.zeros(pairs.size, bool)
        _chain(pairs, joint, heads, placed, order, parents)
        return order, parents


class ChiSquareForest(_Forest):
    """The forest of the strongest dependencies that pass Pearson's test.

    Pelikan and Mühlenbein (1999).
    """

    threshold: float = Field(
        3.84, ge=0, le=1e9, description="For two bits; larger tables get the same significance."
    )

    def learn(
        self, selected: Population, previous: Factorization | None, context: Context
    ) -> Factorization:
        pairs, genomes = candidates(context), selected.genomes
        excess = significance(genomes, alphabet_of(context.problem), pairs, self.threshold)
        return self._counted(*spanning_forest(pairs, excess, context.rng), genomes, context)


def spanning_forest(pairs: Pairs, weights: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The heaviest forest of pairs with a positive weight, grown from random roots."""
    firsts = pairs.starts[:-1]
    graph = Adjacency(
        pairs.partners, np.diff(pairs.starts), firsts * (not pairs.is_complete), firsts
    )
    return heaviest_forest(graph, weights, rng.permutation(pairs.size), NEGLIGIBLE)


@jit(_nrt=False)
def _chain(
    pairs: Pairs, joint: Array, heads: Array, placed: Array, order: Array, parents: Array
) -> None:
    """Where a restriction leaves a chain no way on, the next one starts."""
    length = 0
    for variable in heads:
        while variable >= 0 and not placed[variable]:
            placed[variable], order[length] = True, variable
            length += 1
            partners = pairs.partners[partner_span(pairs, variable)]
            own = joint[span(pairs, variable)]
            following, least = -1, np.inf
            for i in range(np.uint64(len(own))):
                if own[i] < least and not placed[np.uint64(partners[i])]:
                    following, least = partners[i], own[i]
            if following >= 0:
                parents[following] = variable
            variable = following

"""The linkage tree: nested sets of variables that vary together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    Distribution,
    EdaError,
    Genomes,
    Graph,
    LinkageSets,
    Model,
    Population,
    Problem,
    placeholder,
)
from edacore_bn.alphabets import SPACES
from edacore_bn.kernels.entropies import Entropies
from edacore_bn.kernels.sets import Sets, clusters
from edacore_bn.local_search.black_box.probing import LinkageHints, found_links
from edacore_bn.models.linkage_tree.clustering import merge_all_pairs, merge_along, nearest_pairs

# With more variables, each is compared with all others but keeps only its nearest.
_MOST_DENSE = 2048
_NEAREST = 8


@dataclass
class Tree(Distribution):
    """Nested sets of variables, with the solutions and the allowed pairs that they came from."""

    members: Array
    starts: Array
    stops: Array
    genomes: Genomes
    allowed: tuple[Array, Array] | None

    @property
    def directed(self) -> bool:
        return False

    def linkage_sets(self) -> list[Array]:
        """The nodes of the tree, as sorted arrays of variables."""
        bounds = zip(self.starts, self.stops, strict=True)
        return [np.sort(self.members[start:stop]) for start, stop in bounds]

    @placeholder
    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        raise EdaError("a linkage tree holds sets of variables, not probabilities to sample from")

    def edges(self) -> Array:
        """Pairs that vary and determine each other, or pass a G-test at 1 / (all pairs)."""
        entropies, size = Entropies(self.genomes), len(self.members)
        graph = Graph(*self.allowed) if self.allowed else nearest_pairs(entropies, _NEAREST)
        pairs = graph.edges()
        joint = entropies.of_pairs(*pairs.T)
        shared = entropies.single[pairs].sum(axis=1) - joint
        values = 1 + np.count_nonzero(np.diff(np.sort(self.genomes, axis=0), axis=0), axis=0)
        freedom, surprise = (values[pairs] - 1).prod(axis=1), np.log(size * size / 2 + 1)
        # Wilson and Hilferty's approximation of the chi-square quantile.
        spread = 2 / (9 * np.maximum(freedom, 1))
        bar = freedom * (1 - spread + np.sqrt(2 * surprise * spread)) ** 3
        linked = (2 * entropies.rows * shared > bar) | np.isclose(shared, joint)
        return np.asarray(pairs[linked & (freedom > 0)])


class LinkageTree(Model[Tree], LinkageHints):
    """Clusters the variables bottom-up by average normalised mutual information.

    Under a restriction, only allowed pairs count and join clusters.
    """

    spaces = SPACES
    uses: ClassVar[dict[str, str]] = {"restriction": "none"}

    prune: bool = Field(True, description="Drop the parts of a set that always change together.")
    singletons: bool = Field(True, description="Keep the sets of one variable.")

    def population(self, problem: Problem) -> int:
        return 8

    def memory(self, problem: Problem, population: int) -> float:
        size = problem.space.width
        return 4 * size**2 if size <= _MOST_DENSE else 2**21 + 200 * _NEAREST * size

    def learn(self, selected: Population, previous: Tree | None, context: Context) -> Tree:
        genomes, allowed, size = selected.genomes, context.allowed, context.space.width
        # Shuffled, so that no order of the variables is favoured in ties.
        order = np.arange(size) if allowed else context.rng.permutation(size)
        entropies = Entropies(genomes if allowed else genomes.take(order, axis=1))
        hints = found_links(context)
        hints = None if hints is None else order.argsort()[hints]
        sparse = allowed is not None or size > _MOST_DENSE
        if sparse:
            merges = merge_along(allowed or _candidates(entropies, hints), entropies, hints)
        else:
            merges = merge_all_pairs(entropies, hints)
        sets = clusters(size, merges, prune=self.prune, singletons=self.singletons, thin=sparse)
        pairs = (allowed.starts, allowed.neighbours) if allowed else None
        return Tree(order[sets.members], sets.starts, sets.stops, genomes.copy(), pairs)


def _candidates(entropies: Entropies, hints: Array | None) -> Graph:
    graph = nearest_pairs(entropies, _NEAREST)
    if hints is None:
        return graph
    return Graph.from_edges(graph.size, np.concatenate([graph.edges(), hints]))


def sets_of(distribution: LinkageSets) -> Sets:
    """A distribution's linkage sets, in the form that kernels take."""
    if isinstance(distribution, Tree):
        return Sets(distribution.members, distribution.starts, distribution.stops)
    return Sets.listed(distribution.linkage_sets())

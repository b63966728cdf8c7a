"""The marginal product model of the extended compact GA (Harik, 1999)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pydantic import Field

from edacore import Array, Context, CountScores, Distribution, Genomes, Law, Population, Variables
from edacore.kernels import Word, below, jit, parallel_for, random_key
from edacore_bn.kernels.sets import by_label
from edacore_bn.models.base import LinkageModel
from edacore_bn.models.marginal_product.merging import merge_groups
from edacore_bn.models.sporadic import Sporadic
from edacore_shared.laws.network import Network

# Variables that are sampled together, so that their part of the examples stays in the cache.
_TILE = 256


@dataclass
class Groups(Distribution):
    """Independent groups, each distributed as in `examples`. `labels` names each variable's."""

    labels: Array
    examples: Genomes

    @property
    def directed(self) -> bool:
        return False

    def linkage_sets(self) -> list[Array]:
        """The groups, as sorted arrays that together hold every variable once."""
        return by_label(self.labels)

    def edges(self) -> Array:
        pairs = [pair for group in self.linkage_sets() for pair in combinations(group, 2)]
        return np.array(pairs, np.int64).reshape(-1, 2)

    def as_law(self, variables: Variables) -> Law | None:
        """Each variable of a group given those before it."""
        if not variables.has_plain_codes:
            return None
        before = {int(v): own[:i] for own in self.linkage_sets() for i, v in enumerate(own)}
        order, alphabet = np.arange(len(before)), variables.highs.astype(np.int64) + 1
        return Network.counted(
            self.examples, alphabet, order, [before[v] for v in order.tolist()], 0
        )

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        genomes = np.empty((count, len(self.labels)), self.examples.dtype)
        arguments = self.labels, self.examples, random_key(rng), genomes
        parallel_for(_recombine, count, *arguments, item_ns=2 * len(self.labels))
        return genomes


class MarginalProduct(LinkageModel[Groups], Sporadic[Groups]):
    """Independent groups of variables, merged greedily while the metric improves.

    Under a restriction, every two variables of a group must be an allowed pair.
    """

    uses = {"metric": "mdl", "restriction": "none"}
    needs = (CountScores,)

    penalty: float = Field(1.0, ge=0, le=1e3, description="A factor on the metric's penalty.")
    max_size: int | None = Field(None, ge=1, description="The most variables in a group.")

    def build(self, selected: Population, previous: Groups | None, context: Context) -> Groups:
        largest = self.max_size or context.space.width
        labels = merge_groups(selected.genomes, self.penalty, largest, context)
        return Groups(labels, selected.genomes.copy())

    def refit(self, selected: Population, previous: Groups, context: Context) -> Groups:
        return Groups(previous.labels, selected.genomes.copy())


@jit
def _recombine(
    start: int, stop: int, labels: Array, examples: Genomes, key: Word, genomes: Genomes
) -> None:
    """Copying a group from a random example draws it by its frequencies, without a table."""
    for first in range(0, len(labels), _TILE):
        for row in range(start, stop):
            for variable in range(np.uint64(first), np.uint64(min(first + _TILE, len(labels)))):
                example = below(key, row * len(labels) + labels[variable], len(examples))
                genomes[row, variable] = examples[np.uint64(example), variable]

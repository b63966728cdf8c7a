"""ICE's crossover of random keys."""

from typing import cast

import numpy as np
from pydantic import Field

from edacore import Array, Context, Genomes, LinkageSets, Population, Sampler
from edacore.kernels import Word, below, jit, parallel_for, random_bits, random_key, uniform
from edacore_perm.kernels.sorting import by_key
from edacore_perm.models.random_keys import Keys, RandomKeys

# Offspring are made in pieces of about so many keys, which stay in the cache.
_PIECE = 2**17


class KeyExchange(Sampler):
    """ICE's crossover: each group of linked keys comes whole from one of two selected parents.

    Bosman and Thierens (2001).
    """

    spaces = ("permutation",)
    needs = (RandomKeys, LinkageSets)

    rescaling: float = Field(
        0.1,
        ge=0,
        le=1,
        description="The chance that a group moves, in order, to one random position.",
    )

    def sample(
        self, distribution: Keys, count: int, population: Population, context: Context
    ) -> Genomes:
        size, sets = context.space.width, cast(LinkageSets, distribution.inner).linkage_sets()
        groups = np.empty(size, np.int64)
        groups[np.concatenate(sets)] = np.repeat(np.arange(len(sets)), [*map(len, sets)])
        genomes, stride = np.empty((count, size), np.int32), max(1, _PIECE // size)
        for first in range(0, count, stride):
            keys = np.empty((min(stride, count - first), size))
            given = distribution.parents, groups, self.rescaling, keys, random_key(context.rng)
            parallel_for(_exchange, len(keys), *given, item_ns=2 * size)
            genomes[first : first + stride] = by_key(keys)
        return genomes


@jit(_nrt=False)
def _exchange(
    start: int, stop: int, parents: Array, groups: Array, rescaling: float, keys: Array, key: Word
) -> None:
    """Fill rows of `keys` from two random `parents`. `groups` numbers each element's group."""
    size = len(groups)
    for row in range(start, stop):
        draws = random_bits(key, row)
        one = parents[below(draws, -1, len(parents))]
        other = parents[below(draws, -2, len(parents))]
        for element in range(size):
            # The members of a group make the same draws.
            counter, first, second = 3 * groups[element], one[element], other[element]
            taken = first if uniform(draws, counter) < 0.5 else second
            moved = (below(draws, counter + 1, size) + taken) * (1 / size)
            keys[row, element] = moved if uniform(draws, counter + 2) < rescaling else taken

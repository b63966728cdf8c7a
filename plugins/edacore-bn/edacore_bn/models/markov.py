"""The Markov network and the Gibbs sampler of MOA (Shakya and Santana, 2008)."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import Array, Context, Distribution, Genomes, Population, placeholder
from edacore.kernels import Word, inline, jit
from edacore_bn.alphabets import MOST_CELLS, alphabet_of
from edacore_bn.kernels.entropies import Entropies
from edacore_bn.kernels.pairs import (
    NEGLIGIBLE,
    Pairs,
    candidates,
    information,
    joint_entropies,
    partner_span,
    span,
)
from edacore_bn.models.base import LinkageModel
from edacore_bn.models.tables import NO_PARENT, Tables
from edacore_shared.kernels.heap import heap_item, heap_key

EFFORT = 4.0


@dataclass
class Neighborhoods(Distribution):
    """Each variable's table given its neighbours, which `tables` holds as its parents."""

    tables: Tables
    generation: int

    @property
    def directed(self) -> bool:
        return False

    def edges(self) -> Array:
        pairs = self.tables.edges()
        return np.asarray(pairs[pairs[:, 0] < pairs[:, 1]])

    @placeholder
    def sample(self, count: int, rng: np.random.Generator, effort: float = EFFORT) -> Genomes:
        """The ends of chains that start at random, and sweep the variables in random orders."""
        schedule = gibbs_schedule((self.tables.parents != NO_PARENT).any(axis=1), effort, rng)
        return self.tables.draw(schedule, count, rng, from_noise=True)

    def given_others(self, genomes: Genomes, variable: int) -> Array:
        """For each row, the probabilities of the variable's values given its neighbours."""
        return self.tables.look_up(genomes, variable)


def gibbs_schedule(linked: Array, effort: float, rng: np.random.Generator) -> Array:
    """The variables in the order of their draws: about `effort` log n sweeps of the `linked`."""
    sweeps = max(1, math.ceil(effort * math.log(len(linked))))
    chains = rng.permuted(np.tile(np.flatnonzero(linked), (sweeps, 1)), axis=1).ravel()
    # Only the last draw of a variable without neighbours would matter.
    return np.concatenate([chains, np.flatnonzero(~linked)])


class MarkovNetwork(LinkageModel[Neighborhoods]):
    """Each variable given its neighbours: those with which it shares the most information."""

    max_neighbors: int = Field(4, ge=0, le=15, description="The most neighbours of a variable.")
    significance: float = Field(
        1.5, ge=0, le=1e6, description="An edge's least mutual information, over the mean of all."
    )
    cooling: float = Field(
        0.0,
        ge=0,
        le=1e6,
        description="Weights are exp(joint frequency / T), at T = 1 / (cooling * generation). "
        "With 0 they are the counts plus 1.",
    )

    def learn(
        self, selected: Population, previous: Neighborhoods | None, context: Context
    ) -> Neighborhoods:
        pairs, alphabet = candidates(context), alphabet_of(context.problem)
        size, entropies = pairs.size, Entropies(selected.genomes)
        shared = information(entropies.single, joint_entropies(entropies, pairs), pairs)
        # Forbidden pairs count as 0, or a restriction to the true edges would reject most of them.
        bar = self.significance * shared.sum() / max(1, size * (size - 1)) + NEGLIGIBLE
        room = len(shared) // 2 + 1
        keys, ends = np.empty(room, np.int64), np.empty((room, 2), np.int32)
        keys = keys[: _list_strong(pairs, shared, bar, keys, ends)]
        keys.sort()
        neighbors = np.full((size, self.max_neighbors), NO_PARENT)
        _connect(keys, ends, alphabet, alphabet.copy(), np.zeros(size, np.int64), neighbors)
        counts = Tables.counted(selected.genomes, alphabet, neighbors)
        generation = previous.generation + 1 if isinstance(previous, Neighborhoods) else 1
        if not self.cooling:
            return Neighborhoods(counts.smooth(1), generation)
        coldness = self.cooling * generation / len(selected)
        by_shortfall = np.exp(-coldness * np.arange(len(selected) + 1))
        _boltzmann(alphabet, counts.starts, counts.weights, by_shortfall)
        return Neighborhoods(counts, generation)


@jit(_nrt=False)
def _boltzmann(alphabet: Array, starts: Array, counts: Array, by_shortfall: Array) -> None:
    """Weigh each count against the largest for the same neighbours, so that nothing overflows."""
    for variable in range(len(alphabet)):
        for first in range(starts[variable], starts[variable + 1], alphabet[variable]):
            cells, largest = counts[first : first + alphabet[variable]], 0.0
            for count in cells:
                largest = max(largest, count)
            for cell in range(np.uint64(len(cells))):
                cells[cell] = by_shortfall[np.uint64(np.int64(largest - cells[cell]))]


@jit(_nrt=False)
def _list_strong(pairs: Pairs, shared: Array, bar: float, keys: Array, ends: Array) -> int:
    """List each pair above the bar once, with a key that holds its information and its index."""
    count = 0
    for variable in range(len(pairs.starts) - 1):
        partners = pairs.partners[partner_span(pairs, variable)]
        own = shared[span(pairs, variable)]
        for i in range(np.uint64(variable if pairs.is_complete else 0), np.uint64(len(own))):
            position = np.uint64(count)
            keys[position] = heap_key(own[i], count)
            ends[position, 0], ends[position, 1] = variable, partners[i]
            count += (own[i] > bar) & (partners[i] > variable)
    return count


@jit(_nrt=False)
def _connect(
    keys: Array, ends: Array, alphabet: Array, cells: Array, degrees: Array, neighbors: Array
) -> None:
    """Join each pair in turn from the last key on, if both ends have room."""
    for position in range(len(keys) - 1, -1, -1):
        pair = np.uint64(heap_item(keys[position]))
        u, v = np.uint64(ends[pair, 0]), np.uint64(ends[pair, 1])
        if max(degrees[u], degrees[v]) == neighbors.shape[1]:
            continue
        if max(cells[u] * alphabet[v], cells[v] * alphabet[u]) <= MOST_CELLS:
            _attach(u, v, alphabet, cells, degrees, neighbors)
            _attach(v, u, alphabet, cells, degrees, neighbors)


@inline
def _attach(
    u: Word, v: Word, alphabet: Array, cells: Array, degrees: Array, neighbors: Array
) -> None:
    neighbors[u, degrees[u]] = v
    degrees[u] += 1
    cells[u] *= alphabet[v]

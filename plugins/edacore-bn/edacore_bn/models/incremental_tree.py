"""Dependency trees over pairwise counts that fade (Baluja and Davies, 1997)."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Graph, Population, Problem, require_memory
from edacore.kernels import jit, parallel_for
from edacore_bn.alphabets import alphabet_of
from edacore_bn.kernels.pairs import Pairs
from edacore_bn.models.base import LinkageModel
from edacore_bn.models.tables import NO_PARENT, Factorization, Tables
from edacore_bn.models.trees import spanning_forest

# Counts stop fading here, short of the subnormal numbers, which are slow and end in 0 / 0.
_FAINTEST = 1e-100
# Even counts, as a part of an initial model's draws.
_EVEN_DRAWS = 0.1
_BYTES_A_PAIR = 100


@dataclass
class RememberingTree(Factorization):
    """`counts` has a table for each variable, and then one for each candidate pair."""

    counts: Array


class _Layout(NamedTuple):
    """Table `t` is over `first[t]` and `second[t]`. A variable's own table has no first."""

    first: Array
    second: Array
    starts: Array
    alphabet: Array
    # The table of each entry in the graph's `neighbours`.
    of_pair: Array


class IncrementalTree(LinkageModel[RememberingTree]):
    """The Chow-Liu tree of pairwise counts that fade and gain the selected solutions."""

    decay: float = Field(0.99, gt=0, le=1, description="The part of a count that is kept.")
    initial: float = Field(
        1000.0, gt=0, le=1e9, description="The first count in each cell of a pair of bits."
    )

    def population(self, problem: Problem) -> int:
        return 200

    def prior(self, context: Context) -> RememberingTree:
        sizes = np.diff(_layout(context)[0].starts)
        uniform = Tables.empty(alphabet_of(context.problem)).smooth(1)
        counts = (4 * self.initial / sizes).repeat(sizes)
        even = RememberingTree(uniform, np.arange(context.space.width), counts)
        if not len(draws := context.initial_draws):
            return even
        # The draws take the place of most of the even counts, which keep their total.
        faint = replace(even, counts=counts * _EVEN_DRAWS * len(draws) / (4 * self.initial))
        fitted = self.learn(Population(draws, np.zeros(len(draws))), faint, context)
        scale = counts.sum() / fitted.counts.sum()
        return replace(fitted, counts=scale * fitted.counts)

    def learn(
        self, selected: Population, previous: RememberingTree | None, context: Context
    ) -> RememberingTree:
        before = previous if isinstance(previous, RememberingTree) else self.prior(context)
        (layout, graph), alphabet = _layout(context), before.tables.alphabet
        counts = np.maximum(self.decay * before.counts, _FAINTEST)
        entropy = np.empty(len(layout.first))
        arguments = layout, selected.genomes, counts, entropy
        table_ns = len(selected) + 10 * len(counts) / len(entropy)
        parallel_for(_add_and_measure, len(entropy), *arguments, item_ns=table_ns)
        gains = (entropy[layout.first] + entropy[layout.second] - entropy)[layout.of_pair]
        order, parents = spanning_forest(Pairs.along(graph), gains, context.rng)
        tables = Tables.empty(alphabet, parents[:, None])
        size = len(alphabet)
        keys = context.derived("pair keys", lambda: graph.sources * size + graph.neighbours)
        chosen, children = np.arange(size), np.flatnonzero(parents != NO_PARENT)
        chosen[children] = layout.of_pair[
            np.searchsorted(keys, children * size + parents[children])
        ]
        _extract(alphabet, parents, layout.starts[chosen], counts, tables.starts, tables.weights)
        return RememberingTree(tables, order, counts)


def _layout(context: Context) -> tuple[_Layout, Graph]:
    def lay_out() -> tuple[_Layout, Graph]:
        alphabet, size = alphabet_of(context.problem), context.space.width
        if context.allowed is None:
            require_memory(_BYTES_A_PAIR * size**2, "the table of pairwise counts")
        graph = context.allowed or Graph.complete(size)
        low, high = graph.edges().T
        sizes = np.append(alphabet, alphabet[low] * alphabet[high])
        require_memory(32.0 * sizes.sum(), "the table of pairwise counts")
        smaller, larger = np.sort([graph.sources, graph.neighbours], axis=0)
        of_pair = size + np.searchsorted(low * size + high, smaller * size + larger)
        first, second = np.append(np.full(size, NO_PARENT), low), np.append(np.arange(size), high)
        return _Layout(first, second, np.append(0, sizes.cumsum()), alphabet, of_pair), graph

    return context.derived("pair tables", lay_out)


@jit
def _add_and_measure(
    start: int, stop: int, layout: _Layout, genomes: Array, counts: Array, entropy: Array
) -> None:
    """Add the solutions to each table's counts, and find the table's entropy."""
    first, second, starts, alphabet, _ = layout
    for table in range(start, stop):
        u, v = first[table], second[table]
        stride = 0 if u == NO_PARENT else alphabet[v]
        for row in range(len(genomes)):
            counts[starts[table] + stride * genomes[row, u] + genomes[row, v]] += 1
        total = weighted = 0.0
        for cell in range(np.uint64(starts[table]), np.uint64(starts[table + 1])):
            total += counts[cell]
            weighted += counts[cell] * math.log(counts[cell])
        entropy[table] = math.log(total) - weighted / total


@jit
def _extract(
    alphabet: Array, parents: Array, sources: Array, counts: Array, starts: Array, weights: Array
) -> None:
    """A pair's counts have the lower variable first, and a conditional table the parent."""
    for child in range(len(alphabet)):
        values, parent = alphabet[child], parents[child]
        for cell in range(starts[child + 1] - starts[child]):
            mirrored = cell % values * alphabet[parent] + cell // values
            position = mirrored if parent > child else cell
            weights[starts[child] + cell] = counts[sources[child] + position]

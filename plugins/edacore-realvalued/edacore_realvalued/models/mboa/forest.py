"""mBOA's trees as a distribution."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Costs, Distribution, Genomes
from edacore.kernels import Word, below, jit, parallel_for, random_key
from edacore_realvalued.kernels.normals import standard_normals
from edacore_realvalued.layout import Layout
from edacore_realvalued.models.mboa.trees import FIRST, LAST, TESTED, YES, Trees


@dataclass
class Forest(Distribution):
    """The arrays of `Trees`, which are sampled in this `order`."""

    layout: Layout
    order: Array
    nodes: Array
    numbers: Array
    values: Array
    # The factor on the kernels' widths, and the population's costs, which show its next successes.
    widening: float
    costs: Costs
    spent: bool

    @property
    def collapsed(self) -> bool:
        return self.spent

    def edges(self) -> Array:
        tested = self.nodes[:, :, TESTED]
        return np.unique(np.column_stack([tested[tested >= 0], np.nonzero(tested >= 0)[0]]), axis=0)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        layout, size = self.layout, len(self.order)
        genomes, trees = (
            standard_normals(count, size, rng),
            Trees(self.nodes, self.numbers, self.values),
        )
        blurred = ~layout.nominal & ~(layout.discrete & (layout.high < 2))
        kinds = layout.low, layout.high, self.widening * blurred, layout.discrete, layout.nominal
        model = self.order, trees, np.column_stack(kinds)
        parallel_for(_descend, count, *model, random_key(rng), genomes, item_ns=10 * size)
        return genomes.astype(layout.dtype, copy=False)


@jit
def _descend(
    start: int, stop: int, order: Array, trees: Trees, kinds: Array, key: Word, genomes: Array
) -> None:
    """Turn standard normal `genomes` into samples.

    `kinds` has a row for each variable: its bounds, its kernels' factor, and the flags for
    discrete and for nominal.
    """
    nodes, numbers, values = trees
    for v in order:
        low, high, widening, discrete = kinds[v, 0], kinds[v, 1], kinds[v, 2], kinds[v, 3]
        for row in range(start, stop):
            node = 0
            while nodes[v, node, TESTED] >= 0:
                tested = nodes[v, node, TESTED]
                found, cut = genomes[row, tested], numbers[v, node]
                passes = found == cut if kinds[tested, 4] else found < cut
                node = nodes[v, node, YES] + (not passes)
            first, last = nodes[v, node, FIRST], nodes[v, node, LAST]
            value = values[v, first + below(key, row * len(order) + v, last - first)]
            value += widening * numbers[v, node] * genomes[row, v]
            value = np.rint(value) + 0.0 if discrete else value
            genomes[row, v] = min(max(value, low), high)

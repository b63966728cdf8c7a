"""Which items a good subset includes, and which of them come together or exclude each other."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import Array, Context, Distribution, Genomes, Model, Population, Problem, Subset
from edacore.kernels import jit
from edacore_shared.kernels.spanning import Adjacency, heaviest_forest

# Dependencies are sought among so many items at most: those that are most in doubt.
_MOST_LINKED = 256
# The most cells that one piece of a large sample takes.
_PIECE = 2**20
_LINKED_DRAWS = 6


@dataclass
class Inclusions(Distribution):
    """A forest over the items that have been seen. The other items are all alike.

    Attributes:
        items: the size of the space's ground set.
        seen: the items that the model has learned about, each after its parent.
        parents: for each of those, an index into `seen`, or -1.
        odds: for each of those, its log odds without and with its parent.
        sizes: those of the selected subsets.
        limits: the least and the most size.
        novelty: the mean number of unseen items in a sample.
    """

    items: int
    seen: Array
    parents: Array
    odds: Array
    sizes: Array
    limits: tuple[int, int]
    novelty: float

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        rows = max(1, _PIECE // (len(self.seen) + self.limits[1]))
        pieces = [self._sample(min(rows, count - done), rng) for done in range(0, count + 1, rows)]
        return np.concatenate(pieces)

    def _sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """Each item draws a margin, which is positive with its probability; the largest are taken.

        That is Pareto sampling (Rosén, 1997), here down a forest.
        """
        (least, width), known = self.limits, len(self.seen)
        items = np.hstack([np.broadcast_to(self.seen, (count, known)), self._unseen(count, rng)])
        sizes = (rng.choice(self.sizes, count) + rng.binomial(2, 0.5, count) - 1).clip(least, width)
        margins, misses = np.empty(items.shape), np.full(count, np.inf)
        # Cutting to size parts linked items, so the draw that is nearest to its size is kept.
        for _ in range(_LINKED_DRAWS if (self.parents >= 0).any() else 1):
            drawn = self._margins(items.shape, rng)
            missed = np.abs(np.count_nonzero(drawn > 0, axis=1) - sizes)
            margins[missed < misses], misses = drawn[missed < misses], np.minimum(missed, misses)
        best_first = np.argsort(-margins, axis=1)[:, :width]
        genomes = np.take_along_axis(items, best_first, axis=1).astype(np.int32)
        genomes[np.arange(width) >= sizes[:, None]] = self.items
        return np.sort(genomes, axis=1)

    def _margins(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """For the seen items, and after them for some unseen ones."""
        margins = rng.logistic(size=shape)
        if unseen := shape[1] - len(self.seen):
            margins[:, -unseen:] += np.log(self.novelty / unseen)
        _add_odds(margins, self.parents, self.odds)
        return margins

    def _unseen(self, count: int, rng: np.random.Generator) -> Array:
        """For each sample, enough distinct items that are not among those seen."""
        if not (left := self.items - len(self.seen)):
            return np.empty((count, 0), np.int64)
        ranks = Subset(left, min(left, self.limits[1])).random(count, rng)
        unseen_below = np.sort(self.seen) - np.arange(len(self.seen))
        return np.asarray(ranks + unseen_below.searchsorted(ranks, side="right"))

    def edges(self) -> Array:
        children = np.flatnonzero(self.parents >= 0)
        return np.array(self.seen[np.column_stack([self.parents[children], children])], np.int64)

    def names(self) -> list[str]:
        return [f"item {item}" for item in range(self.items)]


class InclusionForest(Model[Inclusions]):
    """Each item's probability of being in a subset, given at most one other, under its size."""

    spaces = ("subset",)

    novelty: float = Field(
        0.5, gt=0, le=1e6, description="About so many items of a sample are in no selected subset."
    )
    dependencies: bool = Field(True, description="Link the pairs of items that BIC supports.")

    def population(self, problem: Problem) -> int:
        return 64

    def memory(self, problem: Problem, population: int) -> float:
        return 64.0 * (population * problem.space.width + _PIECE + _MOST_LINKED**2)

    def learn(
        self, selected: Population, previous: Inclusions | None, context: Context
    ) -> Inclusions:
        space, genomes = context.space, selected.genomes
        assert isinstance(space, Subset)
        rows = len(genomes)
        seen, counts = np.unique(genomes[genomes < space.items], return_counts=True)
        by_doubt = np.argsort(np.abs(counts - rows / 2), kind="stable")
        seen, counts = seen[by_doubt], counts[by_doubt]
        parents = np.full(len(seen), -1)
        odds = _log_odds(counts, rows - counts, rows)[:, None].repeat(2, axis=1)
        if linked := min(len(seen), _MOST_LINKED) * self.dependencies:
            order, parents[:linked], odds[:linked] = _forest(_included(genomes, seen[:linked]))
            seen[:linked] = seen[order]
        limits, sizes = (space.least, space.width), space.sizes(genomes)
        return Inclusions(space.items, seen, parents, odds, sizes, limits, self.novelty)


def _log_odds(inside: Array, outside: Array, rows: int) -> Array:
    """Smoothed by less than a count, so that what all the selected share is seldom lost."""
    smoothing = 1 / np.sqrt(rows + 1)
    return np.asarray(np.log((inside + smoothing) / (outside + smoothing)))


def _included(genomes: Genomes, items: Array) -> Array:
    """A column of zeros and ones for each of these items."""
    by_value = items.argsort()
    columns = by_value[items[by_value].searchsorted(genomes).clip(max=len(items) - 1)]
    rows, slots = np.nonzero(items[columns] == genomes)
    included = np.zeros((len(genomes), len(items)))
    included[rows, columns[rows, slots]] = 1
    return included


def _forest(included: Array) -> tuple[Array, Array, Array]:
    """The columns with parents first; and in that order, each one's parent and log odds."""
    (rows, size), ones = included.shape, included.sum(axis=0)
    both = included.T @ included
    # cells[a, b, i, j] counts the rows in which column i is a and column j is b.
    cells = np.array(
        [[rows - ones - ones[:, None] + both, ones - both], [ones[:, None] - both, both]]
    )
    expected = cells.sum(axis=1, keepdims=True) * cells.sum(axis=0, keepdims=True) / rows
    information = (cells * np.log(cells.clip(1e-9) / expected.clip(1e-9))).sum(axis=(0, 1))
    np.fill_diagonal(information, 0)
    everyone = np.arange(size)
    graph = Adjacency(everyone, np.full(size, size), np.zeros(size, np.int64), everyone * size)
    # BIC's price of one more parameter, and that of choosing the partner.
    price = np.log(rows) / 2 + np.log(size)
    order, parents = heaviest_forest(graph, information.ravel(), everyone, price)
    parents = parents[order]
    given = _log_odds(cells[:, 1, parents, order], cells[:, 0, parents, order], rows).T
    alone = _log_odds(ones[order], rows - ones[order], rows)[:, None]
    is_root = parents < 0
    return (
        order,
        np.where(is_root, -1, order.argsort()[parents]),
        np.where(is_root[:, None], alone, given),
    )


@jit(_nrt=False)
def _add_odds(margins: Array, parents: Array, odds: Array) -> None:
    """Add each item's log odds, given whether its parent's margin is positive."""
    for row in range(len(margins)):
        for item in range(len(parents)):
            with_parent = parents[item] >= 0 and margins[row, parents[item]] > 0
            margins[row, item] += odds[item, 1 if with_parent else 0]

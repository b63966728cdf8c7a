"""A count metric's tables: kept between generations, and applied to variables and their pairs."""

from typing import Any, NamedTuple

import numpy as np

from edacore import Array, Context, CountMetric, Genomes, ScoreTables
from edacore.kernels import Word, inline
from edacore_bn.alphabets import alphabet_of
from edacore_bn.kernels.entropies import Entropies
from edacore_bn.kernels.pairs import Pairs, joint_entropies

# Tables are kept for so many sizes of population.
_MOST_SIZES = 12


def kept_tables(rows: int, context: Context) -> dict[object, Any]:
    """Room for what a model derives from the run's metric for so many solutions."""
    key = f"tables of {context.algorithm.metric!r}"
    sizes: dict[int, dict[object, Any]] = context.derived(key, dict, lasting=True)
    sizes[rows] = sizes.pop(rows, {})
    if len(sizes) > _MOST_SIZES:
        del sizes[next(iter(sizes))]
    return sizes[rows]


def pair_lengths(
    genomes: Genomes, pairs: Pairs, context: Context, weight: float = 1.0
) -> tuple[Array, Array]:
    """Minus the metric's score, over the solutions: of each variable, and of each pair as one.

    Under the plain likelihood these are entropies. `weight` scales the metric's penalty.
    """
    rows, entropies, alphabet = len(genomes), Entropies(genomes), alphabet_of(context.problem)
    known = kept_tables(rows, context)

    def lengths(sizes: list[int], kinds: Array, of_pairs: bool) -> Array:
        """`kinds` holds each item's index in `sizes`, its number of cells."""
        for size in set(sizes) - known.keys():
            known[size] = context.algorithm.metric.tables(rows, size, 1.0)
        tables: list[ScoreTables] = [known[size] for size in sizes]
        fixed = np.array(
            [
                weight * t.penalty - t.total[-1] - size * t.cell[0]
                for t, size in zip(tables, sizes, strict=True)
            ]
        )
        found, done = np.empty(0), np.zeros(len(sizes), bool)
        while not done.all():  # those that share a table of cells are summed in one pass
            cell = tables[first := done.argmin()].cell
            alike = np.array([np.array_equal(each.cell, cell) for each in tables])
            terms = (cell[0] - cell + fixed[first] * np.arange(rows + 1) / rows) / rows
            scored = entropies.with_terms(terms)
            sums = joint_entropies(scored, pairs) if of_pairs else scored.single
            if len(sizes) == 1:
                return sums
            sums += ((fixed - fixed[first]) / rows)[kinds]
            found, done = np.where(alike[kinds], sums, found) if first else sums, done | alike
        return found

    values, kinds = np.unique(alphabet, return_inverse=True)
    cells, table_of = np.unique(np.outer(values, values), return_inverse=True)
    by_pair = table_of[pairs.ends(kinds)].ravel() if len(values) > 1 else kinds
    return lengths(values.tolist(), kinds, False), lengths(cells.tolist(), by_pair, True)


class Scores(NamedTuple):
    """The metric's tables so far, by ascending `values * 2**32 + contexts`."""

    keys: Array
    rows: Array
    cell: Array
    total: Array
    penalty: Array
    # What no family with these tables can exceed.
    ceiling: Array

    @classmethod
    def empty(cls, solutions: int) -> "Scores":
        """No tables yet, for so many solutions."""
        return cls(*np.empty((2, 0), np.int64), *np.empty((2, 8, solutions + 1)), *np.empty((2, 8)))

    def with_tables(self, key: int, metric: CountMetric) -> "Scores":
        """With the tables for one more key."""
        row, tables = len(self.keys), list(self[2:])
        if row == len(self.penalty):
            tables = [np.concatenate([each, each]) for each in tables]
        values, contexts = divmod(key, 2**32)
        cell, total, penalty = metric.tables(self.cell.shape[1] - 1, values, contexts)
        # If `cell` is convex, a context scores most when all its solutions agree.
        is_convex = (cell[:-2] + cell[2:] >= 2 * cell[1:-1]).all()
        most = (total + cell).max() + (values - 1) * cell[0] if is_convex else np.inf
        made = cell, total, contexts * penalty, contexts * (most - penalty)
        for table, entry in zip(tables, made, strict=True):
            table[row] = entry
        keys, rows = np.append(self.keys, key), np.append(self.rows, row)
        order = keys.argsort()
        return Scores(keys[order], rows[order], *tables)


@inline
def find_tables(scores: Scores, key: Word) -> Word:
    """The row of the tables with this key, or -1 if they are still to be made."""
    keys, rows = scores.keys, scores.rows
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return rows[low] if low < len(keys) and keys[low] == key else -1

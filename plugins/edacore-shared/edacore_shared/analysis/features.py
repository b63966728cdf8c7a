"""Functions of one variable each, whose products make up a model of the objective."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from edacore import Array, Permutation, Variables

# An ordered variable with more values than this gets powers and hinges, and not one mark for each.
_FEW_VALUES = 8
_DEGREE, _KNOTS = 4, 12
# A category is marked only if it is among this many commonest.
_MOST_MARKED = 64
_DRAWS = 4096
# An additive model starts with a mark for each value only if a variable has no more than these.
_MOST_PLAIN = 16

MARK, POWER, HINGE = range(3)


@dataclass(frozen=True)
class Features:
    """Feature `i` of variable `owners[i]` marks a value, or is a power of it or a hinge.

    Attributes:
        numbers: the marked value, the exponent, or the knot.
        plain: the features of an additive model that is linear in every number.
        joinable: those that may be factors of a product.
        complete: whether every variable has its features.
        allowed: the pairs of variables that a product may join, if not all.
    """

    owners: Array
    kinds: Array
    numbers: Array
    plain: Array
    joinable: Array
    complete: bool
    allowed: frozenset[tuple[int, ...]] | None = None

    @classmethod
    def of(cls, rows: Array, variables: Variables, indices: Array) -> "Features":
        """For these variables, from their values in rows that `scaled` has made."""
        listed: list[tuple[int, int, float, bool]] = []
        for v in indices.tolist():
            values, counts = np.unique(rows[:, v], return_counts=True)
            smooth = variables.ordered[v] and len(values) > 2
            if smooth:
                listed += [(v, POWER, power, power == 1) for power in range(1, _DEGREE + 1)]
            if smooth and len(values) > _FEW_VALUES:
                # Evenly among the values, where the search went, and evenly over the range.
                levels = np.linspace(0, 1, _KNOTS + 1)[1:-1]
                knots = np.unique([np.quantile(values, levels), 2 * levels - 1])
                listed += [(v, HINGE, knot, False) for knot in knots]
            elif len(values) > 1:
                marked = values[np.argsort(-counts, kind="stable")[:_MOST_MARKED]]
                is_plain = not smooth and len(values) <= _MOST_PLAIN
                listed += [(v, MARK, x, is_plain and x != marked[0]) for x in marked]
        owners, kinds, numbers, plain = np.array(listed, float).reshape(-1, 4).T
        # The positions of an order cannot change one at a time, so no pair can be told apart.
        orders = [m.indices for m in variables.members if isinstance(m.space, Permutation)]
        joinable = (kinds != HINGE) & ~np.isin(owners, np.concatenate([[], *orders]))
        return cls(
            owners.astype(np.int64),
            kinds,
            numbers,
            plain > 0,
            joinable,
            len(indices) == variables.size,
        )

    def links(self, term: tuple[int, ...]) -> set[tuple[int, ...]]:
        """The pairs of variables that a product of these features joins."""
        return set(combinations(self.owners[list(term)].tolist(), 2))

    def barred(self) -> Array:
        """A mask of the pairs of features that no product may hold."""
        variables, owners = np.unique(self.owners, return_inverse=True)
        barred = np.eye(len(variables), dtype=bool) | (self.allowed is not None)
        one, other = np.searchsorted(variables, np.reshape(list(self.allowed or ()), (-1, 2)).T)
        barred[one, other] = barred[other, one] = False
        return barred[np.ix_(owners, owners)]

    def at(self, columns: Array | dict[int, Array]) -> Array:
        """A row for each feature, from each variable's values."""
        table, numbers = np.array([columns[v] for v in self.owners.tolist()]), self.numbers[:, None]
        marks, powers, hinges = (self.kinds == kind for kind in (MARK, POWER, HINGE))
        table[marks] = table[marks] == numbers[marks]
        table[powers] **= numbers[powers]
        table[hinges] = np.maximum(table[hinges] - numbers[hinges], 0)
        return np.asarray(table)


def scaled(rows: Array, variables: Variables) -> Array:
    """With each ordered variable spread from -1 to 1 over the values that it has had."""
    lows, spans = rows.min(axis=0), np.ptp(rows, axis=0)
    return np.where(variables.ordered, 2 * (rows - lows) / np.where(spans, spans, 1) - 1, rows)


def independent_columns(rows: Array, variables: Variables, indices: Array) -> dict[int, Array]:
    """Draws of these variables, each even over its range or over the values that it has had."""
    rng, drawn = np.random.default_rng(0), {}
    for variable in indices.tolist():
        values, levels = np.unique(rows[:, variable]), (rng.permutation(_DRAWS) + 0.5) / _DRAWS
        if variables.ordered[variable] and len(values) > _FEW_VALUES:
            drawn[variable] = 2 * levels - 1
        else:
            drawn[variable] = values[(levels * len(values)).astype(np.int64)]
    return drawn

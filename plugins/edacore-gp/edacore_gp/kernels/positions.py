"""Positions in a program's tree, of which a model keeps only those that it has met."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, State
from edacore.kernels import jit
from edacore_gp.kernels.trees import Census, Grammar

# The columns of `Places.table`. From BELOW on they hold each argument's place, or -1.
PARENT, DEPTH, BELOW = range(3)


@dataclass
class Places(State):
    """A tree with a row for each place. The root comes first and is its own parent.

    Every other place comes after its parent.
    """

    table: Array

    @classmethod
    def root(cls, grammar: Grammar) -> "Places":
        return cls(np.array([[0, 0, *[-1] * grammar.max_arity]]))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def parents(self) -> Array:
        return self.table[:, PARENT]

    @property
    def depths(self) -> Array:
        return self.table[:, DEPTH]

    @property
    def below(self) -> Array:
        return self.table[:, BELOW:]

    def grown(self, nodes: Census) -> tuple["Places", Array]:
        """These places, followed by any others that the nodes are at; and each node's place."""
        table = np.empty((len(self) + len(nodes.depth), self.table.shape[1]), np.int64)
        table[: len(self)], table[len(self) :] = self.table, -1
        rows, taken = np.empty((2, len(nodes.depth)), np.int64)
        count = _locate(nodes.depth, table, len(self), taken, rows)
        return Places(table[:count].copy()), rows

    def with_ancestors(self, chosen: Array) -> Array:
        """A mask of the chosen places, all those above them, and the root."""
        chosen = chosen.copy()
        chosen[0] = True
        while not chosen[above := self.parents[chosen]].all():
            chosen[above] = True
        return chosen

    def with_descendants(self, chosen: Array) -> Array:
        while (more := chosen[self.parents] & ~chosen).any():
            chosen = chosen | more
        return chosen

    def only(self, kept: Array) -> "Places":
        """`kept` is a mask that includes the root and each kept place's parent."""
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        table = renumbered[self.table[kept]]
        table[:, DEPTH] = self.depths[kept]
        return Places(table)

    def edges(self) -> Array:
        return np.column_stack([self.parents, np.arange(len(self))])[1:]

    def paths(self) -> list[str]:
        """Such as "root.1.0", the first argument of the root's second."""
        paths, below = ["root"], self.below.tolist()
        for parent, place in self.edges().tolist():
            paths.append(f"{paths[parent]}.{below[parent].index(place)}")
        return paths


@jit(_nrt=False)
def _locate(depths: Array, table: Array, count: int, taken: Array, rows: Array) -> int:
    """`taken[depth]` counts the arguments so far of the last node at that depth."""
    place = 0
    for node in range(len(depths)):
        depth = depths[node]
        while place and table[place, DEPTH] >= depth:
            place = table[place, PARENT]
        if depth:
            column = BELOW + taken[depth - 1]
            taken[depth - 1] += 1
            if table[place, column] < 0:
                table[place, column], table[count, PARENT], table[count, DEPTH] = (
                    count,
                    place,
                    depth,
                )
                count += 1
            place = table[place, column]
        rows[node], taken[depth] = place, 0
    return count

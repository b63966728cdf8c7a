"""Positions in a program's tree, of which a model keeps only those that it has met."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, State
from edacore.kernels import jit
from edacore_gp.kernels.trees import Census, Grammar

# The columns of `Positions.table`. From BELOW on they hold each argument's position, or -1.
PARENT, DEPTH, BELOW = range(3)


@dataclass
class Positions(State):
    """A tree with a row for each position. The root comes first and is its own parent.

    Every other position comes after its parent.
    """

    table: Array

    @classmethod
    def root(cls, grammar: Grammar) -> "Positions":
        """Only the root."""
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

    def grown(self, nodes: Census) -> tuple["Positions", Array]:
        """These positions and then any others that the nodes are at; and the one of each node."""
        table = np.empty((len(self) + len(nodes.depth), self.table.shape[1]), np.int64)
        table[: len(self)], table[len(self) :] = self.table, -1
        rows, taken = np.empty((2, len(nodes.depth)), np.int64)
        count = _locate(nodes.depth, table, len(self), taken, rows)
        return Positions(table[:count].copy()), rows

    def with_ancestors(self, chosen: Array) -> Array:
        """A mask of the chosen positions, all those above them, and the root."""
        chosen = chosen.copy()
        chosen[0] = True
        while not chosen[above := self.parents[chosen]].all():
            chosen[above] = True
        return chosen

    def with_descendants(self, chosen: Array) -> Array:
        """A mask of the chosen positions and all those below them."""
        while (more := chosen[self.parents] & ~chosen).any():
            chosen = chosen | more
        return chosen

    def only(self, kept: Array) -> "Positions":
        """`kept` is a mask that includes the root and each kept position's parent."""
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        table = renumbered[self.table[kept]]
        table[:, DEPTH] = self.depths[kept]
        return Positions(table)

    def edges(self) -> Array:
        """Rows of (parent, argument)."""
        return np.column_stack([self.parents, np.arange(len(self))])[1:]

    def paths(self) -> list[str]:
        """Such as "root.1.0", the first argument of the root's second."""
        paths, below = ["root"], self.below.tolist()
        for parent, position in self.edges().tolist():
            paths.append(f"{paths[parent]}.{below[parent].index(position)}")
        return paths


@jit(_nrt=False)
def _locate(depths: Array, table: Array, count: int, taken: Array, rows: Array) -> int:
    """`taken[depth]` counts the arguments so far of the last node at that depth."""
    position = 0
    for node in range(len(depths)):
        depth = depths[node]
        while position and table[position, DEPTH] >= depth:
            position = table[position, PARENT]
        if depth:
            column = BELOW + taken[depth - 1]
            taken[depth - 1] += 1
            if table[position, column] < 0:
                table[position, column] = count
                table[count, PARENT], table[count, DEPTH] = position, depth
                count += 1
            position = table[position, column]
        rows[node], taken[depth] = position, 0
    return count

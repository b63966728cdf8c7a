"""Solutions that are waiting for their values."""

from typing import NamedTuple

import numpy as np

from edacore.arrays import Array, Costs, Genomes
from edacore.outputs import Outputs


class Evaluated(NamedTuple):
    """Some ascending rows of a batch, the genomes that were evaluated for them, and the outputs."""

    rows: Array
    genomes: Genomes
    outputs: Outputs


class Batch:
    """Rows are handed out, then filled with outputs, and then settled: entered in the books.

    Attributes:
        queue: the rows that have not been handed out.
        unsettled: what has been filled and not yet settled.
    """

    __slots__ = ("_known", "_settled", "filled", "genomes", "number", "queue", "unsettled")

    def __init__(self, genomes: Genomes, number: int) -> None:
        self.genomes = genomes
        self.number = number
        self.queue = np.arange(len(genomes))
        self.filled = 0
        self.unsettled: list[Evaluated] = []
        self._settled: list[tuple[Array, Costs, Outputs]] = []
        self._known: Array | None = None  # allocated only if the values come in parts

    @property
    def complete(self) -> bool:
        return self.filled == len(self.genomes)

    def missing(self) -> Array:
        """The rows that have no values, handed out or not."""
        if self._known is None:
            return np.arange(self.filled, len(self.genomes))
        return np.flatnonzero(~self._known)

    def withdraw(self, rows: Array) -> None:
        """Take these rows out of the queue, if they are in it."""
        if len(self.queue):
            self.queue = self.queue[~np.isin(self.queue, rows, kind="table")]

    def fill(self, part: Evaluated) -> None:
        if len(part.rows) < len(self.genomes):
            if self._known is None:
                self._known = np.zeros(len(self.genomes), bool)
            self._known[part.rows] = True
        self.unsettled.append(part)
        self.filled += len(part.rows)

    def to_settle(self) -> Evaluated:
        """All that is unsettled, in the order of the rows."""
        if len(self.unsettled) == 1:
            return self.unsettled[0]
        rows, genomes, outputs = zip(*self.unsettled, strict=True)
        joined = Evaluated(np.concatenate(rows), np.concatenate(genomes), Outputs.joined(outputs))
        if (np.diff(joined.rows) > 0).all():  # sorting would copy a large batch again
            return joined
        order = joined.rows.argsort()
        return Evaluated(joined.rows[order], joined.genomes[order], joined.outputs.take(order))

    def note_settled(self, rows: Array, costs: Costs, outputs: Outputs) -> None:
        self._settled.append((rows, costs, outputs))
        self.unsettled = []

    def answer(self) -> tuple[Costs, Outputs]:
        """The costs and outputs of all rows, once they are settled."""
        if len(self._settled) == 1:
            return self._settled[0][1:]
        rows, costs, outputs = zip(*self._settled, strict=True)
        order = np.concatenate(rows).argsort()
        return np.concatenate(costs)[order], Outputs.joined(outputs).take(order)


class Piece(NamedTuple):
    """Rows of a batch that have been handed out together, and their genomes."""

    batch: Batch
    rows: Array
    genomes: Genomes

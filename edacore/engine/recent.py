"""The latest evaluations, in a ring."""

from dataclasses import dataclass

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.outputs import Outputs
from edacore.spaces.base import Space
from edacore.state import State

_MOST_ROWS = 8192
_MOST_BYTES = 2**22
_FIRST_ROWS, _GROWTH = 256, 4


@dataclass(slots=True)
class Recent(State):
    """Evaluation number `i` is in row `i % capacity`. The arrays grow until they are that long.

    Once the ring overflows, `earliest` keeps the run's first evaluations, which vary most.
    """

    genomes: Genomes
    outputs: Outputs
    capacity: int
    total: int = 0
    earliest: tuple[Genomes, Array] | None = None

    @classmethod
    def empty(cls, space: Space, objectives: int) -> "Recent":
        capacity = max(1, min(_MOST_ROWS, _MOST_BYTES // (space.width * space.dtype.itemsize)))
        return cls(space.empty(), Outputs.failures(0, objectives), capacity)

    def __len__(self) -> int:
        return min(self.total, self.capacity)

    def add(self, genomes: Genomes, outputs: Outputs) -> None:
        table, first, count = self.outputs.aligned(outputs), self.total, len(genomes)
        self.total += count
        if first <= self.capacity < self.total:
            half = self.capacity // 2
            self.earliest = (
                np.concatenate([self.genomes[:first], genomes[:half]])[:half].copy(),
                np.concatenate([self.outputs.values[:first], outputs.values])[:half].copy(),
            )
        if len(self.genomes) < self.capacity and len(self.genomes) < self.total:
            self._grow(min(self.capacity, max(_FIRST_ROWS, _GROWTH * self.total)))
        start = first % self.capacity
        if start + count <= self.capacity:
            self.genomes[start : start + count] = genomes
            self.outputs.table[start : start + count] = table
        else:
            rows = np.arange(max(first, self.total - self.capacity), self.total) % self.capacity
            self.genomes[rows], self.outputs.table[rows] = (
                genomes[-len(rows) :],
                table[-len(rows) :],
            )

    def latest(self, count: int | None = None) -> tuple[Genomes, Outputs]:
        """Copies, oldest first."""
        count = len(self) if count is None else min(count, len(self))
        rows = np.arange(self.total - count, self.total) % self.capacity
        return self.genomes.take(rows, axis=0), self.outputs.take(rows)

    def evaluated(self) -> tuple[Genomes, Array]:
        """The genomes and objective values of all that it keeps."""
        genomes, outputs = self.latest()
        first, values = self.earliest or (genomes[:0], outputs.values[:0])
        return np.concatenate([first, genomes]), np.concatenate([values, outputs.values])

    def _grow(self, rows: int) -> None:
        self.genomes = lengthened(self.genomes, rows)
        self.outputs.table = lengthened(self.outputs.table, rows)


def lengthened(array: Genomes, rows: int) -> Genomes:
    """A copy with zeros after its own rows."""
    longer = np.zeros((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer

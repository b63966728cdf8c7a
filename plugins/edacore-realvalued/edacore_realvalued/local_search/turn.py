"""A search from its start to its end."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from edacore import (
    Array,
    Context,
    Genomes,
    Population,
    State,
    Steps,
)
from edacore_realvalued.layout import layout_of

# Probes are evaluated in batches of about this many numbers.
_BATCH_NUMBERS = 2**17


@dataclass
class Turn(State):
    """A search that advances step by step. Its costs are the run's, never a ranking's or estimates.

    Attributes:
        best: one row, which is the best solution that it has seen.
    """

    best: Population
    evaluations: int = 0
    finished: bool = False

    @property
    def genome(self) -> Array:
        return np.asarray(self.best.genomes[0])

    @property
    def cost(self) -> float:
        return float(self.best.costs[0])

    def step(self, rival: float, context: Context) -> Steps[None]:
        """Advance a little. `rival` is the cost that it has to beat to be of use."""
        raise NotImplementedError

    def evaluate(self, genomes: Genomes, context: Context) -> Steps[Population]:
        """Evaluate a batch, and note it."""
        measured = yield from context.measure(genomes)
        context.count_candidates(len(genomes))
        self.note(measured)
        return measured

    def probe(
        self, origin: Array, columns: Array, values: Array, context: Context
    ) -> Steps[Population]:
        """Evaluate `origin` with each of the `columns` in turn set to its value.

        The result's genomes are empty, as for many variables they would fill the memory.
        """
        rows, parts = max(16, _BATCH_NUMBERS // len(origin)), []
        for start in range(0, len(values), rows):
            part = slice(start, start + rows)
            genomes = origin[None].repeat(len(values[part]), axis=0)
            genomes[np.arange(len(genomes)), columns[part]] = values[part]
            found = yield from self.evaluate(genomes, context)
            parts.append(Population(np.empty((len(found), 0)), found.costs, None, found.outputs))
        return reduce(Population.join, parts)

    def note(self, measured: Population) -> None:
        """Count these evaluations, and keep their best if it is better."""
        self.evaluations += len(measured)
        if len(measured) and measured.costs[row := measured.costs.argmin()] < self.best.costs[0]:
            self.best = row_of(measured, row)


def row_of(population: Population, row: int | np.integer) -> Population:
    """A copy of one solution, which has `outputs` only if there are constraints."""
    rows, outputs = np.array([row]), population.outputs
    outputs = outputs.take(rows) if outputs is not None and outputs.columns.constrained else None
    return Population(population.genomes[rows], population.costs[rows], None, outputs)


def nothing(context: Context) -> Population:
    """What stands for the best until a solution has been evaluated without failing."""
    return Population(layout_of(context).low[None].astype(context.space.dtype), np.full(1, np.inf))

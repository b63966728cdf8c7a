"""Fits programs of one space, and brings an exact formula into its plainest form."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes
from edacore_gp.kernels.factors import ALL_DIGITS, rounded, tidied
from edacore_gp.kernels.interpreter import errors
from edacore_gp.kernels.least_squares import Sample, Task, fit
from edacore_gp.kernels.trees import OFFSET, numbers_of, sizes_of
from edacore_gp.local_search.rewrites import simpler
from edacore_gp.spaces.programs import Programs
from edacore_gp.spaces.symbols import CONSTANT

_POLISHING_STEPS = 12


class Fitter(NamedTuple):
    """`tolerance` is the error at which a formula counts as exact."""

    space: Programs
    sample: Sample
    tolerance: float

    def fit(
        self, genomes: Genomes, steps: int, pinned: Array | None = None, goals: Array | None = None
    ) -> tuple[Array, Array]:
        """Fit in place, and return the errors and the work. See `least_squares.fit`."""
        pinned = np.zeros(self.space.max_size, np.bool_) if pinned is None else pinned
        goals = np.full(len(genomes), np.inf) if goals is None else goals
        symbols, scaled = self.space.tables.symbols, bool(self.space.coefficients)
        return fit(genomes, Task(symbols, self.sample, scaled, steps, pinned), goals)

    def tidied(self, genomes: Genomes, digits: Array) -> Genomes:
        """Copies without redundant factors, each rounded to so many significant digits."""
        symbols, scaled = self.space.tables.symbols, bool(self.space.coefficients)
        return tidied(genomes, symbols, scaled, digits.astype(np.int64))

    def polished(self, genome: Array) -> Array:
        """An exact formula without needless nodes, in the roundest numbers that keep it exact."""
        smaller = genome[None]
        columns = np.ascontiguousarray(self.sample.columns[:, : len(self.sample.targets)])
        while len(smaller):
            genome = self.tidied(smaller[[sizes_of(smaller).argmin()]], np.array([ALL_DIGITS]))[0]
            batches = map(self._exact, simpler(genome, self.space, columns))
            smaller = next(filter(len, batches), smaller[:0])
        genome = self._snapped(genome)
        digits = np.arange(1, ALL_DIGITS + 1).repeat(2)
        trials = self.tidied(np.tile(genome, (len(digits), 1)), digits)
        trials[::2, OFFSET] = 0
        exact = errors(trials, self.space.tables.symbols, *self.sample[:2]) <= self.tolerance
        best: Array = trials[exact.argmax() if exact.any() else -1]
        return best

    def _exact(self, genomes: Genomes, pinned: Array | None = None) -> Genomes:
        exact: Genomes = genomes[self.fit(genomes, _POLISHING_STEPS, pinned)[0] <= self.tolerance]
        return exact

    def _snapped(self, genome: Array) -> Array:
        """Pin each number in turn to a round value, best a positive one, where the others allow."""
        pinned = np.zeros(self.space.max_size, np.bool_)
        for node, (symbol, _) in enumerate(self.space.decode(genome[None])[0].nodes):
            if symbol.op == CONSTANT or (symbol.op < CONSTANT and self.space.coefficients):
                number, trials = numbers_of(genome)[node], np.tile(genome, (8, 1))
                sizes = [1, *(rounded(abs(number), digits) for digits in (1, 2, 3))]
                round_values = np.outer(sizes, [1, np.sign(number)]).ravel()
                numbers_of(trials)[:, node], pinned[node] = round_values, True
                pinned[node] = len(exact := self._exact(trials, pinned)) > 0
                genome = exact[0] if pinned[node] else genome
        return genome

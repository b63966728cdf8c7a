"""Fits programs of one space, and brings an exact formula into its plainest form."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes
from edacore_gp.kernels.factors import ALL_DIGITS, rounded, tidied
from edacore_gp.kernels.interpreter import errors
from edacore_gp.kernels.least_squares import Sample, Task, fit
from edacore_gp.kernels.trees import OFFSET, census, numbers_of, sizes_of
from edacore_gp.spaces.programs import Programs
from edacore_gp.spaces.symbols import CONSTANT

_POLISHING_STEPS = 12
_MOST_WAVES = 8
_SWAPS = ("sin", "cos"), ("cos", "sin"), ("+", "-"), ("-", "+")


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
        while len(smaller):
            genome = self.tidied(smaller[[sizes_of(smaller).argmin()]], np.array([ALL_DIGITS]))[0]
            smaller = self._exact(self._pruned(genome))
            if not len(smaller):
                smaller = self._exact(self._without_phases(genome))
        genome = self._snapped(genome)
        digits = np.arange(1, ALL_DIGITS + 1).repeat(2)
        trials = self.tidied(np.tile(genome, (len(digits), 1)), digits)
        trials[::2, OFFSET] = 0
        columns, targets, _ = self.sample
        exact = errors(trials, self.space.tables.symbols, columns, targets) <= self.tolerance
        best: Array = trials[exact.argmax() if exact.any() else -1]
        return best

    def _exact(self, genomes: Genomes, pinned: Array | None = None) -> Genomes:
        exact: Genomes = genomes[self.fit(genomes, _POLISHING_STEPS, pinned)[0] <= self.tolerance]
        return exact

    def _pruned(self, genome: Array, top: int = 0) -> Genomes:
        """Each program in which a subtree at or under `top` gives way to a subtree of its own."""
        tables = self.space.tables
        spans = census(genome[None], tables).size
        kept = [
            np.r_[:node, inner : inner + spans[inner], node + span : len(spans)]
            for node, span in enumerate(spans[top : top + spans[top]], top)
            for inner in range(node + 1, min(node + span, node + 32))
        ]
        trials = tables.blank(len(kept))
        for trial, nodes in zip(trials, kept, strict=True):
            trial[: len(nodes)] = genome[nodes]
            numbers_of(trial)[: len(nodes)] = numbers_of(genome)[nodes]
        valid: Genomes = trials[census(trials, tables).valid]
        return valid

    def _without_phases(self, genome: Array) -> Genomes:
        """Prunings of variants such as sin for cos and - for +, which a phase may stand for."""
        codes, symbols = self.space.codes, genome[: self.space.max_size]
        swaps = {codes[a]: codes[b] for a, b in _SWAPS if a in codes and b in codes}
        waves = np.flatnonzero(np.isin(symbols, [codes.get("sin", -2), codes.get("cos", -2)]))
        signs = np.flatnonzero(np.isin(symbols, [codes.get("+", -2), codes.get("-", -2)]))
        variants = [self.space.empty()]
        for wave in waves[:_MOST_WAVES]:
            nearest: list[list[int]] = signs[signs < wave][-2:, None].tolist()
            for sign in [[], *nearest]:
                for changed in ([*sign], [wave, *sign]):
                    variant = genome.copy()
                    variant[changed] = [swaps.get(int(code), code) for code in genome[changed]]
                    variants.append(self._pruned(variant, wave + 1))
        return np.vstack(variants)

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

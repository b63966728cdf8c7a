"""Under noise, re-evaluates promising solutions, so that a lucky draw is not reported."""

from dataclasses import dataclass

import numpy as np

from edacore.arrays import Array, Costs, Genomes
from edacore.outputs import RESIDUE, VALUE, VIOLATION, Outputs
from edacore.population import Population
from edacore.problem.base import Problem
from edacore.state import State

SHARE = 0.1
LEAST_ROUND = 4
_CONTENDERS = 8
# The margins, in standard errors, by which a mean is surely good and surely feasible.
_VALUE_MARGIN = 2.0
_CONSTRAINT_MARGIN = 3.0
# The search selects lucky draws, so it has to keep this many deviations inside a constraint.
_SEARCH_MARGIN = 1.5
# Beyond this the squares of draws would overflow.
_LARGEST_DRAW = 1e150


@dataclass
class Race(State):
    """Contenders and their fresh draws. The draw that nominated one is biased, and is left out.

    Attributes:
        counts, means: of each contender's draws.
        squares: their sums of squared deviations.
        nominee: the best draw since the last round.
        credit: the evaluations that the race may spend.
    """

    genomes: Genomes
    counts: Array
    means: Outputs
    squares: Outputs
    nominee: Population
    sign: float
    tolerance: float
    credit: float = 0.0

    @classmethod
    def empty(cls, problem: Problem) -> "Race":
        nothing = Population(problem.space.empty(), np.empty(0))
        draws = np.empty(0), Outputs.failures(0, 1), Outputs.failures(0, 1)
        return cls(nothing.genomes, *draws, nothing, problem.sign, problem.equality_tolerance)

    def observe(self, genomes: Genomes, costs: Costs) -> None:
        self.credit += SHARE * len(costs)
        best = Population(genomes, costs).take(costs.argmin(0, keepdims=True))
        self.nominee = self.nominee.join(best).best(1)

    def due(self) -> int:
        """The evaluations of a round that has been saved up for, or 0."""
        return int(self.credit) if self.credit >= LEAST_ROUND else 0

    def open_round(self) -> None:
        """Let the nominee in, if need be in place of the worst contender."""
        for genome in self.nominee.genomes[self.nominee.costs < np.inf]:
            if not (self.genomes == genome).all(axis=1).any():
                self._keep(np.sort(self._order(surely=1)[: _CONTENDERS - 1]))
                zeros = Outputs(np.zeros((1, self.means.table.shape[1])), self.means.columns)
                self.genomes, self.counts = np.vstack([self.genomes, genome]), np.r_[self.counts, 0]
                self.means, self.squares = self.means.join(zeros), self.squares.join(zeros)

    def close_round(self) -> None:
        self.nominee, self.credit = self.nominee.best(0), 0.0

    @property
    def leader(self) -> int:
        """The index of the contender that is most surely good."""
        return int(self._order(surely=1)[0])

    def hopefuls(self, count: int) -> Array:
        """The contenders to draw `count` times in all: those that may yet prove the best."""
        hopeful = self._order(surely=-1)[:2]
        if self.means.columns.constrained and self.leader != hopeful[0]:
            hopeful[1] = self.leader  # or those right on a constraint would get every draw
        return np.resize(hopeful, count)

    def update(self, drawn: Array, outputs: Outputs) -> None:
        """Add draws of the contenders with these indices, by Welford's method."""
        self.squares.aligned(outputs)
        table, wild = self.means.aligned(outputs), np.zeros(len(self.counts), bool)
        means, squares = (np.nan_to_num(e.table, copy=False) for e in (self.means, self.squares))
        for index, draw in zip(drawn, table, strict=True):
            if np.isnan(draw[[VIOLATION, VALUE]]).any():
                continue
            draw = np.where(np.isnan(draw), means[index], draw)
            wild[index] |= np.abs(draw).max() > _LARGEST_DRAW
            if not wild[index]:
                deviation = draw - means[index]
                self.counts[index] += 1
                means[index] += deviation / self.counts[index]
                squares[index] += deviation * (draw - means[index])
        self._keep(np.flatnonzero(~wild))

    @property
    def deviations(self) -> Outputs:
        """One row: the standard deviation of the noise in each output, pooled over contenders."""
        freedom = max(1, np.maximum(self.counts - 1, 0).sum())
        variances = self.squares.table.sum(axis=0, keepdims=True) / freedom
        return Outputs(np.sqrt(variances), self.squares.columns)

    def cautious(self, outputs: Outputs) -> Outputs:
        """The outputs as the search should rank them, with a margin on each noisy inequality."""
        if not (outputs.columns.constraints and len(self.counts)):
            return outputs
        deviations = Outputs(self.deviations.table_in(outputs.columns), outputs.columns)
        shifted = Outputs(outputs.table.copy(), outputs.columns)
        shifted.constraints[:] += _SEARCH_MARGIN * np.nan_to_num(deviations.constraints)
        shifted.violations[:] += (
            shifted.excess(self.tolerance) - outputs.excess(self.tolerance)
        ).sum(axis=1)
        return shifted

    def ranked(self) -> tuple[Genomes, Outputs, Array]:
        """Contenders with their means and counts of draws, the most surely good first.

        A violation includes the margin, so that only what is surely feasible is called so.
        """
        order = self._order(surely=1)
        order = order[self.counts[order] > 0]
        means = self.means.take(order)
        means.table[:, VIOLATION], means.table[:, RESIDUE] = self._violations(1)[order], 0
        return self.genomes[order], means, self.counts[order]

    def _order(self, surely: int) -> Array:
        """Best first: by the worst (`surely` 1) or the best (-1) that the draws allow."""
        errors = self.deviations.values / np.sqrt(np.maximum(self.counts, 1))
        bounds = self.sign * self.means.values + surely * _VALUE_MARGIN * errors
        return np.lexsort((bounds, self._violations(max(surely, 0)), surely * (self.counts == 0)))

    def _violations(self, surely: int) -> Array:
        errors = self.deviations.table / np.sqrt(np.maximum(self.counts, 1))[:, None]
        margins = Outputs(_CONSTRAINT_MARGIN * errors, self.means.columns)
        over = self.means.constraints + surely * margins.constraints
        # Noise can refute an equality, but never prove one.
        off = np.abs(self.means.equalities) - margins.equalities - self.tolerance
        return np.asarray(np.hstack([over, off]).clip(0).sum(axis=1))

    def _keep(self, rows: Array) -> None:
        self.genomes, self.counts = self.genomes[rows], self.counts[rows]
        self.means, self.squares = self.means.take(rows), self.squares.take(rows)

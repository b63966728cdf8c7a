"""Kernels shaped by the differences between good solutions, which keep many basins alive.

It is differential evolution as a model: current-to-pbest mutation with an archive and adaptive
rates, after Zhang and Sanderson (2009).
"""

import math
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from edacore import Array, Context, Distribution, Genomes, Model, Population, Problem
from edacore_realvalued.kernels.matching import match_rows
from edacore_realvalued.layout import Layout, layout_of

# The columns of rates: the factor on differences, and the part of the variables that change.
_FIRST_RATES = (0.7, 0.9)
_RATE_SPREAD = 0.1
# How far the mean rates move if every offspring succeeds.
_LEARNING = 0.7
# The chance that an unordered variable that changes takes a value that no kernel need have.
_NOVELTY = 0.1
# Invalid solutions are drawn again, so a generation may come from several samples.
_REMEMBERED = 4


@dataclass
class Differences(Distribution):
    """A kernel on each of the `centres`, which are sorted, best first.

    Attributes:
        archive: centres that were displaced, which keep differences wide.
        rates: the means about which each sample draws its own.
        elite: the number of best centres towards which samples move.
        varied: the columns in which centres differ, or else all. Each sample changes one of them.
        drawn: its first few samples, with each row's centre and rates.
    """

    layout: Layout
    centres: Population
    archive: Array
    rates: Array
    elite: int
    varied: Array
    spent: bool
    drawn: list[tuple[Array, Array, Array]] = field(default_factory=list)

    @property
    def collapsed(self) -> bool:
        return self.spent

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        layout, centres = self.layout, self.centres.genomes.astype(np.float64, copy=False)
        rows, pool = len(centres), np.concatenate([centres, self.archive])
        parents = (np.arange(count) + rng.integers(rows)) % rows
        picks = (rng.random((3, count)) * [[self.elite], [rows], [len(pool)]]).astype(np.int64)
        own, (leader, one, other) = centres[parents], pool[picks]
        noise = np.column_stack([rng.standard_cauchy(count), rng.standard_normal(count)])
        rates = np.minimum(np.abs(self.rates + _RATE_SPREAD * noise), 1)
        points = own + rates[:, :1] * (leader - own + one - other)
        # Halfway to a bound, so that kernels near it without piling up on it.
        inside = np.minimum(np.maximum(points, layout.low), layout.high)
        points = np.where(points == inside, points, (own + inside) / 2)
        if layout.discrete.any():
            # Rounding at random lets a small difference move an integer.
            points += layout.discrete * (rng.random(own.shape) - 0.5)
            anywhere = np.floor(rng.random(own.shape) * (layout.high + 1))
            codes = np.where(rng.random(own.shape) < _NOVELTY, anywhere, one)
            points = np.where(layout.nominal, codes, points)
        changing = rng.random(own.shape) < rates[:, 1:]
        changing[np.arange(count), rng.choice(self.varied, count)] = True
        genomes = layout.clipped(np.where(changing, points, own))
        if len(self.drawn) < _REMEMBERED:
            self.drawn.append((genomes.astype(np.float64), parents, rates))
        return genomes


class DifferenceKernels(Model[Differences]):
    """A kernel on each of many solutions, shaped by the differences between them.

    A sample competes only with its own kernel's centre, so that many basins stay alive.
    """

    spaces = ("real", "integer", "mixed")

    elite: float = Field(
        0.2, gt=0, le=1, description="The best part of the kernels, towards which samples move."
    )

    def population(self, problem: Problem) -> int:
        return 20 + int(30 * math.sqrt(problem.space.width))

    def memory(self, problem: Problem, population: int) -> float:
        return 128.0 * population * problem.space.width

    def learn(
        self, selected: Population, previous: Differences | None, context: Context
    ) -> Differences:
        layout, size = layout_of(context), context.deme.size if context.deme else len(selected)
        centres, rates = selected, np.array(_FIRST_RATES)
        archive = np.empty((0, len(layout.low)))
        if previous is not None:
            centres, displaced, rates = _compete(previous, selected, context)
            archive = np.concatenate([displaced, previous.archive])[:size]
        centres = centres.best(size)
        spans = np.ptp(centres.genomes, axis=0)
        spent = layout.has_collapsed(spans, centres.genomes[0], centres.costs)
        elite = math.ceil(self.elite * len(centres))
        varied = np.flatnonzero(spans) if spans.any() else np.arange(len(spans))
        return Differences(layout, centres, archive, rates, elite, varied, spent)


def _compete(
    old: Differences, offspring: Population, context: Context
) -> tuple[Population, Array, Array]:
    """The centres after each offspring has met its own, the displaced ones, and the new rates."""
    centres, genomes = context.rank(old.centres), offspring.genomes.astype(np.float64, copy=False)
    drawn = old.drawn or [(genomes[:0], np.empty(0, int), np.empty((0, 2)))]
    known, parents, rates = map(np.concatenate, zip(*drawn, strict=True))
    origins = match_rows(genomes, known)
    rivals = np.append(parents, 0)[origins]
    # One that repair or a local search has changed meets the nearest centre.
    for row in np.flatnonzero(origins < 0):
        gaps = (centres.genomes - genomes[row]) / np.where(old.layout.span, old.layout.span, 1)
        rivals[row] = (gaps * gaps).sum(axis=1).argmin()
    winners = np.flatnonzero(offspring.costs <= centres.costs[rivals])
    # Of several that beat one centre, the best is written last.
    winners = winners[np.argsort(-offspring.costs[winners], kind="stable")]
    rows, beaten = np.arange(len(centres)), rivals[winners]
    rows[beaten] = len(centres) + winners
    better = origins[winners[offspring.costs[winners] < centres.costs[beaten]]]
    means, good = old.rates, rates[better[better >= 0]]
    if len(good):
        # Weighing factors by themselves offsets the easy successes of short steps.
        aim = np.average(good[:, 0], weights=good[:, 0]), good[:, 1].mean()
        means = means + _LEARNING * len(good) / len(offspring) * (aim - means)
    return centres.join(offspring).take(rows), centres.genomes[beaten], means

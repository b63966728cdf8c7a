"""Vectors of normal distributions that move a little in each generation."""

import numpy as np
from pydantic import Field

from edacore import Context, Population, Problem
from edacore_realvalued.layout import layout_of
from edacore_realvalued.models.gaussian.base import Density, GaussianModel, Scaled
from edacore_realvalued.models.gaussian.moments import mean_and_deviations
from edacore_realvalued.models.gaussian.plain import IndependentNormal


class _Incremental(GaussianModel):
    rate: float = Field(0.1, gt=0, le=1, description="How far one generation moves the model.")
    spread: float = Field(
        0.25, gt=0, le=1, description="The first standard deviation, as a part of each range."
    )

    def population(self, problem: Problem) -> int:
        return 50

    def prior(self, context: Context) -> Scaled:
        """Centred on the best initial solution, or else on the box."""
        layout, given = layout_of(context), context.arrivals.best(1).genomes
        mean = given[0] if len(given) else layout.low + layout.span / 2
        return self.bounded(IndependentNormal(mean, self.spread * layout.span), context)


class Shclvnd(_Incremental):
    """Means move towards the selected; one deviation shrinks. Rudlof and Köppen (1996)."""

    reduction: float = Field(
        0.99, gt=0, le=1, description="The deviation's factor in each generation."
    )

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        old = previous or self.prior(context).density
        mean = old.mean + self.rate * (selected.genomes.mean(axis=0) - old.mean)
        return IndependentNormal(mean, self.reduction * old.deviations)


class Pbilc(_Incremental):
    """Means and a deviation for each variable are learned. Sebag and Ducoulombier (1998).

    The means move towards the two best of the selected, less the worst.
    """

    elite: float = Field(
        0.3, gt=0, le=1, description="The best part of the selected, which gives the deviations."
    )

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        old, layout = previous or self.prior(context).density, layout_of(context)
        ranked = selected.best(len(selected)).genomes
        aim = ranked[0] + ranked[min(1, len(ranked) - 1)] - ranked[-1]
        mean = np.clip(old.mean + self.rate * (aim - old.mean), layout.low, layout.high)
        _, deviations = mean_and_deviations(ranked[: max(2, int(self.elite * len(ranked)))])
        return IndependentNormal(mean, old.deviations + self.rate * (deviations - old.deviations))

"""The first evaluations of `auto`, which go on at random for as long as they look alike."""

from dataclasses import dataclass

import numpy as np

from edacore import Context, Genomes, Steps
from edacore_realvalued.layout import WIDEST_SCALE, layout_of
from edacore_realvalued.local_search.turn import Turn

# So many solutions show whether there are constraints, and whether they lie on a plateau.
_GLANCE = 3
_BATCH_NUMBERS = 2**17


@dataclass(kw_only=True)
class Opening(Turn):
    """Evaluates the `planned` genomes, and then uniform ones while most tie for the best cost.

    On such a plateau, as under a flat penalty, small steps find the edge later than chance does.
    """

    planned: Genomes
    ties: int = 0
    successes: int = 0

    def step(self, rival: float, context: Context) -> Steps[None]:
        context.phase("sample")
        planned, problem = self.planned, context.problem
        if self.evaluations:
            count = min(self.evaluations // 8, _BATCH_NUMBERS // context.space.width)
            yield from self._survey(uniform(max(len(planned), count), context), rival, context)
            return
        # Workers, and users who ask for solutions, may evaluate a whole batch in the time of one.
        serial = context.workers == 1 and not (problem.objective is problem.evaluate is None)
        yield from self._survey(planned[: _GLANCE if serial else None], rival, context)
        # Under constraints a descent does more with the next evaluations.
        if self.finished and self.best.outputs is None and self.evaluations < len(planned):
            yield from self._survey(planned[_GLANCE:], rival, context)

    def _survey(self, genomes: Genomes, rival: float, context: Context) -> Steps[None]:
        before, costs = self.cost, (yield from self.evaluate(genomes, context)).costs
        costs = costs[costs < np.inf]
        self.ties = self.ties * (self.cost == before) + int((costs == self.cost).sum())
        self.successes += len(costs)
        is_level = self.cost == np.inf or 2 * self.ties > max(self.successes, 2)
        # A better solution from elsewhere is off the plateau already.
        self.finished = not is_level or rival < self.cost


def uniform(count: int, context: Context) -> Genomes:
    """Random genomes that pass the problem's test of validity, as far as possible."""
    return context.draw_valid(lambda count: context.space.random(count, context.rng), count)


def bring_near_zero(genomes: Genomes, context: Context) -> None:
    """Redraw at a scale of 1 those reals whose bounds are so wide that they may stand for none."""
    layout = layout_of(context)
    if len(wide := layout.reals[layout.span[layout.reals] > WIDEST_SCALE]):
        drawn = context.rng.standard_normal((len(genomes), len(wide)))
        genomes[:, wide] = drawn.clip(layout.low[wide], layout.high[wide])

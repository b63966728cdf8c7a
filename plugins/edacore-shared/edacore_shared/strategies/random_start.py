"""Random solutions until two differ in cost, which is how a flat penalty is left soonest."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from edacore import Context, Discrete, Genomes, Population, State, Steps
from edacore_shared.local_search.annealer import Annealer
from edacore_shared.local_search.new_chain import STRINGS

# A batch is this part of all before it, so that little is drawn in vain.
_GROWTH, _MOST_DRAWS = 16, 256
# So many equal costs in a row show that most of the space is flat.
_FLAT_DRAWS = 16


@dataclass
class RandomStart(State):
    """`level` is the first solution, `draws` counts them all, and `worst` is their highest cost."""

    draws: int = 0
    level: Population | None = None
    best: Population | None = None
    worst: float = -math.inf

    @property
    def was_flat(self) -> bool:
        if self.level is None or self.best is None or self.draws < _FLAT_DRAWS:
            return False
        return bool(self.best.costs[0] < self.level.costs[0])

    @property
    def constrained(self) -> bool:
        outputs = None if self.best is None else self.best.outputs
        return outputs is not None and outputs.columns.constrained

    def draw(self, known: Population, context: Context) -> Steps[bool]:
        """Evaluate one more batch, and say whether costs differ by now, here or among `known`."""
        context.phase("sample")
        count = max(2 - self.draws, context.workers, min(self.draws // _GROWTH, _MOST_DRAWS))
        genomes = context.draw_valid(lambda rows: context.space.random(rows, context.rng), count)
        if context.space.family in STRINGS:
            _skew(genomes, self.draws, context)
        drawn = yield from context.measure(genomes)
        context.count_candidates(count)
        self.draws, self.worst = self.draws + count, max(self.worst, float(drawn.costs.max()))
        known = drawn.join(known) if len(known) else drawn
        self.level = self.level or known.take(np.array([0]))
        self.best = known.best(1) if known.costs.min() < self.level.costs[0] else self.level
        return bool((known.costs != self.level.costs[0]).any())

    def annealer(self, context: Context, models: bool = True) -> Steps[Annealer]:
        """One at the best solution, which shuns the flat cost if there was one."""
        assert self.best is not None and self.level is not None
        annealer = yield from Annealer.new(self.best, context, models)
        annealer.disorder = self.worst
        if self.was_flat:
            annealer.shun(self.level, context)
        return annealer


def _skew(genomes: Genomes, drawn: int, context: Context) -> None:
    """Give the 9th, 16th, 25th ... draw mostly one value, as a limit on a count may demand."""
    rng, alphabet = context.rng, cast(Discrete, context.space).alphabet
    for root in range(max(3, math.isqrt(drawn) + 1), math.isqrt(drawn + len(genomes)) + 1):
        value, share = rng.integers(alphabet.max()), rng.random() ** (1 / 3)
        chosen = (rng.random(len(alphabet)) < share) & (value < alphabet)
        genomes[root * root - drawn - 1, chosen] = value

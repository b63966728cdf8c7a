"""A pyramid that shares the budget with a second algorithm."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from edacore import Context, Problem, State, Steps, compose
from edacore_bn.strategies.pyramid import Ascent, Pyramid


@dataclass
class Pair(State):
    ascent: Ascent
    partner: Any
    # The evaluations by which the partner is ahead of its share.
    lead: float


class PairedPyramid(Pyramid):
    """A pyramid that takes turns with another algorithm, at equal evaluations.

    Under strong noise single comparisons mean little, and only a model that averages gets on;
    under weak noise the pyramid still finds linkage that such a model misses.
    """

    partner: str | dict[str, Any] = Field("umda", description="A preset, or an algorithm table.")
    head_start: float = Field(
        50, ge=0, le=1e6, description="The partner's first evaluations, for each variable."
    )

    def check(self, problem: Problem) -> None:
        compose(self.partner, problem)

    def start(self, context: Context) -> Any:
        inner = self._inner(context)
        lead = -self.head_start * context.space.width
        return Pair(super().start(context), inner.algorithm.strategy.start(inner), lead)

    def step(self, state: Any, context: Context) -> Steps[None]:
        if state.lead <= 0:
            inner = self._inner(context)
            state.lead += yield from _counted(inner.algorithm.strategy.step(state.partner, inner))
        else:
            state.lead -= yield from _counted(super().step(state.ascent, context))

    def _inner(self, context: Context) -> Context:
        def make() -> Context:
            return context.within(context.problem, compose(self.partner, context.problem))

        return context.derived("partner", make)


def _counted(steps: Steps[None]) -> Steps[int]:
    """Run `steps`, and return the number of rows that it yields."""
    count = 0
    try:
        genomes = next(steps)
        while True:
            count += len(genomes)
            genomes = steps.send((yield genomes))
    except StopIteration:
        return count
    finally:
        steps.close()

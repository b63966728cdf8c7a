"""A pyramid that shares the budget with a second algorithm."""

from typing import Any

from pydantic import Field

from edacore import Context, Problem, Steps, compose
from edacore_bn.strategies.pyramid import Ascent, Pyramid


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

    def step(self, state: Ascent, context: Context) -> Steps[None]:
        partner = context.child(algorithm=self.partner, name="partner")
        own = context.evaluations - partner.evaluations
        behind = partner.evaluations <= own + self.head_start * context.space.width
        if behind and partner.stop_reason is None:
            return partner.step()
        return super().step(state, context)

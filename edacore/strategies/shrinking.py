"""One population that shrinks as the budget is spent."""

from pydantic import Field

from edacore.arrays import Steps
from edacore.contracts.kinds import Context
from edacore.strategies.deme import Deme
from edacore.strategies.growth import shrink
from edacore.strategies.single import Single


class Shrinking(Single):
    """One population whose size falls linearly over the budget: it explores, and then converges.

    Tanabe and Fukunaga (2014). `population` is the first size, which it keeps without a budget.
    """

    objectives = "one"

    last: int = Field(6, ge=2, description="The size at the end of the budget.")

    def step(self, state: Deme, context: Context) -> Steps[None]:
        first = self.first_population(context.problem, context.algorithm)
        shrink(state, first, self.last, context.budget.share_left)
        return super().step(state, context)

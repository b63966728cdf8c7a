"""One population of a fixed size."""

from edacore.arrays import Steps
from edacore.contracts.kinds import Context, Demes, Strategy
from edacore.strategies.deme import Deme


class Single(Strategy, Demes):
    """One population of a fixed size, until it converges."""

    objectives = "any"
    uses = Deme.uses

    def start(self, context: Context) -> Deme:
        return Deme.new(self.first_population(context.problem, context.algorithm), context)

    def step(self, state: Deme, context: Context) -> Steps[None]:
        yield from state.step(context)
        if reason := state.ending:
            context.stop(reason)

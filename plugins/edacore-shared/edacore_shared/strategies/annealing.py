"""Simulated annealing as a whole algorithm."""

from dataclasses import dataclass, field

from pydantic import Field

from edacore import Context, Problem, State, Steps, Strategy
from edacore_shared.local_search.annealer import Annealer
from edacore_shared.local_search.annealing import MODELS, refuse_noise
from edacore_shared.local_search.cooling import Cooling, fitted
from edacore_shared.local_search.moves import Moves
from edacore_shared.local_search.new_chain import sweep_length
from edacore_shared.strategies.random_start import RandomStart

_FIRST_SWEEPS = 64


@dataclass
class Anneals(State):
    start: RandomStart = field(default_factory=RandomStart)
    annealer: Annealer | None = None
    cooling: Cooling | None = None


class Annealing(Strategy):
    """Simulated annealing that sets its own temperature, and a weight for each constraint.

    Each anneal starts from the best solution so far and is twice as long as all before it. Where a
    budget is planned, the last one ends with it. A generation is one temperature.
    """

    models: bool = Field(True, description=MODELS)

    def check(self, problem: Problem) -> None:
        refuse_noise(problem)

    def moves(self, context: Context) -> Moves | None:
        """What is to draw the chain's trials, in place of the usual moves."""
        return None

    def start(self, context: Context) -> Anneals:
        return Anneals()

    def step(self, state: Anneals, context: Context) -> Steps[None]:
        if state.annealer is None:
            if (yield from state.start.draw(context.arrivals, context)):
                state.annealer = yield from state.start.annealer(context, self.models)
                state.annealer.moves = self.moves(context) or state.annealer.moves
            return
        annealer = state.annealer
        annealer.consider(context.take_arrivals(), context)
        if state.cooling is None or state.cooling.finished:
            length = max(_FIRST_SWEEPS * sweep_length(context.space), 2 * context.evaluations)
            state.cooling = Cooling.start(annealer, fitted(length, context), context)
        yield from state.cooling.advance(annealer, context)

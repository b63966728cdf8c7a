"""One population after another, each larger than the last."""

from abc import abstractmethod

from pydantic import Field

from edacore.arrays import Steps
from edacore.contracts.kinds import Algorithm, Context, Demes, Strategy
from edacore.problem.base import Problem
from edacore.strategies.attempt import Attempt
from edacore.strategies.deme import Deme
from edacore.strategies.growth import grown_size

# Members that each climb on their own gain nothing from more company than this.
_MOST_CLIMBERS = 2**12


class _Sequential(Strategy, Demes):
    uses = Deme.uses

    @abstractmethod
    def next_size(self, attempt: Attempt, context: Context) -> int | None:
        """The size of the population that replaces this one, or None while it goes on."""

    def start(self, context: Context) -> Attempt:
        return Attempt.new(self.first_population(context.problem, context.algorithm), context)

    def step(self, state: Attempt, context: Context) -> Steps[None]:
        yield from state.step(context)
        if size := self.next_size(state, context):
            context.count("restarts", 1)
            vars(state).update(vars(Attempt.anywhere(size, context)))


class Restarts(_Sequential):
    """Starts again with a larger population whenever one has collapsed or stagnated.

    Auger and Hansen (2005).
    """

    growth: float = Field(2.0, ge=1, le=16, description="Each size over the one before.")

    def next_size(self, attempt: Attempt, context: Context) -> int | None:
        if not attempt.finished(context):
            return None
        return grown_size(attempt.deme.size, self.growth, context)


class Growing(_Sequential):
    """Runs a population until its best stalls, and then starts afresh with twice as many.

    It suits members that each climb on their own. A `population` that is given does not grow.
    """

    first: int | None = Field(
        None, ge=2, description='The first size if population is "auto"; by default the model\'s.'
    )
    patience: int = Field(500, ge=1, description="Generations without a new best that end one.")

    def first_population(self, problem: Problem, algorithm: Algorithm) -> int:
        if self.first and algorithm.population == "auto":
            return self.first
        return super().first_population(problem, algorithm)

    def next_size(self, attempt: Attempt, context: Context) -> int | None:
        parts, deme = context.algorithm, attempt.deme
        # A local search can still move a population that has converged.
        if attempt.idle < self.patience and (parts.local_search or not deme.ending):
            return None
        growth = 2 if parts.population == "auto" else 1
        return grown_size(deme.size, growth, context, _MOST_CLIMBERS)

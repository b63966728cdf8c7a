"""A cheap function of the user's in place of early evaluations."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import (
    Context,
    Costs,
    Function,
    Genomes,
    InputError,
    Problem,
    State,
    Steps,
    Surrogate,
    Unfit,
    load_function,
)
from edacore_bn.surrogates.inheritance import current_deme


@dataclass
class _Handover(State):
    """The sizes of the populations that still hold estimates."""

    sizes: list[int]


class Cheap(Surrogate):
    """Your own cheap function stands in for the objective in a population's first generations.

    The population is then evaluated truly, so the two need not share a scale.
    """

    function: Function = Field(description='Like the objective. A function, or "file.py:function".')
    vectorized: bool = Field(False, description="The function takes and returns whole batches.")
    generations: int = Field(10, ge=1, description="The first population counts as one.")

    def check(self, problem: Problem) -> None:
        if not callable(load_function(self.function)):
            raise Unfit("function must be given")

    def estimate(self, genomes: Genomes, context: Context) -> Steps[Costs]:
        deme = current_deme(context)
        waiting = context.saved.setdefault("cheap", _Handover([])).sizes
        if deme.age >= self.generations or not len(genomes):
            if deme.size in waiting and len(genomes):
                waiting.remove(deme.size)
                deme.population.costs[:] = yield deme.population.genomes
            return (yield genomes)
        if deme.size not in waiting:
            waiting.append(deme.size)
        if context.problem.repair is not None:
            context.problem.repair(genomes, context.rng)
        costs = self._costs(genomes, context)
        context.count("estimates", len(genomes))
        yield genomes[[costs.argmin()]]  # so that there is always something to report
        return costs

    def _costs(self, genomes: Genomes, context: Context) -> Costs:
        function = context.derived("cheap function", lambda: load_function(self.function))
        solutions = context.space.decode(genomes)
        returned = function(solutions) if self.vectorized else [function(x) for x in solutions]
        try:
            values = np.asarray(returned, np.float64).reshape(len(genomes))
        except (TypeError, ValueError):
            raise InputError(
                "algorithm.surrogate.function must give one number for each solution"
            ) from None
        return np.where(np.isnan(values), np.inf, context.problem.sign * values)

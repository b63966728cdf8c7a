"""Annealing on a black box, as a local search."""

from pydantic import Field

from edacore import Context, Costs, Genomes, LocalSearch, Population, Problem, Steps, Unfit
from edacore_shared.local_search.annealer import Annealer
from edacore_shared.local_search.cooling import Cooling
from edacore_shared.local_search.new_chain import sweep_length

MODELS = "Model the outputs, and evaluate only the moves that the models cannot rule out."


def refuse_noise(problem: Problem) -> None:
    if problem.noisy:
        raise Unfit("annealing cannot work under noise, as one lucky value would hold the chain")


class BlackBoxAnnealing(LocalSearch):
    """Anneals the best solution of each batch. Models and weights last from one to the next."""

    sweeps: float = Field(8, gt=0, le=1e9, description="The length of each anneal.")
    models: bool = Field(True, description=MODELS)

    def check(self, problem: Problem) -> None:
        refuse_noise(problem)

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        batch = (
            (yield from context.evaluate(genomes)) if costs is None else Population(genomes, costs)
        )
        if not len(batch):
            return batch
        row = batch.costs.argmin(0, keepdims=True)
        start = yield from context.measure(batch.genomes[row])  # for its true outputs
        if "black-box-annealing" not in context.saved:
            made = yield from Annealer.new(start, context, self.models)
            context.saved["black-box-annealing"] = made
        annealer = context.saved["black-box-annealing"]
        annealer.best = start
        cooling = Cooling.start(annealer, self.sweeps * sweep_length(context.space), context)
        if annealer.additive.all():
            yield from cooling.advance(annealer, context)
        while not (cooling.finished or annealer.additive.all()):
            yield from cooling.advance(annealer, context)
        batch.put(row, context.rank(annealer.best))
        return batch

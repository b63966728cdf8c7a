"""One search of a portfolio, from its start to its end."""

from dataclasses import dataclass

from edacore import Array, Context, Costs, Genomes, Population, State, Steps


@dataclass
class Turn(State):
    """`genome` is the best solution that it has seen, and `cost` that solution's."""

    genome: Array
    cost: float
    evaluations: int = 0
    finished: bool = False

    def step(self, rival: float, context: Context) -> Steps[None]:
        """Advance a little. `rival` is the best cost from before this turn."""
        raise NotImplementedError

    def evaluate(self, genomes: Genomes, context: Context) -> Steps[Costs]:
        costs = yield genomes
        context.count_candidates(len(costs))
        self.note(Population(genomes, costs))
        return costs

    def note(self, population: Population) -> None:
        self.evaluations += len(population)
        best = population.costs.argmin()
        if population.costs[best] < self.cost:
            self.genome, self.cost = population.genomes[best].copy(), float(population.costs[best])

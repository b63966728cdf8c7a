"""What the searches that a model leads have in common."""

from abc import abstractmethod

from edacore import Context, Costs, Demes, Genomes, LocalSearch, Population, Problem, Steps
from edacore_bn.alphabets import MOST_TRIED, SPACES, require_alphabet
from edacore_bn.local_search.start import with_costs
from edacore_bn.models.families import Families
from edacore_bn.surrogates.fitness_model import Fit, FitnessModel, fit_costs, for_fitting


class ModelLedSearch(LocalSearch):
    """Leaves a first population alone, as there is no model yet."""

    spaces = SPACES
    needs = (Demes,)

    @abstractmethod
    def search(self, offspring: Population, families: Families, context: Context) -> Steps[None]:
        """Improve some of the offspring in place."""

    def check(self, problem: Problem) -> None:
        require_alphabet(problem, MOST_TRIED)

    def memory(self, problem: Problem, population: int) -> float:
        return 50 * population * problem.space.width

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        offspring = yield from with_costs(genomes, costs, context)
        if context.deme is not None and context.deme.age > 0 and context.distribution is not None:
            yield from self.search(offspring, Families.of(context.distribution, context), context)
        return offspring


def fitness_model(
    families: Families, offspring: Population, fit: Fit, context: Context
) -> FitnessModel:
    """Tables over the families, fitted to the population and its offspring."""
    assert context.deme is not None
    return fit_costs(families, for_fitting(context.deme.population.join(offspring), context), fit)


def replace_worst(offspring: Population, newcomer: Population) -> None:
    """Put one solution in the stead of the worst offspring, if it is better."""
    worst = offspring.costs.argmax(0, keepdims=True)
    if newcomer.costs[0] < offspring.costs[worst[0]]:
        offspring.put(worst, newcomer)

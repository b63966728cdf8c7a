"""The replacement that goes with templates."""

from edacore import Context, Population, Replacement


class Pairwise(Replacement):
    """Each offspring replaces the member in its own row, which is its template, unless worse."""

    def replace(
        self, population: Population, offspring: Population, context: Context
    ) -> Population:
        wins = (offspring.costs <= population.costs).nonzero()[0]
        population.put(wins, offspring.take(wins))
        return population

"""The replacement that goes with templates."""

import numpy as np

from edacore import Context, Population, Replacement


class Pairwise(Replacement):
    """Each offspring replaces the member in its own row, which is its template, unless worse."""

    def replace(
        self, population: Population, offspring: Population, context: Context
    ) -> Population:
        wins = offspring.costs <= population.costs
        if population.outputs is None:  # populations start at four, so each call of numpy counts
            np.copyto(population.genomes, offspring.genomes, where=wins[:, None])
            np.copyto(population.costs, offspring.costs, where=wins)
        else:
            population.put(rows := np.flatnonzero(wins), offspring.take(rows))
        return population

"""Replacement by generation or by rank."""

from pydantic import Field

from edacore.contracts.kinds import Context, Replacement
from edacore.population import Population


class Full(Replacement):
    """The offspring become the population."""

    def replace(
        self, population: Population, offspring: Population, context: Context
    ) -> Population:
        return offspring


class Elitist(Replacement):
    """The best part of the population survives, and offspring take the other places."""

    fraction: float = Field(
        0.5, ge=0, lt=1, description="The part that survives. The best solution always does."
    )

    def offspring_count(self, size: int) -> int:
        return size - max(1, int(self.fraction * size))

    def replace(
        self, population: Population, offspring: Population, context: Context
    ) -> Population:
        # Offspring come first, so that they win ties and a plateau can be crossed.
        return offspring.join(population.best(len(population) - len(offspring)))

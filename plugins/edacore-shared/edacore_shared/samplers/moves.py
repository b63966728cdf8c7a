"""Samplers that draw some offspring from the model, and make the rest by small moves."""

import numpy as np
from pydantic import Field

from edacore import Context, ExactSampling, Genomes, Mixed, Population, Sampler


class ModelAndMoves(Sampler):
    """Draws from the model, or moves a good member of the population to a neighbour."""

    objectives = "any"
    needs = (ExactSampling,)

    moves: float = Field(0.75, ge=0, lt=1, description="The share of offspring that are moves.")

    def sample(
        self, distribution: ExactSampling, count: int, population: Population, context: Context
    ) -> Genomes:
        rng = context.rng
        if not len(population):
            return distribution.sample(count, rng)
        one, other = rng.integers(len(population), size=(2, count))
        winners = np.where(population.costs[one] <= population.costs[other], one, other)
        genomes, moved = population.genomes.take(winners, axis=0), rng.random(count) < self.moves
        if moved.any():
            genomes[moved] = context.space.neighbours(genomes[moved], rng)
        if not moved.all():
            drawn = distribution.sample(int((~moved).sum()), rng)
            genomes[~moved] = self.combined(genomes[~moved], drawn, context)
        return np.asarray(genomes)

    def combined(self, parents: Genomes, drawn: Genomes, context: Context) -> Genomes:
        """The offspring of members of the population and of as many samples."""
        return drawn


class OneMember(ModelAndMoves):
    """Draws one member of a good solution again from the model, while its other members stay."""

    spaces = ("composite", "mixed")

    def combined(self, parents: Genomes, drawn: Genomes, context: Context) -> Genomes:
        space = context.space
        assert isinstance(space, Mixed)
        active = np.column_stack(list(space.active_members(parents).values()))
        chosen = (active * (1 + context.rng.random(active.shape))).argmax(axis=1)
        widths = [member.width for member in space.members.values()]
        owners = np.arange(len(widths)).repeat(widths)
        return np.where(owners == chosen[:, None], drawn, parents)

"""Where searches start from."""

from edacore import Context, Costs, Genomes, Population, Steps


def with_costs(genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
    """The rows, evaluated if need be. They carry no outputs, so they may be changed in place."""
    costs = (yield from context.evaluate(genomes)).costs if costs is None else costs
    return Population(genomes, costs)


def random_genomes(count: int, context: Context) -> Genomes:
    """Uniform among those that the problem does not reject out of hand."""
    return context.draw_valid(lambda more: context.space.random(more, context.rng), count)

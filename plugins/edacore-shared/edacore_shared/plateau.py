"""Random sampling for as long as random solutions all look alike."""

from edacore import Context, Population, Steps


def leave_plateau(count: int, population: Population, context: Context) -> Steps[Population | None]:
    """`count` random offspring if the population is on a plateau, and otherwise None.

    A plateau is a best cost that most random solutions share, as under a flat penalty. Small
    changes would leave it later than independent draws do.
    """
    if context.deme is not None and context.deme.age == 1:
        _survey(population, population.costs.min(), context)
    level = context.saved.get("plateau")
    if level is None or not len(population) or level != population.costs.min():
        return None
    genomes = context.draw_valid(lambda rows: context.space.random(rows, context.rng), count)
    drawn = yield from context.develop(genomes)
    _survey(drawn, level, context)
    return drawn


def _survey(drawn: Population, level: float, context: Context) -> None:
    is_flat = 2 * (drawn.costs == level).sum() > len(drawn)
    context.saved["plateau"] = float(level) if is_flat else None

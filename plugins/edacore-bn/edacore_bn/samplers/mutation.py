"""Mutation that the model follows up (Handa, 2007)."""

from pydantic import Field

from edacore import Context, Genomes, Population, Sampler
from edacore_bn.alphabets import SPACES
from edacore_bn.models.tables import Mutation


class ResampledMutation(Sampler):
    """Mutates variables, and draws all that depend on them afresh, given the new values."""

    spaces = SPACES
    needs = (Mutation,)

    rate: float | None = Field(
        None, ge=0, le=1, description="Each variable's chance to mutate. By default 1 / variables."
    )

    def sample(
        self, distribution: Mutation, count: int, population: Population, context: Context
    ) -> Genomes:
        # Values that would be drawn again need no first draw, so one ancestral pass does it all.
        rate = 1 / context.space.width if self.rate is None else self.rate
        return distribution.mutated(rate).sample(count, context.rng)

"""Models of one normal distribution, estimated afresh in each generation."""

from pydantic import Field

from edacore import Array, Context, Population, Problem
from edacore_realvalued.metrics.gaussian import GaussianMetric
from edacore_realvalued.models.gaussian.base import Density, GaussianModel
from edacore_realvalued.models.gaussian.chains import Chains, partition
from edacore_realvalued.models.gaussian.grouping import learn_groups
from edacore_realvalued.models.gaussian.moments import mean_and_deviations, standardize
from edacore_realvalued.models.gaussian.network import learn_network
from edacore_realvalued.models.gaussian.normal import Normal
from edacore_realvalued.models.gaussian.plain import FullNormal, IndependentNormal

# A full covariance's default population is cut to this many numbers, or to a network's size.
_MOST_NUMBERS = 5_000_000


class GaussianUnivariate(GaussianModel):
    """An independent normal distribution for each variable, as in UMDAc."""

    def population(self, problem: Problem) -> int:
        return 50 + int(30 * problem.space.width**0.5)

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        return IndependentNormal(*mean_and_deviations(selected.genomes))


class GaussianFull(GaussianModel):
    """A normal distribution with a full covariance matrix, as in EMNA and AMaLGaM."""

    def population(self, problem: Problem) -> int:
        # AMaLGaM's guideline. Without its scaling, the estimate needs far more to stay wide.
        width = problem.space.width
        size = (17 + int(3 * width**1.5)) * (1 if self.variance_scaling else 8)
        return min(size, max(_MOST_NUMBERS // width, super().population(problem)))

    def memory(self, problem: Problem, population: int) -> float:
        return super().memory(problem, population) + 32 * problem.space.width**2

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        return FullNormal.fit(standardize(selected.genomes))


class GaussianNetwork(GaussianModel):
    """A Gaussian network, as in EGNA: each variable is normal about a linear sum of its parents."""

    uses = {"metric": "bge", "restriction": "none"}
    needs = (GaussianMetric,)

    max_parents: int = Field(8, ge=0, le=256, description="The most parents of one variable.")

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        return self.network(selected.genomes, context)

    def network(self, rows: Array, context: Context) -> Normal:
        """The network, with its parameters, that fits these solutions."""
        data = standardize(rows)
        return Normal.fit(data, learn_network(data.columns, self.max_parents, context))


class GaussianProduct(GaussianModel):
    """Independent groups of variables, each with a joint normal distribution, as in IDEA."""

    uses = {"restriction": "none"}

    max_size: int = Field(8, ge=1, le=256, description="The most variables in one group.")
    penalty: float = Field(
        1.0, ge=0, le=1e3, description="For each covariance, in units of log(solutions) / 2."
    )

    def memory(self, problem: Problem, population: int) -> float:
        return super().memory(problem, population) + 24 * problem.space.width**2

    def estimate(self, selected: Population, previous: Density | None, context: Context) -> Density:
        data = standardize(selected.genomes)
        labels = learn_groups(data.columns, self.max_size, self.penalty, context)
        return Normal.fit(data, Chains.of_groups(partition(labels)))

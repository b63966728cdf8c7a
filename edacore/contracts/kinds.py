"""The contract of each kind of component."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple

from pydantic import Field
from typing_extensions import TypeVar

from edacore.components.base import Component
from edacore.contracts.capabilities import ExactSampling
from edacore.contracts.distribution import Distribution, FittedModel
from edacore.population import Array, Costs, Genomes, Population, Steps

if TYPE_CHECKING:
    from edacore.config.compose import Algorithm
    from edacore.engine.context import Context
    from edacore.problem.base import Problem
    from edacore.problem.graph import Graph
    from edacore.spaces.base import Space

D = TypeVar("D", bound=Distribution, default=Any)


class ProblemSpec(Component):
    """The `[problem]` table: options from which a `Problem` is built."""

    kind: ClassVar[str] = "problem"
    default_name = "custom"

    black_box: bool = Field(False, description="Hide the problem's structure from the algorithm.")

    @abstractmethod
    def build(self) -> Problem: ...

    @classmethod
    def recognises(cls, file: Path) -> bool:
        """Whether `edacore solve` may take this file for such a problem without being told."""
        return False


class Strategy(Component):
    """Owns populations and steps them."""

    kind: ClassVar[str] = "strategy"
    objectives: ClassVar[str] = "one"

    @abstractmethod
    def start(self, context: Context) -> Any:
        """The first state: a `State` that holds all that changes during the run."""

    @abstractmethod
    def step(self, state: Any, context: Context) -> Steps[None]:
        """Advance `state` in place by one generation."""

    def first_population(self, problem: Problem, algorithm: Algorithm) -> int:
        """The size that it starts with, for which memory is checked before the run."""
        size = getattr(algorithm, "population", "auto")
        if isinstance(size, int):
            return size
        return algorithm.model.population(problem) if hasattr(algorithm, "model") else 1

    def memory(self, problem: Problem, population: int) -> float:
        # The population, the selected, the offspring and a working copy.
        return 4 * population * (problem.space.width * problem.space.dtype.itemsize + 16)


class Selection(Component):
    kind: ClassVar[str] = "selection"
    objectives: ClassVar[str] = "one"

    @abstractmethod
    def select(self, population: Population, context: Context) -> Population:
        """The solutions from which the model learns."""


class Model(Component, Generic[D]):
    """Learns a distribution of type `D`, as in `class Coins(Model[Heads])`.

    It offers the capabilities of `D`. Without a `D` it is taken to offer `ExactSampling`.
    """

    kind: ClassVar[str] = "model"

    @classmethod
    def offering_types(cls) -> tuple[type, ...]:
        for base in cls.__mro__:
            for learned in vars(base).get("__pydantic_generic_metadata__", {}).get("args", ()):
                if isinstance(learned, type) and issubclass(learned, Distribution):
                    return cls, learned
        return cls, ExactSampling

    @abstractmethod
    def learn(self, selected: Population, previous: D | None, context: Context) -> D:
        """A new distribution. `previous` is the same population's last one: leave it unchanged."""

    def prior(self, context: Context) -> D | None:
        """Where an incremental model starts. None draws the first population uniformly."""
        return None

    def population(self, problem: Problem) -> int:
        """The size with which `population = "auto"` starts."""
        return 32

    def fit(
        self, data: Any, space: Space | None = None, *, seed: int | None = None, **parts: Any
    ) -> FittedModel:
        """Learn from rows of solutions, outside any run. `parts` may give a metric or restriction.

        Without `space`, integers are taken as categories, and floats as reals.
        """
        from edacore.engine.fitting import fit

        return fit(self, data, space, seed, parts)


class Metric(Component):
    """Scores model structures. What it `offers` says which models can use it."""

    kind: ClassVar[str] = "metric"


class ScoreTables(NamedTuple):
    """A variable's score in one context is `total[sum(counts)] + sum(cell[counts]) - penalty`."""

    cell: Array
    total: Array
    penalty: float


class CountMetric(Metric):
    """A metric over discrete counts. Higher is better."""

    offers = ("count-scores",)

    @abstractmethod
    def tables(self, rows: int, values: int, contexts: float) -> ScoreTables:
        """Tables for counts from 0 to `rows`, for a variable with this many `values`.

        The context is one of `contexts` equally likely ones: the configurations of the
        variable's parents, or 2**depth for a leaf of a decision tree.
        """


class Restriction(Component):
    """Forbids or discourages dependencies between pairs of variables."""

    kind: ClassVar[str] = "restriction"

    def allowed(self, problem: Problem) -> Graph | None:
        """The pairs of variables that a model may connect. None for all."""
        return None

    def allowed_now(self, context: Context) -> Graph | None:
        """For limits that change during a run. After a change, call `context.forget`."""
        return self.allowed(context.problem)

    def bias(self, pairs: Array, context: Context) -> Array | None:
        """Log priors, at most 0, of rows (parent, child). Only models with "pair-bias" ask.

        Column `k` is for a pair that the model has used `k` times, and the last for any more.
        """
        return None

    def review(self, selected: Population, context: Context) -> None:
        """Called before each model is learned, by strategies that offer "demes"."""

    def finish(self, context: Context) -> None:
        """Called once the run has ended, unless by an error."""


class Seeding(Component):
    kind: ClassVar[str] = "seeding"

    @abstractmethod
    def seed(self, genomes: Genomes, context: Context) -> None:
        """Overwrite some of a first population's random genomes, before they are developed."""


class Sampler(Component):
    """Makes offspring. Implement `sample`, or `offspring` if that takes objective values."""

    kind: ClassVar[str] = "sampler"
    objectives: ClassVar[str] = "one"

    def sample(
        self, distribution: Any, count: int, population: Population, context: Context
    ) -> Genomes:
        raise NotImplementedError

    def offspring(
        self, distribution: Any, count: int, population: Population, context: Context
    ) -> Steps[Population]:
        """`population` is empty in the first generation of a model that has a prior."""
        return context.develop(self.sample(distribution, count, population, context))


class LocalSearch(Component):
    kind: ClassVar[str] = "local_search"
    objectives: ClassVar[str] = "one"

    @abstractmethod
    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        """Improve the rows, in place if that suits. `costs` is None if they are unevaluated."""


class Surrogate(Component):
    """Stands in for the objective. Its estimates steer the search but are never reported."""

    kind: ClassVar[str] = "surrogate"
    objectives: ClassVar[str] = "one"

    @abstractmethod
    def estimate(self, genomes: Genomes, context: Context) -> Steps[Costs]:
        """Costs for all rows. It yields those that it wants evaluated truly."""


class Replacement(Component):
    kind: ClassVar[str] = "replacement"
    objectives: ClassVar[str] = "one"

    @abstractmethod
    def replace(
        self, population: Population, offspring: Population, context: Context
    ) -> Population:
        """The next population. It may be `population`, changed in place."""

    def offspring_count(self, size: int) -> int:
        """How many offspring a population of this size gets."""
        return size

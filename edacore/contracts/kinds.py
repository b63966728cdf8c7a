"""The contract of each kind of component, and the algorithm and context that join them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Literal, TypeAlias

from typing_extensions import TypeVar

from edacore.arrays import Array, Costs, Genomes, Steps
from edacore.components.base import Component, as_config
from edacore.components.capability import capability
from edacore.contracts.capabilities import ExactSampling
from edacore.contracts.distribution import Distribution
from edacore.contracts.metrics import Metric
from edacore.contracts.run_view import RunView
from edacore.outputs import Outputs
from edacore.plugins.registry import Registry
from edacore.population import Population
from edacore.problem.base import Problem
from edacore.problem.graph import Graph
from edacore.spaces.base import Space

# Turns a child run's genomes into its parent's.
Lift: TypeAlias = Callable[[Genomes], Genomes]
# The engine, which builds on these contracts, also serves them outside a run.
_OUTSIDE_A_RUN = "edacore.engine.fitting"
D = TypeVar("D", bound=Distribution, default=Any)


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


@capability
class Demes:
    """A further base for a strategy that steps `Deme`s, so that `context.deme` is always set."""


class Ranking(Component):
    """Orders solutions under constraints, in place of the run's rule that feasible ones go first.

    It steers the search alone. What a run reports always follows that rule.
    """

    kind: ClassVar[str] = "ranking"
    objectives: ClassVar[str] = "one"

    @abstractmethod
    def costs(self, outputs: Outputs, context: Context) -> Costs:
        """A cost for each row. What it gives for a row that has failed is ignored."""

    def review(self, population: Population, context: Context) -> None:
        """Called before each selection, to adapt what it keeps in `context.saved`."""


class Selection(Component):
    """Chooses the solutions from which a model learns."""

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
    ) -> Any:
        """The `FittedModel` of rows of solutions. `parts` may give a metric or restriction.

        Without `space`, integers are taken as categories, and floats as reals. A data frame's
        columns name the variables.
        """
        return resolve_name(_OUTSIDE_A_RUN).fit(self, data, space, seed, parts)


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
        """Called before each model is learned, by strategies that offer `Demes`."""

    def finish(self, context: Context) -> None:
        """Called once the run has ended, unless by an error."""


class Seeding(Component):
    """Puts knowledge into a first population."""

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
        """`count` genomes, from the model's distribution and perhaps from the population."""
        raise NotImplementedError

    def offspring(
        self, distribution: Any, count: int, population: Population, context: Context
    ) -> Steps[Population]:
        """`population` is empty in the first generation of a model that has a prior."""
        return context.develop(self.sample(distribution, count, population, context))


class LocalSearch(Component):
    """Improves each sample. One that `perturbs` may also leave a solution worse."""

    kind: ClassVar[str] = "local_search"
    perturbs: ClassVar[bool] = False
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
    """Decides which parents and offspring make the next population."""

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


class Proposer(Component):
    """Makes solutions for idle workers. Implement `propose`, or `fill` if that takes their values.

    It learns from `context.history`. Its improvements reach the strategy as arrivals.
    """

    kind: ClassVar[str] = "proposer"
    objectives: ClassVar[str] = "one"

    def propose(self, count: int, context: Context) -> Genomes:
        """`count` genomes that are worth evaluating beside those in flight."""
        raise NotImplementedError

    def fill(self, count: int, context: Context) -> Steps[None]:
        """A task for `count` idle workers. Several may be under way at once."""
        yield self.propose(count, context)


KINDS: dict[str, type[Component]] = {
    "strategy": Strategy,
    "seeding": Seeding,
    "ranking": Ranking,
    "selection": Selection,
    "model": Model,
    "metric": Metric,
    "restriction": Restriction,
    "sampler": Sampler,
    "local_search": LocalSearch,
    "surrogate": Surrogate,
    "replacement": Replacement,
    "proposer": Proposer,
}


class Algorithm:
    """The parts of an algorithm. One that no other part `uses` is absent, or has its default."""

    preset: str | None = None
    population: int | Literal["auto"]
    strategy: Strategy
    seeding: Seeding | None = None
    ranking: Ranking | None = None
    selection: Selection
    model: Model
    metric: Any
    restriction: tuple[Restriction, ...] = ()
    sampler: Sampler
    local_search: tuple[LocalSearch, ...] = ()
    surrogate: Surrogate | None = None
    replacement: Replacement
    proposer: Proposer | None = None

    def components(self) -> Iterator[tuple[str, Component]]:
        """Each component with its key."""
        for key, value in vars(self).items():
            for part in value if isinstance(value, tuple) else [value]:
                if key in KINDS and part is not None:
                    yield key, part

    def memory(self, problem: Problem, population: int) -> float:
        """Roughly the most bytes that one population of this size takes."""
        return sum(part.memory(problem, population) for _, part in self.components())

    def as_config(self, registry: Registry) -> dict[str, Any]:
        """The table that would make it again."""
        order = [key for key in ("preset", "population", *KINDS) if key in vars(self)]
        table = {key: as_config(getattr(self, key), registry) for key in order}
        return {key: "none" if value in (None, []) else value for key, value in table.items()}


class Context(RunView):
    """A component's view of its run, or of its child run, with the algorithm that it is part of."""

    algorithm: Algorithm

    @staticmethod
    def standalone(problem: Problem, algorithm: Algorithm, seed: int | None) -> Context:
        """A context outside any run, for calling components directly."""
        context: Context = resolve_name(_OUTSIDE_A_RUN).standalone(problem, algorithm, seed)
        return context

    @abstractmethod
    def child(
        self,
        problem: Problem | None = None,
        algorithm: Any = None,
        *,
        name: str = "",
        lift: Lift | None = None,
    ) -> Context:
        """A run within this one, with its own random stream, state and end.

        It is checkpointed with its parent, and the same name gives the same child again.

        Args:
            problem: by default this run's. Whatever the child yields, this run evaluates.
            algorithm: a preset's name, a table or an `Algorithm`; by default this run's.
            name: tells it from this run's other children.
            lift: turns its genomes into this run's, if the spaces differ.
        """

    @abstractmethod
    def end_child(self, name: str = "") -> None:
        """Forget a child, so that its name gives a new one."""

    @abstractmethod
    def step(self) -> Steps[None]:
        """Run one generation of a child's strategy, unless that has ended."""

    @abstractmethod
    def offer(self, population: Population) -> None:
        """Add evaluated solutions to the `arrivals`."""

    @property
    @abstractmethod
    def stop_reason(self) -> str | None:
        """Why its strategy has ended it, if so."""

    @property
    @abstractmethod
    def evaluations(self) -> int:
        """The run's evaluations so far; of a child, the solutions that it has asked for."""

    @property
    @abstractmethod
    def best(self) -> Population:
        """Its best solution under the run's own ranking, or none. Only for one objective."""

"""The context of a run and of each of its child runs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NoReturn, TypeVar

import numpy as np

from edacore.arrays import Array, Costs, Genomes, Steps
from edacore.config.compose import compose
from edacore.contracts.distribution import Distribution
from edacore.contracts.kinds import Algorithm, Context, Lift
from edacore.contracts.run_view import Budget, History
from edacore.engine.limits import Halt
from edacore.engine.run import Run
from edacore.engine.together import together
from edacore.plugins.registry import Registry
from edacore.population import Population
from edacore.problem.base import Problem
from edacore.problem.graph import Graph
from edacore.state import State

T = TypeVar("T")

_MOST_REDRAWS = 100


class _Ended(Exception):
    """Ends the innermost run that is being stepped. Its argument is the reason."""


@dataclass(slots=True)
class Scope(State):
    """What a checkpoint keeps of one run, or child run, and of its children."""

    rng: np.random.Generator
    arrivals: Population
    best: Population
    started: bool = False
    strategy_state: Any = None
    stop_reason: str | None = None
    evaluations: int = 0
    distribution: Distribution | None = None
    saved: dict[str, Any] = field(default_factory=dict)
    children: dict[str, "Scope"] = field(default_factory=dict)

    @classmethod
    def new(cls, problem: Problem, rng: np.random.Generator) -> "Scope":
        nothing = Population(problem.space.empty(), np.empty(0))
        return cls(rng, nothing, nothing)


class RunContext(Context):
    """See `Context` for what each member does."""

    def __init__(
        self, run: Run, scope: Scope, problem: Problem, algorithm: Algorithm, registry: Registry
    ) -> None:
        self.problem, self.space, self.algorithm = problem, problem.space, algorithm
        self.rng, self.saved, self.deme = scope.rng, scope.saved, None
        self.scope = scope
        self._run, self._ledger, self._registry = run, run.ledger, registry
        self._derived: dict[str, Any] = {}
        self._children: dict[str, tuple[Any, RunContext]] = {}
        self._is_child = False
        self._lift: Lift | None = None
        # Whether its genomes are the run's, so that results may show its models and populations.
        self._shown = True

    def child(
        self,
        problem: Problem | None = None,
        algorithm: Any = None,
        *,
        name: str = "",
        lift: Lift | None = None,
    ) -> "RunContext":
        problem = problem or self.problem
        given, child = self._children.get(name, (None, None))
        if child is None or child.problem is not problem or given != algorithm:
            if name not in self.scope.children:
                stream = np.random.default_rng(self.rng.bit_generator.random_raw(2))
                self.scope.children[name] = Scope.new(problem, stream)
            parts = algorithm or self.algorithm
            if not isinstance(parts, Algorithm):
                parts = compose(parts, problem, self._registry, opening=False)
            child = RunContext(self._run, self.scope.children[name], problem, parts, self._registry)
            self._children[name] = algorithm, child
        child._is_child, child._lift, child._shown = True, lift, self._shown and lift is None
        return child

    def end_child(self, name: str = "") -> None:
        self.scope.children.pop(name, None)
        self._children.pop(name, None)

    def family(self) -> Iterator["RunContext"]:
        """Itself, and the descendants that have an algorithm of their own."""
        yield self
        for _, child in self._children.values():
            yield from (each for each in child.family() if each.algorithm is not self.algorithm)

    def step(self) -> Steps[None]:
        plain = not self._is_child and self.algorithm.ranking is None
        return self._step() if plain else self._mediated(self._step())

    def _step(self) -> Steps[None]:
        scope, strategy = self.scope, self.algorithm.strategy
        if scope.stop_reason is not None:
            return
        try:
            if not scope.started:
                scope.strategy_state, scope.started = strategy.start(self), True
            yield from strategy.step(scope.strategy_state, self)
        except _Ended as ended:
            scope.stop_reason = ended.args[0]
        if self._shown and self.deme is not None:
            self._run.deme = self.deme

    def _mediated(self, steps: Steps[None]) -> Steps[None]:
        """Lift what `steps` yields, keep its count and its best, and rank what it is sent."""
        scope = self.scope
        try:
            genomes = next(steps)
            while True:
                if self._lift is not None:
                    self.space.repair(genomes, self.rng)
                costs = yield genomes if self._lift is None else self._lift(genomes)
                if self._is_child:
                    scope.evaluations += len(genomes)
                    self._note_best(genomes)
                if self.algorithm.ranking is not None and self._run.answer[1].columns.constrained:
                    costs = self.rank(Population(genomes, costs, None, self._run.answer[1])).costs
                genomes = steps.send(costs)
        except StopIteration:
            return
        finally:
            steps.close()

    def _note_best(self, genomes: Genomes) -> None:
        scope, (costs, outputs) = self.scope, self._run.answer
        if costs.ndim == 1 and len(costs):
            row = costs.argmin(0, keepdims=True)
            if not len(scope.best) or costs[row[0]] < scope.best.costs[0]:
                constrained = outputs if outputs.columns.constrained else None
                scope.best = Population(genomes, costs, None, constrained).take(row)

    def stop(self, reason: str) -> NoReturn:
        raise _Ended(reason)

    @property
    def stop_reason(self) -> str | None:
        return self.scope.stop_reason

    @property
    def evaluations(self) -> int:
        return self.scope.evaluations if self._is_child else self._ledger.evaluations

    @property
    def best(self) -> Population:
        return self.scope.best if self._is_child else self._run.best.best(1)

    def offer(self, population: Population) -> None:
        self.scope.arrivals = self.scope.arrivals.join(population)

    @property
    def arrivals(self) -> Population:
        return self.scope.arrivals

    @property
    def initial_draws(self) -> Genomes:
        own = self._shown and self.space == self._run.problem.space
        return self._run.initial_draws if own else self.space.empty()

    def take_arrivals(self) -> Population:
        arrivals = self.scope.arrivals
        if len(arrivals):
            self.scope.arrivals = arrivals.best(0)
            return self.rank(arrivals)
        return arrivals

    def evaluate(self, genomes: Genomes, work: Array | None = None) -> Steps[Population]:
        if work is not None and (covered := self._run.limits.charge_rows(work)) < len(work):
            yield genomes[:covered]
            self.charge(math.inf)
        if (surrogate := self.algorithm.surrogate) is not None:
            return Population.of(genomes, (yield from surrogate.estimate(genomes, self)))
        costs = yield genomes
        outputs = self._run.answer[1]
        return Population.of(genomes, costs, outputs if outputs.columns.constrained else None)

    def measure(self, genomes: Genomes) -> Steps[Population]:
        yield genomes
        return Population.of(genomes, *self._run.answer)

    def rank(self, population: Population) -> Population:
        ranking, outputs = self.algorithm.ranking, population.outputs
        if ranking is None or outputs is None or not outputs.columns.constrained:
            return population
        costs = np.where(population.costs < np.inf, ranking.costs(outputs, self), np.inf)
        return Population(population.genomes, costs, None, outputs)

    def develop(self, genomes: Genomes) -> Steps[Population]:
        ledger, searches = self._ledger, self.algorithm.local_search
        calls_before = ledger.calls
        try:
            if not searches:
                developed = yield from self.evaluate(genomes)
            else:
                self.space.repair(genomes, self.rng)
                if self.problem.repair is not None:
                    self.phase("repair")
                    self.problem.repair(genomes, self.rng)
            costs: Costs | None = None
            for search in searches:
                self.phase("local_search")
                developed = yield from search.improve(genomes, costs, self)
                genomes, costs = developed.genomes, developed.costs
        except (GeneratorExit, Halt):
            ledger.candidates += min(len(genomes), ledger.calls - calls_before)
            raise
        ledger.candidates += len(genomes)
        return developed

    def together(self, *steps: Steps[T]) -> Steps[list[T]]:
        return together(steps, self._run)

    def charge(self, evaluations: float) -> None:
        self._run.limits.charge(evaluations)

    def is_feasible(self, costs: Costs) -> Array:
        return self._run.books.ranking.is_feasible(costs)

    def draw_valid(self, draw: Callable[[int], Genomes], count: int) -> Genomes:
        genomes, valid = draw(count), self.problem.valid
        if valid is None or self.problem.repair is not None:  # repair comes before the test
            return genomes
        rejected = np.arange(count)
        for _ in range(_MOST_REDRAWS):
            redrawn = genomes[rejected]
            self.space.repair(redrawn, self.rng)
            genomes[rejected] = redrawn
            if not len(rejected := rejected[~valid(redrawn)]):
                break
            genomes[rejected] = draw(len(rejected))
        return genomes

    @property
    def history(self) -> History:
        return self._run

    @property
    def budget(self) -> Budget:
        settings = self._ledger.settings
        return Budget(
            self._ledger.evaluations, settings.planned, settings.has_target, settings.hurried
        )

    @property
    def workers(self) -> int:
        return self._ledger.settings.workers

    @property
    def asynchronous(self) -> bool:
        return self._ledger.settings.asynchronous

    @property
    def improved_at(self) -> int:
        return self._ledger.improved_at

    @property
    def allowed(self) -> Graph | None:
        def intersect() -> Graph | None:
            limits = (each.allowed_now(self) for each in self.algorithm.restriction)
            graphs = [graph for graph in limits if graph is not None]
            return reduce(Graph.intersection, graphs) if graphs else None

        return self.derived("allowed", intersect)

    @property
    def distribution(self) -> Distribution | None:
        return self.scope.distribution

    @distribution.setter
    def distribution(self, distribution: Distribution | None) -> None:
        self.scope.distribution = distribution
        if self._shown:
            self._ledger.distribution = distribution
            self._ledger.best_distribution = self._ledger.best_distribution or distribution

    def derived(self, key: str, make: Callable[[], T], *, lasting: bool = False) -> T:
        if lasting:
            return self._run.lasting(key, make)
        if key not in self._derived:
            self._derived[key] = make()
        value: T = self._derived[key]
        return value

    def forget(self) -> None:
        self._derived.clear()

    def phase(self, name: str) -> None:
        self._run.clock.switch(name)

    def count(self, name: str, amount: float) -> None:
        self._ledger.counters[name] = self._ledger.counters.get(name, 0) + amount

    def count_candidates(self, count: int) -> None:
        self._ledger.candidates += count

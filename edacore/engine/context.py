"""What a component may see of, and do to, the run that it is part of."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from edacore.config.schema import Stop
from edacore.engine.clock import Clock
from edacore.engine.ledger import Halt, Ledger
from edacore.engine.limits import Limits
from edacore.population import Array, Costs, Genomes, Population, Steps
from edacore.problem.graph import Graph

if TYPE_CHECKING:
    from edacore.config.compose import Algorithm
    from edacore.contracts.distribution import Distribution
    from edacore.problem.base import Problem
    from edacore.strategies.deme import Deme

T = TypeVar("T")


class Context:
    """
    Attributes:
        rng: the run's only source of randomness.
        deme: the population that is being stepped, if the strategy keeps such.
    """

    def __init__(
        self, problem: Problem, algorithm: Algorithm, rng: np.random.Generator, limits: Limits
    ) -> None:
        self.problem = problem
        self.space = problem.space
        self.algorithm = algorithm
        self.rng = rng
        self.deme: Deme | None = None
        self._limits = limits
        self._ledger = limits.ledger
        self._derived: dict[str, Any] = {}
        self._lasting: dict[str, Any] = {}

    @classmethod
    def standalone(cls, problem: Problem, algorithm: Algorithm, seed: int | None) -> Context:
        """A context outside any run, for calling components directly."""
        ledger = Ledger(Population(problem.space.empty(), np.empty(0)))
        limits = Limits(Stop(), problem, ledger, Clock())
        return cls(problem, algorithm, np.random.default_rng(seed), limits)

    def within(self, problem: Problem, algorithm: Algorithm | None = None) -> Context:
        """A context for borrowed parts that work on another space, within the same run."""
        inner = copy.copy(self)
        inner.problem, inner.space, inner._derived = problem, problem.space, {}
        inner.algorithm = algorithm or self.algorithm
        return inner

    def derived(self, key: str, make: Callable[[], T], *, lasting: bool = False) -> T:
        """`make()`, computed once. It is not checkpointed, so it must not use `rng`.

        A `lasting` value depends on `key` alone: inner contexts share it, and it is not forgotten.
        """
        known = self._lasting if lasting else self._derived
        if key not in known:
            known[key] = make()
        value: T = known[key]
        return value

    def forget(self) -> None:
        """Have `allowed` and all else that is derived made afresh."""
        self._derived.clear()

    @property
    def saved(self) -> dict[str, Any]:
        """Checkpointed room for the state of parts other than strategies and models."""
        return self._ledger.saved

    @property
    def allowed(self) -> Graph | None:
        """The pairs of variables that every restriction allows. None if there is no restriction."""

        def intersect() -> Graph | None:
            limits = (each.allowed_now(self) for each in self.algorithm.restriction)
            graphs = [graph for graph in limits if graph is not None]
            return reduce(Graph.intersection, graphs) if graphs else None

        return self.derived("allowed", intersect)

    @property
    def distribution(self) -> Distribution | None:
        """The model that is being sampled. Set it before yielding its samples."""
        return self._ledger.distribution

    @distribution.setter
    def distribution(self, distribution: Distribution | None) -> None:
        self._ledger.distribution = distribution
        if self._ledger.best_distribution is None:
            self._ledger.best_distribution = distribution

    @property
    def improved_at(self) -> int:
        """The number of evaluations at which the run's best, or its front, last improved."""
        return self._ledger.improved_at

    @property
    def arrivals(self) -> Population:
        """The user's initial and told solutions, evaluated, that nobody has taken yet."""
        return self._ledger.arrivals

    def take_arrivals(self) -> Population:
        arrivals = self._ledger.arrivals
        if len(arrivals):
            self._ledger.arrivals = arrivals.best(0)
        return arrivals

    def phase(self, name: str) -> None:
        """Count time towards `result.timings[name]` from now on."""
        self._limits.clock.switch(name)

    def count(self, name: str, amount: float) -> None:
        """Add to `result.counters[name]`."""
        self._ledger.counters[name] = self._ledger.counters.get(name, 0) + amount

    def count_candidates(self, count: int) -> None:
        """For solutions that were finished without `develop`."""
        self._ledger.candidates += count

    def stop(self, reason: str) -> NoReturn:
        """End the run. A budget or goal that has been met takes precedence as the reason."""
        self._ledger.generations += 1
        self._limits.check()
        raise Halt(reason)

    def charge(self, evaluations: float) -> None:
        """Pay for work done through structure. It ends the run if budget or time has run out."""
        ledger = self._ledger
        # Something has to be evaluated in full before the budget is gone.
        affordable = self._limits.budget - max(ledger.calls, 1)
        overdrawn = ledger.work + evaluations > affordable
        ledger.work = float(min(ledger.work + evaluations, affordable))
        if overdrawn:
            raise Halt("max_evaluations")
        self._limits.check()

    def evaluate(self, genomes: Genomes, work: Array | None = None) -> Steps[Population]:
        """Evaluate in full. `work` is what each row has cost through structure, in evaluations.

        Rows that the budget cannot cover are dropped, and the run ends.
        """
        if work is not None:
            ledger, spent = self._ledger, np.cumsum(work)
            totals = np.ceil(ledger.work + spent) + np.arange(1, len(work) + 1)
            covered = int(np.searchsorted(totals, self._limits.budget - ledger.calls, "right"))
            ledger.work += float(spent[covered - 1]) if covered else 0.0
            if covered < len(work):
                yield genomes[:covered]
                self.charge(math.inf)
        surrogate = self.algorithm.surrogate
        costs = (yield from surrogate.estimate(genomes, self)) if surrogate else (yield genomes)
        return Population.of(genomes, costs)

    def develop(self, genomes: Genomes) -> Steps[Population]:
        """Turn samples into candidates: repair, local search, evaluation."""
        ledger, searches = self._ledger, self.algorithm.local_search
        calls_before = ledger.calls
        try:
            if not searches:
                developed = yield from self.evaluate(genomes)
            elif self.problem.repair is not None:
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

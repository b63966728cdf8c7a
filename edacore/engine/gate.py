"""The one door to the objective: repair, cache, budget, costs and the best so far."""

import math
from collections.abc import Generator

import numpy as np

from edacore.config.plan import Plan
from edacore.engine.archive import Archive
from edacore.engine.batch import Batch
from edacore.engine.cache import Cache
from edacore.engine.front import Front
from edacore.engine.ledger import Halt
from edacore.engine.limits import Limits
from edacore.engine.race import Race
from edacore.population import Array, Costs, Genomes, Population, Steps

# Under noise a goal counts as met only by the mean of this many draws.
_CONVINCING_DRAWS = 8


class Door:
    def __init__(self, plan: Plan, limits: Limits, rng: np.random.Generator) -> None:
        options, space = plan.config.evaluation, plan.problem.space
        self.archive = (
            Front.empty(space, plan.problem.objectives)
            if plan.problem.directions
            else Archive.empty(space)
        )
        self.cache = Cache(space) if options.cache else None
        self.race = Race.empty(space) if plan.problem.noisy else None
        self.limits = limits
        self.ledger = limits.ledger
        self._problem = plan.problem
        self._sign = plan.problem.signs
        self._dtype = space.dtype
        self._batch_size = options.batch_size or math.inf
        self._rng = rng

    @property
    def deadline(self) -> float:
        """The `perf_counter` reading after which no evaluation should start."""
        limits = self.limits
        return limits.clock.instant(limits.seconds) if limits.seconds < math.inf else math.inf

    def serve(self, steps: Steps[object]) -> Generator[Batch, None, None]:
        """Run `steps` to its end. Each batch that is yielded must be complete on resuming."""
        clock, repair, cache = self.limits.clock, self._problem.repair, self.cache
        try:
            genomes = next(steps)
            while True:
                if genomes.dtype != self._dtype:
                    raise TypeError(f"a part made genomes of {genomes.dtype}, not {self._dtype}")
                phase = clock.switch("evaluate" if repair is None else "repair")
                if repair is not None and len(genomes):
                    repair(genomes, self._rng)
                    clock.switch("evaluate")
                genomes = np.ascontiguousarray(genomes)
                if cache is None:
                    costs = yield from self._pay(genomes)
                else:
                    yield from self._pay(cache.unknown(genomes))
                    costs = cache.costs(genomes)
                    if cache.exhausted:
                        self.limits.check()
                        raise Halt("exhausted")
                clock.switch(phase)
                genomes = steps.send(costs)
        except StopIteration:
            return
        finally:
            steps.close()

    def _pay(self, genomes: Genomes) -> Generator[Batch, None, Costs]:
        ledger = self.ledger
        parts: list[Costs] = []
        while count := len(genomes):
            size = min(count, self._batch_size, self.limits.check())
            batch = Batch(genomes if size == count else genomes[: int(size)], ledger.batches)
            ledger.batches += 1
            yield batch
            costs = self.settle(batch.genomes, batch.values, batch.violations)
            batch.filled = 0  # until here, Ctrl-C leaves the batch for the engine to settle
            if size == count and not parts:
                return costs
            parts.append(costs)
            genomes = genomes[len(costs) :]
        return np.concatenate(parts) if parts else np.empty(0)

    def settle(self, genomes: Genomes, values: Array, violations: Array) -> Costs:
        """Enter finished evaluations in the books."""
        ledger = self.ledger
        if noise := self._problem.noise:  # drawn here, so that workers and resuming repeat it
            values = values + noise * self._rng.standard_normal(len(values))
        costs, failures, improved = self.archive.admit(genomes, values, violations, self._sign)
        ledger.calls += len(costs)
        ledger.failures += failures
        if improved:
            ledger.note_improvement(
                getattr(self.archive, "best_cost", None), self._problem.least_gain
            )
            self.review_goals()
        if (observe := self._problem.observe) is not None:
            ledger.observed = observe(ledger.observed, genomes, costs)
        if self.cache is not None:
            self.cache.add(genomes, costs)
        if self.race is not None:
            self.race.observe(genomes, costs)
        return costs

    def welcome(self, genomes: Genomes, costs: Costs) -> None:
        """Offer the strategy solutions that it did not make."""
        self.ledger.arrivals = self.ledger.arrivals.join(Population.of(genomes, costs))

    def review_goals(self) -> None:
        if self.race is not None:
            if (ranked := self.race.ranked()) and ranked[0][2] >= _CONVINCING_DRAWS:
                self.limits.note_best(ranked[0][1])
        elif isinstance(self.archive, Archive):
            self.limits.note_best(self.archive.best_cost)

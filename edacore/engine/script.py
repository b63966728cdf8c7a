"""The course of a run: the first solutions, generation after generation, and a final race."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edacore.arrays import Costs, Genomes, Steps
from edacore.checkpoint.earlier import earlier_evaluations
from edacore.config.compose import compose
from edacore.config.plan import Plan
from edacore.engine.context import RunContext, Scope
from edacore.engine.gate import Gate, NoiseNoticed, Task
from edacore.engine.limits import Halt
from edacore.engine.race import LEAST_ROUND, SHARE, Race
from edacore.engine.run import CONCLUSIVE_DRAWS, Run
from edacore.errors import ConfigError
from edacore.outputs import Outputs
from edacore.population import Population

_LONGEST_FINAL_RACE = 200
# Once noise is noticed, the algorithm starts again from this many of the latest solutions.
_HANDED_OVER = 64
# A long generation is reviewed after as many results as there are workers, and at least these.
_LEAST_BETWEEN_REVIEWS = 8
# Of the proposer's improvements, a strategy that does not take them is kept the best so many.
_KEPT_ARRIVALS = 128


class Script:
    """The main task of a run. `after_generation` may end it by raising `Halt`.

    Attributes:
        context: that of the run itself.
        closing: whether the search is over, so that nothing more is to be proposed.
    """

    def __init__(
        self, plan: Plan, run: Run, scope: Scope, after_generation: Callable[[], None]
    ) -> None:
        self.gate = Gate(run, plan.config.evaluation.batch_size)
        self.context = RunContext(run, scope, plan.problem, plan.algorithm, plan.registry)
        self.closing = False
        self._plan, self._run, self._after_generation = plan, run, after_generation
        self._budget = run.limits.total_budget
        self._reviewed_at = run.ledger.evaluations
        if run.books.race is not None:
            self._prepare_for_noise(scope)

    def main(self) -> Task[None]:
        """It ends only by raising `Halt`."""
        run, serve = self._run, self.gate.serve
        try:
            if not self.context.scope.started:
                yield from serve(self._seed())
            while True:
                try:
                    yield from self._generation()
                except NoiseNoticed:
                    self._start_again_under_noise()
        except Halt as halt:
            self.closing, reason = True, halt.args[0]
            reserve, run.limits.budget = self._reserve(), self._budget
            if not (run.total or run.batches):  # the budget went on work through structure
                yield from serve(self._at_random(1))
            if run.books.race and reason not in ("max_seconds", "target", "optimum"):
                yield from serve(self._race(int(min(reserve, run.limits.remaining))))
                if reason == "max_evaluations":
                    yield from serve(self._at_random(int(run.limits.remaining)))
            raise

    def detach(self) -> None:
        """Let go of the engine, so that a finished run's arrays are freed at once."""
        self.gate.at_once, self._after_generation = None, lambda: None

    def proposals(self, count: int) -> Task[None]:
        """A task in which the proposer makes work for `count` idle workers."""
        proposer = self.context.algorithm.proposer
        assert proposer is not None
        self.context.phase("propose")
        return self.gate.serve(proposer.fill(count, self.context.child(name="proposer")))

    def absorb(self, genomes: Genomes, outputs: Outputs, paid: bool = True) -> None:
        """Count evaluations that the algorithm did not ask for, and offer it their solutions."""
        ledger = self._run.ledger
        distribution, ledger.distribution = ledger.distribution, None
        costs, outputs = self._run.settle(genomes, outputs, paid)
        ledger.distribution = distribution
        self.gate.remember(genomes, outputs)
        self.offer(genomes, costs, outputs)

    def offer(self, genomes: Genomes, costs: Costs, outputs: Outputs) -> None:
        """Hand evaluated solutions to the strategy as arrivals."""
        constrained = outputs if outputs.columns.constrained else None
        self.context.offer(Population.of(genomes, costs, constrained))

    def offer_improvement(self, genomes: Genomes, costs: Costs, outputs: Outputs) -> None:
        """`offer`, for the proposer, which goes on however long the strategy is held up."""
        self.offer(genomes, costs, outputs)
        if len((scope := self.context.scope).arrivals) > 2 * _KEPT_ARRIVALS:
            scope.arrivals = scope.arrivals.reranked().best(_KEPT_ARRIVALS)

    def review_meanwhile(self) -> None:
        """Now and then within a generation, which a straggler may hold up, do what its end does:
        add to the history, call back and test for a stall. It may raise `Halt`."""
        run, ledger = self._run, self._run.ledger
        spacing = max(_LEAST_BETWEEN_REVIEWS, ledger.settings.workers)
        if self.closing or ledger.evaluations < self._reviewed_at + spacing:
            return
        self._reviewed_at, noted_at = (
            ledger.evaluations,
            ledger.history[-1][1] if ledger.history else 0,
        )
        if ledger.evaluations >= noted_at + spacing * ledger.history_stride:
            ledger.note_generation(run.clock.seconds, run.best_feasible_value)
        self._after_generation()
        run.limits.check_progress()

    def _seed(self) -> Steps[None]:
        if earlier := earlier_evaluations(self._plan):
            self.absorb(*earlier, paid=False)
        if len(genomes := self._plan.initial.copy()):
            yield genomes
            self.offer(genomes, *self._run.answer)

    def _generation(self) -> Task[None]:
        run, ledger, context = self._run, self._run.ledger, self.context
        run.limits.check_generation()
        run.deme = None
        yield from self.gate.serve(context.step(), probing=True)
        run.clock.switch("other")
        ledger.generations += 1
        if context.stop_reason is not None:
            run.limits.check()  # a budget or goal that has been met is the better reason
            raise Halt(context.stop_reason)
        if run.books.race is not None and run.books.race.due():
            yield from self.gate.serve(self._race(run.books.race.due()))
            run.review_best()
            yield from self.gate.serve(self._confirm())
        if ledger.generations % ledger.history_stride == 0:
            ledger.note_generation(run.clock.seconds, run.best_feasible_value)
        self._trace()
        self._reviewed_at = ledger.evaluations
        self._after_generation()

    def _trace(self) -> None:
        run, ledger = self._run, self._run.ledger
        size = run.deme.size if run.deme else 0
        if ledger.trace.wants(ledger.generations, size):
            rows = (run.deme.population if run.deme else run.best).genomes
            ledger.trace.note(
                ledger.generations, ledger.evaluations, size, rows, ledger.distribution
            )

    def _race(self, evaluations: int) -> Steps[None]:
        race = self._run.books.race
        assert race is not None
        race.open_round()
        size = max(LEAST_ROUND, evaluations // 8)
        while evaluations > 0 and len(race.genomes):
            drawn = race.hopefuls(min(size, evaluations))
            yield race.genomes[drawn]
            race.update(drawn, self._run.answer[1])
            evaluations -= len(drawn)
        race.close_round()

    def _confirm(self) -> Steps[None]:
        """Draw the leader until it is clear whether it meets a goal."""
        run, race = self._run, self._run.books.race
        assert race is not None
        for _ in range(CONCLUSIVE_DRAWS // LEAST_ROUND):
            if not run.goal_in_doubt:
                return
            drawn = np.full(LEAST_ROUND, race.leader)
            yield race.genomes[drawn]
            race.update(drawn, run.answer[1])
            run.review_best()

    def _at_random(self, count: int) -> Steps[None]:
        context = self.context
        yield context.draw_valid(lambda rows: context.space.random(rows, context.rng), count)

    def _reserve(self) -> int:
        """The evaluations that are kept back for the final race."""
        return int(min(_LONGEST_FINAL_RACE, SHARE * self._budget)) if self._run.books.race else 0

    def _start_again_under_noise(self) -> None:
        run, books = self._run, self._run.books
        warnings.warn(
            "the objective gave one solution two values, so the run goes on as with noisy=True",
            stacklevel=1,
        )
        books.race, books.cache = Race.empty(run.problem), None
        books.race.nominee = run.best.best(1)
        run.ledger.next_probe = run.ledger.advanced_to = np.inf
        run.ledger.counters["noise_noticed_at"] = run.ledger.calls
        self._prepare_for_noise(Scope.new(run.problem, self.context.rng))
        self.context.offer(run.latest(_HANDED_OVER))

    def _prepare_for_noise(self, scope: Scope) -> None:
        plan, run = self._plan, self._run
        run.limits.budget = self._budget - self._reserve()
        if not plan.problem.noisy:
            problem, algorithm = replace(plan.problem, noisy=True), plan.algorithm
            with suppress(ConfigError):  # parts that the user has chosen may not fit the other one
                algorithm = compose(
                    plan.config.algorithm, problem, plan.registry, folder=plan.config._folder
                )
            self.context = RunContext(run, scope, problem, algorithm, plan.registry)

"""Looks for an exact formula with short runs on few functions, beside the main search.

With many functions and fitted constants, ever closer approximations crowd out the true formula.
With few functions there are few of those.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from edacore import Context, Deme, Problem, State, Steps, Strategy, Unfit
from edacore_gp.problems.facts import RegressionData
from edacore_gp.spaces.programs import Programs, programs
from edacore_gp.spaces.symbols import ADD, MUL

# An error below this part of the targets' deviation suggests that the data has no noise.
_NEARLY_EXACT = 1e-3
_EXTRA_FUNCTIONS = (0, 1, 1, 2, 2, 3)


@dataclass
class Probes(State):
    """`credit` is the number of programs that probes may still make."""

    main: Any
    probe: Deme | None = None
    avoided: tuple[str, ...] = ()
    credit: float = 0.0
    least_error: float = np.inf


class Probing(Strategy):
    """A main strategy, and short runs with + - * and a random few of the other functions."""

    spaces = ("program",)
    needs = (RegressionData,)
    uses = Deme.uses

    main: Strategy = Field(
        "interleaved",
        validate_default=True,
        description="The strategy that searches with all functions.",
    )
    generations: int = Field(50, ge=1, description="The length of a probe.")
    share: float = Field(0.1, ge=0, lt=1, description="The probes' part of the programs.")
    exact_share: float = Field(
        0.8, ge=0, lt=1, description="Their part once the data looks free of noise."
    )

    def check(self, problem: Problem) -> None:
        if programs(problem.space).grammar is not None:
            raise Unfit("probing leaves functions out, which a grammar may not allow")
        self.main.check(problem)

    def start(self, context: Context) -> Probes:
        return Probes(self.main.start(context))

    def step(self, state: Probes, context: Context) -> Steps[None]:
        if state.credit > 0:
            yield from self._probe(state, context)
            return
        context.deme = None
        yield from self.main.step(state.main, context)
        if (deme := context.deme) is not None:
            state.least_error = min(state.least_error, float(deme.population.costs.min()))
            spread = context.derived("spread", context.problem.fact(RegressionData).targets.std)
            share = self.exact_share if state.least_error < _NEARLY_EXACT * spread else self.share
            state.credit += deme.size * share / (1 - share)

    def _probe(self, state: Probes, context: Context) -> Steps[None]:
        space, rng = programs(context.space), context.rng
        if state.probe is None:
            others = [
                each.name for each in space.symbols if each.arity and not ADD <= each.op <= MUL
            ]
            avoided = rng.permutation(len(others))[rng.choice(_EXTRA_FUNCTIONS) :]
            state.avoided = tuple(others[index] for index in sorted(avoided))
            state.probe = Deme.new(
                self.first_population(context.problem, context.algorithm), context
            )
            context.count("probes", 1)

        def narrowed() -> Context:
            options: dict[str, Any] = dict(space) | {"avoided": state.avoided}
            return context.child(replace(context.problem, space=Programs(**options)), name="probe")

        yield from state.probe.step(context.derived(f"without {state.avoided}", narrowed))
        state.credit -= state.probe.size
        if state.probe.age >= self.generations:
            state.probe = None

"""Calls an objective on a batch of genomes, in this process or in a worker."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from edacore.errors import Unfit
from edacore.objectives.returns import BadReturn, Shape, read_batch, read_one, violations
from edacore.population import Array, Genomes
from edacore.spaces.base import Space

_PLAIN_NUMBERS = frozenset([float, int, np.float64, np.int64])


class Outcome(NamedTuple):
    """Results for the first rows of a batch. `error`, if any, is about the row after them."""

    values: Array
    violations: Array | None = None
    error: BaseException | None = None


@dataclass(frozen=True)
class Objective:
    """A function of one solution."""

    space: Space
    function: Callable[[Any], Any]
    constraints: Callable[[Any], Any] | None = None
    shape: Shape = ()
    # Whether the function prefers whole batches to pieces that are sized by the clock.
    batched: ClassVar[bool] = False

    def __call__(self, genomes: Genomes, deadline: float = math.inf) -> Outcome:
        values: list[Any] = []
        violated: dict[int, float] = {}
        function = self.function if self.constraints is None else self._constrained(genomes)
        error, timed, plain = None, deadline < math.inf, () if self.shape else _PLAIN_NUMBERS
        try:
            for x in self.space.decode(genomes):
                value = function(x)
                if type(value) not in plain:
                    value, violated[len(values)] = read_one(value, self.shape)
                values.append(value)
                if timed and perf_counter() > deadline:
                    break
        except BaseException as caught:  # Ctrl-C too: the finished evaluations are kept
            error = caught
        if not violated:
            return Outcome(np.array(values, np.float64), None, error)
        excess = [violated.get(row, 0.0) for row in range(len(values))]
        return Outcome(np.array(values, np.float64), np.array(excess), error)

    def compile(self) -> None:
        """Do what would otherwise slow the first evaluation in a process."""

    def _constrained(self, genomes: Genomes) -> Callable[[Any], Any]:
        copies = iter(self.space.decode(genomes))

        def call(x: Any) -> Any:
            assert self.constraints is not None
            value, violation = read_one(self.function(x), self.shape)
            return value, [violation, violations(self.constraints(next(copies)), 1)[0]]

        return call


class Vectorized(Objective):
    """A function of a batch of solutions."""

    batched = True

    def __call__(self, genomes: Genomes, deadline: float = math.inf) -> Outcome:
        try:
            return self._evaluate(genomes)
        except BadReturn as error:
            return Outcome(np.empty(0), None, error)
        except Exception as error:
            if len(genomes) <= 1:
                return Outcome(np.empty(0), None, error)
        # Halve the batch until the solution that fails is known.
        first = self(genomes[: len(genomes) // 2])
        if first.error is not None:
            return first
        second = self(genomes[len(genomes) // 2 :])
        violated = [np.zeros(len(v)) if each is None else each for v, each, _ in (first, second)]
        values = np.append(first.values, second.values).reshape(-1, *self.shape)
        return Outcome(values, np.hstack(violated), second.error)

    def _evaluate(self, genomes: Genomes) -> Outcome:
        values, violated = read_batch(
            self.function(self.space.decode(genomes)), len(genomes), self.shape
        )
        if self.constraints is not None:
            more = violations(self.constraints(self.space.decode(genomes)), len(genomes))
            violated = more if violated is None else violated + more
        return Outcome(values, violated)


class BuiltIn(Vectorized):
    """A problem's own evaluation, which takes genomes as they are."""

    def compile(self) -> None:
        self(self.space.empty())

    def _evaluate(self, genomes: Genomes) -> Outcome:
        returned = self.function(genomes)
        return Outcome(*returned) if isinstance(returned, tuple) else Outcome(returned)


def objective_for(
    space: Space, function: Any, constraints: Any, vectorized: bool, shape: Shape
) -> Objective | None:
    if function is None:
        if constraints is not None:
            raise Unfit("without an objective, tell each value as (value, constraint values)")
        return None
    if vectorized:
        return Vectorized(space, function, constraints, shape)
    numba = sys.modules.get("numba.extending")
    if numba and numba.is_jitted(function) and constraints is None and not shape:
        from edacore.objectives.compiled import Compiled

        return Compiled(space, function)
    return Objective(space, function, constraints, shape)

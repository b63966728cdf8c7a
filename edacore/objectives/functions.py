"""Calls an objective on a batch of genomes, in this process or in a worker."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from edacore.arrays import Genomes
from edacore.objectives.returns import BadReturn, Parts, Reader, unpack
from edacore.outputs import Outputs
from edacore.spaces.base import Space

Function = Callable[[Any], Any]
# A function that gives constraint values, a list of such, or a dict that names them.
Constraints = Function | Sequence[Function] | Mapping[str, Function] | None

_FLOATS, _INTEGERS = frozenset([float, np.float64]), frozenset([int, np.int64])
# Below this a float holds every integer.
_EXACT = 2**53


class Outcome(NamedTuple):
    """The outputs of the first rows of a batch. `error`, if any, is about the row after them."""

    outputs: Outputs
    error: BaseException | None = None


@dataclass(frozen=True)
class Objective:
    """A function of one solution, with any functions that give its constraint values."""

    space: Space
    function: Function
    reader: Reader = field(default_factory=Reader)
    constraints: Constraints = None
    equalities: Constraints = None
    # Whether the function prefers whole batches to pieces that are sized by the clock.
    batched: ClassVar[bool] = False

    def __call__(self, genomes: Genomes, deadline: float = math.inf) -> Outcome:
        """Evaluate rows until one fails, or until `perf_counter` has passed `deadline`."""
        readings: list[Any] = []
        function, error, timed = self.function, None, deadline < math.inf
        constrained = self.constraints is not None or self.equalities is not None
        floats, integers = (_FLOATS, _INTEGERS) if self.reader.objectives == 1 else ((), ())
        plain = True
        try:
            for x in self.space.decode(genomes):
                value = function(x)
                if constrained:
                    value = self._constrained(value, self._copies(genomes, len(readings)))
                kind = type(value)
                if kind not in floats and not (kind in integers and abs(int(value)) < _EXACT):
                    value, plain = self.reader.one(value), False
                readings.append(value)
                if timed and perf_counter() > deadline:
                    break
        except BaseException as caught:  # Ctrl-C too: the finished evaluations are kept
            error = caught
        if plain and floats:
            return Outcome(Outputs.of(np.array(readings, np.float64)), error)
        return Outcome(self.reader.each(readings), error)

    def compile(self) -> None:
        """Do what would otherwise slow the first evaluation in a process."""

    def failure(self, error: BaseException) -> Outcome:
        """The outcome of a batch whose first row has failed."""
        return Outcome(Outputs.failures(0, self.reader.objectives), error)

    def _copies(self, genomes: Genomes, row: int) -> Callable[[], Any]:
        return lambda: self.space.decode(genomes[row : row + 1])[0]

    def _constrained(self, returned: Any, solution: Callable[[], Any]) -> tuple[Any, Any, Any]:
        """Add what the constraint functions give. Each gets a copy of its own from `solution`."""
        value, constraints, equalities = unpack(returned)
        return (
            value,
            _beside(constraints, self.constraints, solution),
            _beside(equalities, self.equalities, solution),
        )


class Vectorized(Objective):
    """A function of a batch of solutions."""

    batched = True

    def __call__(self, genomes: Genomes, deadline: float = math.inf) -> Outcome:
        try:
            return Outcome(self._evaluate(genomes))
        except BadReturn as error:
            return self.failure(error)
        except Exception as error:
            if len(genomes) <= 1:
                return self.failure(error)
        # Halve the batch until the solution that fails is known.
        first = self(genomes[: len(genomes) // 2])
        if first.error is not None:
            return first
        second = self(genomes[len(genomes) // 2 :])
        return Outcome(first.outputs.join(second.outputs), second.error)

    def _evaluate(self, genomes: Genomes) -> Outputs:
        returned = self.function(self.space.decode(genomes))
        if self.constraints is not None or self.equalities is not None:
            returned = self._constrained(returned, lambda: self.space.decode(genomes))
        return self.reader.batch(returned, len(genomes))


class BuiltIn(Vectorized):
    """A problem's own evaluation, which takes genomes as they are."""

    def compile(self) -> None:
        self(self.space.empty())

    def _evaluate(self, genomes: Genomes) -> Outputs:
        returned = self.function(genomes)
        if isinstance(returned, tuple):
            return self.reader.batch(returned, len(genomes))
        return Outputs.of(returned)


def _beside(returned: Any, functions: Constraints, solution: Callable[[], Any]) -> Any:
    if functions is None:
        return returned
    if callable(functions):
        return Parts([returned, functions(solution())])
    if isinstance(functions, Mapping):
        return Parts([returned, {name: each(solution()) for name, each in functions.items()}])
    return Parts([returned, *(each(solution()) for each in functions)])

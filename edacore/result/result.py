"""What a run found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from edacore.contracts.distribution import FittedModel
from edacore.errors import EdaError, InputError
from edacore.result.summary import summary
from edacore.spaces.base import Space

if TYPE_CHECKING:
    from edacore.checkpoint.journal import Record
    from edacore.result.trace import Snapshot


@dataclass(eq=False, repr=False)
class Solution:
    """A solution and its value. It unpacks as `x, value`.

    `violation` is the sum of positive constraint values. Under noise, `value` is the mean of
    `draws` evaluations. With several objectives it is a list.
    """

    # Without a space, as in a result read from a file, `stored` is JSON data instead of a genome.
    space: Space | None
    stored: Any
    value: Any
    violation: float = 0.0
    draws: int = 1

    @property
    def x(self) -> Any:
        if self.space is not None:
            return self.space.decode(self.stored[None])[0]
        if isinstance(self.stored, dict):
            return {k: np.array(v) if isinstance(v, list) else v for k, v in self.stored.items()}
        return np.array(self.stored) if isinstance(self.stored, list) else self.stored

    def plain(self) -> Any:
        return self.stored if self.space is None else self.space.plain(self.x)

    def __iter__(self) -> Any:
        return iter((self.x, self.value))

    def __repr__(self) -> str:
        return f"Solution(x={self.x!r}, value={self.value!r})"


@dataclass(eq=False, repr=False)
class Result:
    """
    Attributes:
        evaluations: whole ones, plus work through structure at its share of one.
        candidates: solutions after local search, which is what the papers call evaluations.
        failures: evaluations that gave NaN or were skipped.
        seconds: without compilation.
        timings: seconds by phase.
        counters: what components have counted, such as "bits_examined".
        config: the run's config, with every default and the seed filled in.
        model: the one that sampled the best solution, or else the first one learned after it.
    """

    solutions: list[Solution]
    direction: str | list[str]
    evaluations: int
    candidates: int
    generations: int
    failures: int
    seconds: float
    stop_reason: str
    timings: dict[str, float]
    counters: dict[str, float]
    config: dict[str, Any]
    model: FittedModel | None
    progress: list[tuple[int, int, float, float]]
    space: Space | None = None
    describe: Callable[[Any], dict[str, Any]] | None = None
    records: Callable[[], Iterable[Record]] | None = None
    snapshots: Callable[[], list[Snapshot]] = list

    @cached_property
    def x(self) -> Any:
        return self.solutions[0].x

    @property
    def value(self) -> Any:
        return self.solutions[0].value

    @property
    def violation(self) -> float:
        return self.solutions[0].violation

    @property
    def feasible(self) -> bool:
        return self.violation <= 0

    @property
    def front(self) -> list[Solution]:
        """With several objectives: the non-dominated solutions, the best in the first one first.

        `x`, `value` and `history` describe that solution.
        """
        if isinstance(self.direction, str):
            raise EdaError("only a run with several objectives has a front; see top()")
        return list(self.solutions)

    def hypervolume(self, reference: Sequence[float]) -> float:
        """The volume between the feasible front and a reference point that is worse than it."""
        import moocore

        values = [solution.value for solution in self.front]
        if np.shape(reference) != (len(self.direction),):
            raise InputError(f"the reference point needs {len(self.direction)} values")
        maximise = [direction == "maximize" for direction in self.direction]
        return float(moocore.hypervolume(values, reference, maximise=maximise)) * self.feasible

    @property
    def history(self) -> list[dict[str, float]]:
        """The best value by generation. Past 2,048 rows, every other one is dropped."""
        keys = ("generation", "evaluations", "seconds", "value")
        return [dict(zip(keys, row, strict=True)) for row in self.progress]

    @cached_property
    def details(self) -> dict[str, Any]:
        """What the problem has to say about the best solution."""
        return self.describe(self.x) if self.describe else {}

    @cached_property
    def trace(self) -> list[Snapshot]:
        """The model and the population at up to 32 evenly spread generations."""
        return self.snapshots()

    def top(self, count: int) -> list[Solution]:
        """The best distinct solutions, best first. A run keeps up to 100."""
        distinct: dict[str, Solution] = {}
        for solution in self.solutions:
            if len(distinct) < count:
                distinct.setdefault(repr(solution.plain()), solution)
        return list(distinct.values())

    def table(self) -> list[dict[str, Any]]:
        """Every whole evaluation, as rows that `pandas.DataFrame` accepts."""
        from edacore.result.table import rows_of

        if self.records is None:
            raise EdaError("evaluations are kept only with record=True or a checkpoint")
        return rows_of(self.records())

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write `table()`."""
        from edacore.result.table import write_csv

        write_csv(self.table(), path)

    def to_json(self, trace: bool = False) -> str:
        from edacore.result.file import to_json

        return to_json(self, trace)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result as JSON, with its trace."""
        from edacore.files import replacing

        with replacing(path) as file:
            file.write(self.to_json(trace=True).encode())

    @staticmethod
    def load(path: str | PathLike[str]) -> Result:
        """Read what `save` wrote. It needs no plugin, and runs no code from the file."""
        from edacore.result.file import load

        return load(path)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'

    def __repr__(self) -> str:
        return summary(self)

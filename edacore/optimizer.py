"""Ask and tell: the same loop, with the evaluations left to the caller."""

from collections import defaultdict, deque
from time import perf_counter
from typing import Any, Self, Unpack

import numpy as np

from edacore.api import Keywords
from edacore.config.load import keyword_paths, load_config
from edacore.config.plan import plan
from edacore.engine.loop import Engine
from edacore.engine.report import report
from edacore.errors import ConfigError, EdaError, InputError
from edacore.kernels.threads import using_threads
from edacore.objectives.returns import BadReturn, Shape, read_batch, read_each
from edacore.population import Array, Genomes
from edacore.problem.base import Direction
from edacore.result.result import Result
from edacore.spaces.base import Space

_CALLERS_BUSINESS = ("workers", "executor", "timeout", "on_error", "vectorized", "progress")


class Optimizer:
    """Takes the keywords of `minimize`, but for those about calling an objective."""

    def __init__(
        self, space: Space, *, direction: Direction | None = None, **keywords: Unpack[Keywords]
    ) -> None:
        for keyword in filter(keywords.get, _CALLERS_BUSINESS):
            raise ConfigError(f"{keyword}: with ask and tell, the caller runs the evaluations")
        keywords.pop("progress", None)
        callback, registry = keywords.pop("callback", None), keywords.pop("registry", None)
        table = {"problem": {"space": space, "direction": direction}}
        config = load_config(table, keyword_paths(keywords), registry)
        self._engine = Engine(plan(config, registry), callback)
        self._space = self._engine.plan.problem.space
        self._handed_out = -1
        self._open_rows: dict[Any, deque[int]] | None = None
        self._advance()

    @property
    def done(self) -> bool:
        return self._engine.stop_reason is not None

    @property
    def result(self) -> Result:
        """The result so far, with everything that has been told."""
        return report(self._engine)

    def ask(self, count: int | None = None) -> Any:
        """Solutions to evaluate: all of the current batch that have no value yet.

        With `count`, at most so many that have not been handed out before. That may be none,
        because the next batch is made only once this one has been told.
        """
        if self.done:
            raise EdaError(f"the run has ended ({self._engine.stop_reason}); see .result")
        rows = self._engine.batch.missing()
        if count is not None:
            if count < 0:
                raise InputError(f"ask: count must not be negative, but is {count}")
            rows = rows[rows > self._handed_out][:count]
        self._handed_out = max(self._handed_out, rows[-1]) if len(rows) else self._handed_out
        return self._space.decode(self._engine.batch.genomes[rows])

    def tell(self, solutions: Any, values: Any) -> None:
        """Give values for solutions, asked for or not, in any order and in any parts.

        A value is a number, NaN for a failure, or `(number, constraint values)`. If anything is
        wrong with the arguments, nothing is recorded.
        """
        if self._space.is_one(solutions):
            solutions, values = [solutions], [values]
        values, violations = _read(values, len(solutions), self._engine.plan.problem.value_shape)
        engine, missing = self._engine, self._engine.batch.missing()
        if not len(values):
            return
        if len(values) == len(missing) and self._are_asked(solutions, missing):
            engine.deliver(missing, values, violations)
        else:
            genomes = self._space.encode(solutions)
            rows = self._match(genomes)
            if (unasked := rows < 0).any():
                engine.deliver_unasked(genomes[unasked], values[unasked], violations[unasked])
            if len(asked := np.argsort(rows)[unasked.sum() :]):
                engine.deliver(rows[asked], values[asked], violations[asked])
        if not self.done and (not engine.batch.wanted or perf_counter() > engine.door.deadline):
            self._advance()

    def close(self) -> None:
        """End the run early, which frees its checkpoint for another."""
        self._engine.halt("closed")
        self._open_rows = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self) -> None:
        self._handed_out = -1
        self._open_rows = None
        try:
            with using_threads(self._engine.plan.config.threads):
                self._engine.advance()
        except BaseException as error:
            self._engine.halt("interrupted" if isinstance(error, KeyboardInterrupt) else "error")
            raise

    def _are_asked(self, solutions: Any, rows: Array) -> bool:
        """The usual case, in which the batch comes back as it went out."""
        if not isinstance(solutions, np.ndarray):
            return False
        return np.array_equal(solutions, self._space.decode(self._engine.batch.genomes[rows]))

    def _match(self, genomes: Genomes) -> Array:
        """Each solution's row in the batch, or -1."""
        if self._open_rows is None:
            self._open_rows, missing = defaultdict(deque), self._engine.batch.missing()
            # Through decode and encode, as told solutions come: on a log scale that rounds.
            asked = self._space.encode(self._space.decode(self._engine.batch.genomes[missing]))
            for row, genome in zip(missing.tolist(), asked, strict=True):
                self._open_rows[genome.tobytes()].append(row)
        queues = [self._open_rows[genome.tobytes()] for genome in genomes]
        return np.array([queue.popleft() if queue else -1 for queue in queues])


def _read(values: Any, count: int, shape: Shape) -> tuple[Array, Array]:
    try:
        if isinstance(values, list) and any(isinstance(each, tuple) for each in values):
            if len(values) != count:
                raise BadReturn(f"expected {count} values, one a solution, but got {len(values)}")
            return read_each(values, shape)
        numbers, violations = read_batch(values, count, shape)
    except BadReturn as error:
        raise InputError(f"tell: {error}") from None
    return numbers, np.zeros(count) if violations is None else violations

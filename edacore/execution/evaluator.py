"""Gets the values that the loop is waiting for, in this process."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING

from edacore.errors import ObjectiveError
from edacore.objectives.functions import Objective, Outcome
from edacore.objectives.returns import BadReturn
from edacore.population import Array

if TYPE_CHECKING:
    from edacore.engine.loop import Engine

_PIECE_BYTES = 2**20


class Evaluator:
    # Long enough to hide the cost of a call, and short enough for Ctrl-C and the time limit.
    piece_seconds = 0.02

    def __init__(self, objective: Objective, engine: Engine) -> None:
        self.objective = objective
        self.engine = engine
        self.options = engine.plan.config.evaluation
        fitting = max(1, _PIECE_BYTES // (8 * objective.space.width))
        self._largest_piece = 1 if self.goes_alone() else fitting
        self._piece = 1

    def goes_alone(self) -> bool:
        """Whether each evaluation must be a piece of its own: here, to be journalled at once."""
        return self.engine.checkpoint is not None

    def fill(self) -> None:
        """Evaluate the engine's batch, or as much of it as time allows."""
        batch, door, objective = self.engine.batch, self.engine.door, self.objective
        rows = batch.missing()
        while True:
            piece = rows if objective.batched else rows[: self._piece]
            genomes = batch.genomes if len(piece) == len(batch.genomes) else batch.genomes[piece]
            started = perf_counter()
            settled = self.accept(piece, objective(genomes, door.deadline))
            if not objective.batched:
                self.pace(len(piece), perf_counter() - started)
            if settled == len(rows) or perf_counter() > door.deadline:
                return
            rows = rows[settled:]

    def close(self) -> None:
        """Release whatever was started for the run."""

    def pace(self, count: int, seconds: float) -> None:
        """Size the next piece from the last one's time. Results do not depend on it."""
        fitting = int(count * self.piece_seconds / max(seconds, 1e-9))
        self._piece = max(1, min(fitting, 4 * self._piece, self._largest_piece))

    def accept(self, rows: Array, outcome: Outcome) -> int:
        """Pass an outcome on to the engine, and return how many rows it settles."""
        values, violations, error = outcome
        if count := len(values):
            self.engine.deliver(rows if count == len(rows) else rows[:count], values, violations)
        if error is None:
            return count
        if isinstance(error, KeyboardInterrupt):
            raise error
        row = rows[count : count + 1]
        if isinstance(error, BadReturn):
            fault = f"a return value is wrong: {error}"
        else:
            fault = f"the objective failed with {type(error).__name__}: {error}"
            if self.options.on_error == "skip":
                self.engine.deliver_failure(row, error)
                return count + 1
        solution = self.objective.space.decode(self.engine.batch.genomes[row])[0]
        raise ObjectiveError(f"{fault}\nsolution: {solution}", solution) from error

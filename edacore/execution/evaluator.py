"""Gets the values that the engine is waiting for, in this process."""

import math
from time import perf_counter

from edacore.arrays import Genomes
from edacore.engine.batch import Evaluated, Piece
from edacore.engine.loop import Engine
from edacore.errors import ObjectiveError
from edacore.objectives.functions import Objective, Outcome
from edacore.objectives.returns import BadReturn
from edacore.outputs import Outputs

_PIECE_BYTES = 2**20


class Evaluator:
    """Takes pieces of batches from the engine, and delivers their outputs."""

    # Long enough to hide the cost of a call, and short enough for Ctrl-C and the time limit.
    piece_seconds = 0.02

    def __init__(self, objective: Objective, engine: Engine) -> None:
        self.objective = objective
        self.engine = engine
        self.options = engine.plan.config.evaluation
        fitting = max(1, _PIECE_BYTES // (8 * objective.space.width))
        self._largest_piece = 1 if self.goes_alone() else fitting
        self._piece = 1
        # What `at_once` got of a batch that it could not finish.
        self._held: Outcome | None = None

    def goes_alone(self) -> bool:
        """Whether each evaluation must be a piece of its own: here, to be journalled at once."""
        return self.engine.recorder.checkpoint is not None

    def start(self) -> None:
        """Start the engine, and evaluate until the run is over."""
        self.engine.start(None if self.engine.plan.asynchronous else self._at_once)
        self.run()

    def run(self) -> None:
        """Evaluate until the engine wants nothing more, or time is up."""
        engine = self.engine
        while piece := engine.take(
            math.inf if self.objective.batched or self._held else self._piece
        ):
            outcome, self._held = self._held or self._evaluate(piece.genomes), None
            self.accept(piece, outcome)
            if perf_counter() > engine.deadline:
                engine.halt("max_seconds")

    def _at_once(self, genomes: Genomes) -> Outputs | None:
        if not self.objective.batched and len(genomes) > self._piece:
            return None
        outcome = self._evaluate(genomes)
        if outcome.error is not None or len(outcome.outputs.table) < len(genomes):
            self._held = outcome
            return None
        self.engine.replan(len(genomes))
        return outcome.outputs

    def _evaluate(self, genomes: Genomes) -> Outcome:
        if self.objective.batched:
            return self.objective(genomes)
        started = perf_counter()
        outcome = self.objective(genomes, self.engine.deadline)
        seconds = perf_counter() - started
        if seconds > self.piece_seconds or self._piece < self._largest_piece:
            self.pace(len(genomes), seconds)
        return outcome

    def evaluate_aside(self, genomes: Genomes) -> Outputs:
        """Before the run starts: outputs that count for nothing."""
        batch = self.engine.set_aside(genomes)
        self.run()
        return batch.to_settle().outputs

    def close(self) -> None:
        """Release whatever was started for the run."""

    def pace(self, count: int, seconds: float) -> None:
        """Size the next piece from the last one's time. Results do not depend on it."""
        fitting = int(count * self.piece_seconds / max(seconds, 1e-9))
        self._piece = max(1, min(fitting, 4 * self._piece, self._largest_piece))

    def accept(self, piece: Piece, outcome: Outcome) -> None:
        """Pass an outcome on to the engine, and give back the rows that it does not cover."""
        (batch, rows, genomes), (outputs, error), engine = piece, outcome, self.engine
        if (count := len(outputs.table)) == len(rows):
            engine.deliver(batch, Evaluated(rows, genomes, outputs))
        else:
            engine.give_back(batch, rows[count + (error is not None) :])
            if count:
                engine.deliver(batch, Evaluated(rows[:count], genomes[:count], outputs))
        if isinstance(error, KeyboardInterrupt):
            raise error
        if error is not None:
            self._fail(Piece(batch, rows[count : count + 1], genomes[count : count + 1]), error)

    def _fail(self, culprit: Piece, error: BaseException) -> None:
        if isinstance(error, BadReturn):
            fault = f"a return value is wrong: {error}"
        elif self.options.on_error == "skip":
            return self.engine.deliver_failure(culprit, error)
        else:
            fault = f"the objective failed with {type(error).__name__}: {error}"
        solution = self.objective.space.decode(culprit.genomes)[0]
        raise ObjectiveError(f"{fault}\nsolution: {solution}", solution) from error

"""Makes a result from a run, finished or not."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from edacore.checkpoint.journal import read_evaluations
from edacore.contracts.distribution import FittedModel
from edacore.errors import ObjectiveError
from edacore.result.result import Result, Solution
from edacore.result.trace import snapshots

if TYPE_CHECKING:
    from edacore.engine.loop import Engine
    from edacore.problem.base import Problem


def best_value(engine: Engine) -> float:
    """NaN until something has a value."""
    if engine.door.race is not None and (ranked := engine.door.race.ranked()):
        return engine.plan.problem.sign * ranked[0][1]
    return engine.door.archive.best_value


def report(engine: Engine) -> Result:
    ledger, problem, over = engine.ledger, engine.plan.problem, engine.stop_reason is not None
    solutions, failures = _solutions(engine)
    evaluations = ledger.evaluations + engine.batch.filled
    if not solutions:
        fault = f"all {evaluations:,} evaluations gave NaN or failed, so there is no best solution"
        if not evaluations:
            fault = "nothing has been evaluated yet, so there is no best solution"
        raise ObjectiveError(fault) from engine.last_failure
    seconds = engine.seconds if over else engine.clock.seconds
    history = list(ledger.history)
    if not history or history[-1][1] < evaluations:
        history.append(
            (ledger.generations, evaluations, seconds, float(np.ravel(solutions[0].value)[0]))
        )
    model = ledger.best_distribution
    records = None if engine.records is None else engine.records.copy
    if engine.checkpoint is not None:
        records = partial(read_evaluations, engine.checkpoint.folder)
    return Result(
        solutions=solutions,
        direction=list(problem.directions) or problem.direction,
        evaluations=evaluations,
        candidates=ledger.candidates,
        generations=ledger.generations,
        failures=ledger.failures + failures,
        seconds=seconds,
        stop_reason=engine.stop_reason or "running",
        timings=engine.timings if over else engine.clock.timings(),
        counters=dict(ledger.counters),
        config=engine.config,
        model=FittedModel.of(model, problem.space) if model else None,
        progress=history,
        space=problem.space,
        describe=_describer(problem, ledger.observed),
        records=records,
        snapshots=partial(snapshots, list(ledger.trace.moments), problem.space),
    )


def _describer(problem: Problem, observed: Any) -> Callable[[Any], dict[str, Any]] | None:
    details = problem.details
    return (lambda x: details(x, observed)) if details and problem.observe else details


def _solutions(engine: Engine) -> tuple[list[Solution], int]:
    """The best solutions, with those of an unfinished batch, and the failures among those."""
    problem, archive, failures = engine.plan.problem, engine.door.archive, 0
    if engine.door.race is not None and (ranked := engine.door.race.ranked()):
        return [
            Solution(problem.space, genome, problem.sign * cost, 0.0, draws)
            for genome, cost, draws in ranked
        ], 0
    if engine.batch.filled:
        archive = copy.deepcopy(archive)
        _, failures, _ = archive.admit(*engine.batch.known(), problem.signs)
    genomes, values, violations = archive.ranked()
    rows = zip(genomes, values.tolist(), violations.tolist(), strict=True)
    return [Solution(problem.space, *row) for row in rows], failures

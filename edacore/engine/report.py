"""Makes a result from a run, finished or not."""

import copy
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.engine.run import Run
from edacore.errors import ObjectiveError
from edacore.problem.base import Problem
from edacore.result.evidence import Evidence
from edacore.result.model import FittedModel
from edacore.result.records import Record
from edacore.result.result import Result
from edacore.result.solution import Solution
from edacore.result.trace import snapshots

_MOST_DRAWN = 100_000
# The good solutions are this part of all that were evaluated, or at least so many.
_GOOD_SHARE, _FEWEST_GOOD = 0.2, 5


def report(
    run: Run,
    *,
    stop_reason: str,
    timings: dict[str, float],
    config: dict[str, Any],
    records: Callable[[], Iterable[Record]] | None,
    last_failure: BaseException | None,
) -> Result:
    """Raises `ObjectiveError` if no evaluation has worked."""
    ledger, problem = run.ledger, run.problem
    solutions, unsettled, failures = _solutions(run)
    evaluations, seconds = ledger.evaluations + unsettled, sum(timings.values())
    if not solutions:
        fault = "nothing has been evaluated yet"
        if evaluations:
            fault = f"all {evaluations:,} evaluations gave NaN or failed"
        elif ledger.refused:
            fault = f"valid rejected all {ledger.refused:,} solutions; give a valid one as initial"
        raise ObjectiveError(f"there is no best solution: {fault}") from last_failure
    history = list(ledger.history)
    if not history or history[-1][1] < evaluations:
        value = np.nan if solutions[0].violation else float(np.ravel(solutions[0].value)[0])
        history.append((ledger.generations, evaluations, seconds, value))
    good = _good(solutions, run)
    # `auto` shares the run among several searches, so no one model of its own tells where it got.
    refit = config["algorithm"].get("preset") == "auto"
    last = ledger.distribution or ledger.best_distribution
    return Result(
        solutions=solutions,
        direction=list(problem.directions) or problem.direction,
        evaluations=evaluations,
        candidates=ledger.candidates,
        generations=ledger.generations,
        failures=ledger.failures + failures,
        seconds=seconds,
        stop_reason=stop_reason,
        timings=timings,
        counters=dict(ledger.counters),
        config=config,
        model=FittedModel.of(ledger.best_distribution, problem.space, good, refit),
        final_model=FittedModel.of(last, problem.space, good, refit),
        evidence=Evidence(problem.space, run.books.recent.evaluated, problem.structure),
        progress=history,
        space=problem.space,
        describe=_describer(problem, ledger.observed),
        records=records,
        snapshots=partial(snapshots, list(ledger.trace.moments), problem.space, refit),
        drawing=_drawing(problem, solutions[0]),
    )


def _drawing(problem: Problem, best: Solution) -> dict[str, Array]:
    arrays = {k: rows(best.x) if callable(rows) else rows for k, rows in problem.drawing.items()}
    return {name: rows for name, rows in arrays.items() if len(rows) <= _MOST_DRAWN}


def _good(solutions: list[Solution], run: Run) -> Genomes:
    """The front, or the best solutions; only feasible ones, if there are any."""
    count = max(_FEWEST_GOOD, int(_GOOD_SHARE * run.total))
    best = solutions if run.problem.directions else solutions[:count]
    return np.array([each.stored for each in best if best[0].violation or not each.violation])


def _describer(problem: Problem, observed: Any) -> Callable[[Any], dict[str, Any]] | None:
    details = problem.details
    return (lambda x: details(x, observed)) if details and problem.observe else details


def _solutions(run: Run) -> tuple[list[Solution], int, int]:
    """The best solutions, with those of unfinished batches; those rows' count and failures."""
    parts = [batch.to_settle() for batch in run.batches.values() if batch.unsettled]
    archive, ranking, failures = run.books.archive, run.books.ranking, 0
    if parts:
        archive, ranking = copy.deepcopy((archive, ranking))
    for _, genomes, outputs in parts:
        costs, failed = ranking.costs(outputs, archive.outputs)
        archive.admit(genomes, costs, outputs)
        failures += failed
    if run.books.race is not None and len((raced := run.books.race.ranked())[0]):
        solutions = Solution.of_rows(run.problem.space, *raced)
    else:
        best = archive.ranked()
        assert best.outputs is not None
        solutions = Solution.of_rows(run.problem.space, best.genomes, best.outputs)
    return solutions, sum(len(part.rows) for part in parts), failures

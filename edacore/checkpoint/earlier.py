"""Evaluations from before a run, from which it starts without repeating them."""

import csv
import math
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from edacore.arrays import Genomes
from edacore.checkpoint.journal import read_evaluations
from edacore.config.plan import Plan
from edacore.errors import ConfigError, EdaError, InputError
from edacore.outputs import Outputs
from edacore.result.records import outputs_of
from edacore.result.result import Result
from edacore.result.table import record_of_row


def earlier_evaluations(plan: Plan) -> tuple[Genomes, Outputs] | None:
    """What the option `earlier` holds or names, if anything."""
    if plan.config.earlier is None:
        return None
    problem = plan.problem
    try:
        if not (records := _records(plan.config.earlier, plan)):
            return None
        outputs = outputs_of(records, problem.equality_tolerance)
        if outputs.columns.objectives != problem.objectives:
            raise InputError(f"each evaluation must have {problem.objectives} values")
        for kind in ("constraints", "equalities"):
            if getattr(problem.objective, kind, None) and not getattr(outputs.columns, kind):
                raise InputError(f"the problem has {kind}, so the evaluations need their values")
        genomes = problem.space.encode([record["x"] for record in records])
        valid = slice(None) if problem.valid is None else problem.valid(genomes)
        return (genomes[valid], outputs.take(valid)) if len(genomes[valid]) else None
    except (EdaError, OSError, UnicodeError, csv.Error) as error:
        raise ConfigError(f"earlier: {error}") from None


def _records(source: Any, plan: Plan) -> list[Any]:
    if isinstance(source, Result):
        source = source.table()
    elif isinstance(source, str | PathLike):
        if (path := Path(plan.config._folder, source)) == plan.config.checkpoint:
            raise InputError("a run resumes its own checkpoint anyway; name another")
        if path.is_dir():
            return read_evaluations(path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _from_rows(csv.DictReader(file), plan)
    return _from_rows(source.to_dict("records") if hasattr(source, "to_dict") else source, plan)


def _from_rows(rows: Iterable[Any], plan: Plan) -> list[Any]:
    records = []
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise InputError("expected a checkpoint, or a table as result.table() gives it")
        if any(cell not in ("", None) and cell == cell for cell in map(_scalar, row.values())):
            try:
                records.append(record_of_row(row, plan.problem.space))
            except InputError as error:
                raise InputError(f"row {number}: {error}") from None
    return records


def _scalar(cell: Any) -> Any:
    return cell if isinstance(cell, str | float | None) else math.inf

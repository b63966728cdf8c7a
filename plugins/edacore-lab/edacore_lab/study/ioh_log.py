"""Writes a study's runs through ioh's logger, for IOHanalyzer."""

import json
import re
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

import edacore as eda
from edacore_lab.extras import needing
from edacore_lab.folders import check_empty

with needing("ioh"):
    import ioh

_GOALS = {"minimize": ioh.OptimizationType.MIN, "maximize": ioh.OptimizationType.MAX}


def write_ioh(rows: list[dict[str, Any]], folder: Path) -> None:
    """Write a study's rows into a new or empty folder, with one inside for each algorithm."""
    check_empty(folder)
    rows = [row for row in rows if "error" not in row and row["curve"]]
    taken = {row["ioh"]["function"] for row in rows if "ioh" in row}
    free = (number for number in count(1) if number not in taken)
    functions: dict[str, int] = defaultdict(free.__next__)
    instances: dict[str, int] = defaultdict(count(1).__next__)
    by_algorithm = defaultdict(list)
    for row in rows:
        log = row.get("ioh") or _log_of(row, functions[row["problem"]], instances[row["instance"]])
        by_algorithm[row["algorithm"]].append(row | log)
    for algorithm, runs in by_algorithm.items():
        name = _plain(algorithm)
        runs.sort(key=lambda run: (run["function"], run["name"], run["variables"]))
        logger = ioh.logger.Analyzer(
            [ioh.logger.trigger.ALWAYS], [], folder, name, name, f"edacore {eda.__version__}"
        )
        written = Path(logger.output_directory)
        try:
            for run in runs:
                _write_run(logger, run)
        finally:
            logger.close()
        _enter_totals(written, runs)


def _log_of(row: dict[str, Any], function: int, instance: int) -> dict[str, Any]:
    """For a problem that is not ioh's, the like of what `Ioh` logs."""
    points = [*row["curve"]]
    best, value = points[-1]
    points += [(row["evaluations"], value)] if best < row["evaluations"] else []
    names = {"function": function, "name": _plain(row["problem"]), "instance": instance}
    return names | {"best": best, "x": [], "points": points}


def _write_run(logger: Any, run: dict[str, Any]) -> None:
    names = run["function"], run["instance"], run["name"]
    logger.attach_problem(ioh.MetaData(*names, run["variables"], _GOALS[run["direction"]]))
    unknown = ioh.RealSolution([], float("nan"))
    for number, value in run["points"]:
        improved = number <= run["best"]
        logger.call(ioh.LogInfo(number, *[value] * 6, run["x"], [], [], unknown, improved))
    logger.reset()


def _enter_totals(folder: Path, runs: list[dict[str, Any]]) -> None:
    """ioh counts a run's evaluations only where its own problem made them, and else writes 0."""
    for file in folder.glob("*.json"):
        index = json.loads(file.read_bytes())
        entries = [entry for scenario in index["scenarios"] for entry in scenario["runs"]]
        function = index["function_id"], index["function_name"]
        own = [run for run in runs if (run["function"], run["name"]) == function]
        for entry, run in zip(entries, own, strict=True):
            entry["evals"] = run["points"][-1][0]
        file.write_text(json.dumps(index, indent=1))


def _plain(label: str) -> str:
    """ioh puts names into paths and JSON as they are."""
    return re.sub(r"[^A-Za-z0-9=.,-]+", "_", label).strip(".=-") or "_"

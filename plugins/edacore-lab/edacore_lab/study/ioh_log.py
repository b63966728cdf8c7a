"""Writes a study's runs through ioh's logger, for IOHanalyzer."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import edacore as eda
from edacore_lab.extras import needing

with needing("ioh"):
    import ioh

_GOALS = {"minimize": ioh.OptimizationType.MIN, "maximize": ioh.OptimizationType.MAX}


def write_ioh(rows: list[dict[str, Any]], folder: Path) -> None:
    """Write a study's rows into a new or empty folder, with one inside for each algorithm."""
    check_ioh_folder(folder)
    problems: dict[str, int] = {}
    instances: dict[str, int] = {}
    by_algorithm = defaultdict(list)
    for row in rows:
        if "error" not in row and row["curve"]:
            problems.setdefault(row["problem"], len(problems) + 1)
            instances.setdefault(row["instance"], len(instances) + 1)
            by_algorithm[row["algorithm"]].append(row)
    for algorithm, runs in by_algorithm.items():
        name = _plain(algorithm)
        runs.sort(key=lambda row: (problems[row["problem"]], row["variables"]))
        logger = ioh.logger.Analyzer(
            [ioh.logger.trigger.ALWAYS], [], folder, name, name, f"edacore {eda.__version__}"
        )
        written = Path(logger.output_directory)
        try:
            for run in runs:
                place = problems[run["problem"]], instances[run["instance"]]
                goal = _GOALS[run["direction"]]
                problem = ioh.MetaData(*place, _plain(run["problem"]), run["variables"], goal)
                logger.attach_problem(problem)
                _log(logger, run)
                logger.reset()
        finally:
            logger.close()
        _enter_totals(written, runs, problems)


def _enter_totals(folder: Path, runs: list[dict[str, Any]], problems: dict[str, int]) -> None:
    """ioh counts a run's evaluations only where its own problem made them, and else writes 0."""
    for file in folder.glob("*.json"):
        index = json.loads(file.read_bytes())
        entries = [entry for scenario in index["scenarios"] for entry in scenario["runs"]]
        own = [run for run in runs if problems[run["problem"]] == index["function_id"]]
        for entry, run in zip(entries, own, strict=True):
            entry["evals"] = run["evaluations"]
        file.write_text(json.dumps(index, indent=1))


def check_ioh_folder(folder: Path) -> None:
    """ioh would put a second copy beside an old one, and IOHanalyzer count both."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise eda.InputError(f"cannot write {folder}: it must be a new or empty folder")


def _log(logger: Any, run: dict[str, Any]) -> None:
    unknown = ioh.RealSolution([], float("nan"))
    points = [(*point, True) for point in run["curve"]]
    if points[-1][0] < run["evaluations"]:
        points.append((run["evaluations"], points[-1][1], False))
    for evaluations, value, improved in points:
        logger.call(ioh.LogInfo(evaluations, *[value] * 6, [], [], [], unknown, improved))


def _plain(label: str) -> str:
    """ioh puts names into paths and JSON as they are."""
    return re.sub(r"[^A-Za-z0-9=.,-]+", "_", label).strip(".=-") or "_"

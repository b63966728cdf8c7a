"""What the report of a run, and of a study, says."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import edacore as eda
from edacore_lab import plots
from edacore_lab.reports.learned import MOST_VARIABLES, Learned
from edacore_lab.reports.page import Report, Section
from edacore_lab.study.results import Results

_MOST_PROBLEMS = 12
_NO_GOAL = "No run has a target or a known optimum, so compare the values that they reached."
_MOST_ROWS = 1000
_LONGEST_TEXT = 20_000


def report(found: eda.Result | Results) -> Report:
    """The page of a run or a study."""
    if isinstance(found, Results):
        return Report(found.facts["title"], _study_facts(found), list(_study_sections(found)))
    if not isinstance(found, eda.Result):
        raise eda.InputError(f"expected a run's Result or a study's Results, not {found!r}")
    algorithm, problem = (_table(found.config, key) for key in ("algorithm", "problem"))
    name = str(problem.get("name", "custom")).replace("custom", "your objective")
    title = f"{algorithm.get('preset') or 'A composed algorithm'} on {name}"
    return Report(title, _run_facts(found), list(_run_sections(found)))


def _table(config: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := config.get(key), dict) else {}


def _run_facts(result: eda.Result) -> dict[str, Any]:
    infeasible = {"NOT FEASIBLE; violation": f"{result.violation:g}"}
    if isinstance(result.direction, str):
        name = f"best value ({result.direction})" if result.feasible else "value at least violation"
        found = {name: f"{result.value:.15g}"}
    else:
        found = {"solutions on the front": f"{len(result.front):,}"}
    return {
        **found,
        **({} if result.feasible else infeasible),
        "evaluations": f"{result.evaluations:,}",
        **({"failed": f"{result.failures:,}"} if result.failures else {}),
        "generations": f"{result.generations:,}",
        "seconds": f"{result.seconds:.3g}",
        "stop reason": result.stop_reason,
        "seed": result.config.get("seed"),
    }


def _run_sections(result: eda.Result) -> Iterator[Section]:
    figures = [plots.convergence(result)] if result.feasible else []
    figures += [plots.solution(result), plots.phases(result)]
    if not isinstance(result.direction, str):
        note = "The sections below take the best in objective 0 for the best solution."
        yield Section("The front", note, figures=[plots.front(result)])
    yield Section("The run", figures=figures + ([plots.diversity(result)] if result.trace else []))
    yield from _constraints(result)
    yield from _details(result.details)
    learned = Learned(result)
    if learned.size:
        note = "Drag the slider to choose a generation. Variables are ordered by the groups below."
        if learned.size == MOST_VARIABLES:
            note += f" Only the first {MOST_VARIABLES:,} are shown."
        yield Section("The model", note, figures=[plots.model(result)])
        yield _groups(learned)
    plain = json.loads(eda.json_bytes(result.solutions[0].plain()))
    solution = json.dumps(plain, ensure_ascii=False)  # the page wraps it at its spaces
    yield Section("The best solution", code=_cut(solution))
    config = json.loads(result.to_json())["config"]  # as a file has it: no secret and no folder
    yield Section("The config", code=_cut(eda.json_bytes(config, indent=2).decode()))


def _constraints(result: eda.Result) -> Iterator[Section]:
    tolerance = _table(result.config, "problem").get("equality_tolerance", 0)
    rows = [
        *((n, v, "at most 0", v <= 0) for n, v in _named(result.constraints, "constraint")),
        *(
            (name, value, f"0 within {tolerance:g}", abs(value) <= tolerance)
            for name, value in _named(result.equalities, "equality")
        ),
    ]
    if rows:
        table = pd.DataFrame(rows, columns=["name", "value", "must be", "holds"])
        table = table.sort_values("holds", kind="stable")[:_MOST_ROWS]
        note = f"At the best solution, {sum(row[-1] for row in rows):,} of {len(rows):,} hold."
        table["holds"] = np.where(table["holds"], "yes", "NO")
        yield Section("Constraints", note, table)


def _named(values: Any, name: str) -> list[tuple[str, float]]:
    if isinstance(values, dict):
        return [pair for key, each in values.items() for pair in _named(each, key)]
    if np.ndim(values) == 0:
        return [(name, float(values))]
    return [(f"{name} {index}", float(value)) for index, value in enumerate(values)]


def _details(details: dict[str, Any]) -> Iterator[Section]:
    listed = {
        name: value
        for name, value in details.items()
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
    }
    if rest := [(name, _cut(str(v))) for name, v in details.items() if name not in listed]:
        yield Section("Details", table=pd.DataFrame(rest, columns=["detail", "value"]))
    for name, rows in listed.items():
        yield Section(name.replace("_", " ").capitalize(), table=pd.DataFrame(rows[:_MOST_ROWS]))


def _groups(learned: Learned) -> Section:
    rows = [
        (number, len(group), ", ".join(str(learned.names[variable]) for variable in group))
        for number, group in enumerate(learned.overall.groups)
    ]
    if not rows:
        return Section("Groups of variables", "The models linked no variables.")
    table = pd.DataFrame(rows, columns=["group", "size", "variables"])
    return Section("Groups of variables", "Those that the run's models linked most often.", table)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"


def _study_facts(results: Results) -> dict[str, Any]:
    facts = results.facts
    shown = {"runs": f"{len(results.rows):,}", "failed": f"{results.errors().total():,}"}
    if facts["finished"] < facts["jobs"]:
        shown["UNFINISHED"] = f"{facts['finished']:,} of {facts['jobs']:,} done"
    if runs := facts["bisection"]:
        shown["populations"] = f"the smallest that succeed in {runs} of {runs} runs"
    if any("reference_hits" in row for row in results.rows):
        shown["unproven targets"] = f"the best of {facts['reference']} long runs"
    return shown


def _study_sections(results: Results) -> Iterator[Section]:
    if not results.rows:
        return
    note = "ERT, the expected running time, is what all runs spent for each success."
    goals = [row.get("success") is not None for row in results.rows if "error" not in row]
    yield Section("Summary", note if any(goals) else _NO_GOAL, results.summary())
    if errors := results.errors().most_common(_MOST_ROWS):
        yield Section("Failures", table=pd.DataFrame(errors, columns=["error", "runs"]))
    if sum(count for _, count in errors) == len(results.rows):
        return
    baseline = results.facts["baseline"]
    for cost, unit in ("processor_seconds", "processor time"), ("evaluations", "evaluations"):
        if any(goals) and (table := results.speedups(cost))["speedup"].notna().any():
            note = f"Over {baseline}, on the instances that both solved, with 95% intervals."
            note += "" if all(goals) else " Without a target, any feasible end counts as solved."
            yield Section(f"Speed-ups in {unit}", note, table, [plots.speedups(results, cost)])
    if len(table := results.rank_tests()):
        note = f"Wins are the share of pairs of runs in which the algorithm beats {baseline}."
        yield Section("Rank tests", note, table)
    if len(table := results.scaling()):
        note = "Expected evaluations grow as this power of the number of variables."
        yield Section("Scaling", note, table, [plots.scaling(results)])
    problems = list(dict.fromkeys(row["problem"] for row in results.rows))
    figures = [
        plot(results, problem)
        for problem in problems[:_MOST_PROBLEMS]
        for plot in (plots.curves, plots.successes)
    ]
    note = "Medians, with bands between the quartiles."
    if len(problems) > _MOST_PROBLEMS:
        note += f" These are the first {_MOST_PROBLEMS} of {len(problems):,} problems."
    yield Section("Curves", note, figures=[figure for figure in figures if figure.data])

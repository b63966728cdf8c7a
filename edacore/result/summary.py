"""A result as text."""

from typing import Any

import numpy as np

from edacore.result.solution import Solution
from edacore.result.table import columns_of

_MOST_LISTED = 8
_NOTICED = "the objective gave one solution two values, so the run went on as with noisy=True"


def summary(result: Any) -> str:
    """A `Result` as it is printed."""
    best = result.solutions[0]
    mean = f" (the mean of {best.draws} evaluations)" if best.draws > 1 else ""
    failed = f", {result.failures:,} of them failed or NaN" if result.failures else ""
    single = isinstance(result.direction, str)
    with np.printoptions(threshold=1000, linewidth=86):
        x = str(result.x)
    facts = {
        **(
            {"value": f"{_value(result.value)}{mean}", "x": x}
            if single
            else {"front": _front(result)}
        ),
        **{key: _text(value) for key, value in result.details.items() if _text(value) != x},
        **({"noise": _NOTICED} if "noise_noticed_at" in result.counters else {}),
        "evaluations": f"{result.evaluations:,}{failed}",
        "generations": f"{result.generations:,}",
        "seconds": f"{result.seconds:.3g}",
        "stop reason": result.stop_reason,
        "seed": str(result.config["seed"]),
    }
    width = max(map(len, facts)) + 2
    lines = [
        key.ljust(width) + text.replace("\n", "\n" + " " * width) for key, text in facts.items()
    ]
    if not result.feasible:
        lines.insert(
            0,
            f"NO FEASIBLE SOLUTION was found; the least violation is {best.violation:g}"
            + _failing(best, result.config.get("problem")),
        )
    return "\n".join(lines)


def _value(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _failing(best: Solution, problem: Any) -> str:
    """A line for each of the constraints that fail by most."""
    tolerance = problem.get("equality_tolerance", 0) if isinstance(problem, dict) else 0
    excess = {
        label: abs(value) if kind == "equalities" else value
        for kind, values in best.labelled.items()
        for label, value in columns_of(kind, values).items()
        if (abs(value) > tolerance if kind == "equalities" else value > 0)
    }
    worst = sorted(excess, key=excess.__getitem__, reverse=True)
    lines = [f"{label} fails by {excess[label]:g}" for label in worst[:_MOST_LISTED]]
    lines += [f"and {len(worst) - _MOST_LISTED} more"] * (len(worst) > _MOST_LISTED)
    if not lines and best.draws > 1:
        lines = ["every constraint holds in the mean, but not by a safe margin"]
    return "".join(f"\n  {line}" for line in lines)


def _front(result: Any) -> str:
    front = result.front
    shown = np.unique(np.linspace(0, len(front) - 1, 12).round().astype(int))
    rows = ["  ".join(f"{value:<12.8g}" for value in front[i].value).rstrip() for i in shown]
    return "\n".join([f"{len(front):,} solutions, from the best first objective on:", *rows])


def _text(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        rows = [list(value[0]), *([_text(cell) for cell in row.values()] for row in value)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return f"{value:.6g}" if isinstance(value, float) else str(value)

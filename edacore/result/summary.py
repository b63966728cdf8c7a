"""A result as text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from edacore.result.result import Result


def summary(result: Result) -> str:
    best = result.solutions[0]
    mean = f" (the mean of {best.draws} evaluations)" if best.draws > 1 else ""
    failed = f", {result.failures:,} of them failed or NaN" if result.failures else ""
    single = isinstance(result.direction, str)
    with np.printoptions(threshold=1000, linewidth=86):
        x = str(result.x)
    facts = {
        **(
            {"value": f"{result.value:.15g}{mean}", "x": x} if single else {"front": _front(result)}
        ),
        **{key: _text(value) for key, value in result.details.items() if _text(value) != x},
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
            0, f"NO FEASIBLE SOLUTION was found; the least violation is {best.violation:g}"
        )
    return "\n".join(lines)


def _front(result: Result) -> str:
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

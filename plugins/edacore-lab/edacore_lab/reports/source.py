"""The problem behind a result, where that can be had without running the user's code."""

from pathlib import Path
from typing import Any

import edacore as eda

_CODE = {"objective", "command"}


def table_at(config: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The table at a path in a config; empty if there is none."""
    for key in keys:
        config = table if isinstance(table := config.get(key), dict) else {}
    return config


def rebuilt_problem(result: eda.Result) -> eda.Problem | None:
    """None for a user's objective, without its plugin, or for a file, which may have changed."""
    table, best = result.config.get("problem"), result.solutions[0].plain()
    # A problem over programs may name the user's functions, and has nothing to draw.
    if not isinstance(table, dict) or not isinstance(best, list):
        return None
    try:
        fields = eda.default_registry().get("problem", str(table.get("name"))).model_fields
        if _CODE & fields.keys():
            return None
        spec = eda.load_config({"problem": table}).problem
        if any(isinstance(value, Path) for _, value in spec):
            return None
        problem = spec.build()
    except (eda.EdaError, OSError):
        return None
    return problem if len(problem.space.variables) == len(best) else None

"""What must be the same for a checkpoint to belong to a run."""

import json
from pathlib import Path
from typing import Any

from edacore.components.base import as_config
from edacore.components.sharing import shareable
from edacore.config.plan import Plan
from edacore.files import file_digest, json_bytes
from edacore.spaces.base import Space

# These are judged by the values that they give.
_FUNCTIONS = ("objective", "constraints", "equalities", "valid", "repair", "command", "folder")


def identity(plan: Plan) -> dict[str, Any]:
    """The run as the journal's header describes it."""
    config, options, space = plan.config, plan.config.evaluation, plan.problem.space
    problem = {key: value for key, value in config.problem if key not in _FUNCTIONS}
    problem = {key: file_digest(v) if isinstance(v, Path) else v for key, v in problem.items()}
    name = plan.registry.name_of("problem", type(config.problem))
    described = {
        "problem": shareable({"name": name, **as_config(problem, plan.registry)}),
        "algorithm": shareable(as_config(config.algorithm, plan.registry)),
        "filled_algorithm": shareable(plan.algorithm.as_config(plan.registry)),
        "evaluation": {
            "cache": bool(options.cache),
            "noisy": bool(options.noisy),
            "batch_size": options.batch_size,
        },
        "initial": [space.plain(x) for x in space.decode(plan.initial)],
        "seed": plan.seed,
    }
    return dict(json.loads(json_bytes(described)))


def differences(saved: dict[str, Any], mine: dict[str, Any], space: Space) -> list[str]:
    """The words for what sets two identities apart."""
    other_problem = _differs(shareable(saved["problem"]), mine["problem"])
    changed = {
        "problem": other_problem,
        "algorithm": all(
            shareable(saved[key]) != mine[key] for key in ("algorithm", "filled_algorithm")
        ),
        "seed": saved["seed"] != mine["seed"],
        "initial solution": other_problem
        or [*map(space.upgraded, saved["initial"])] != mine["initial"],
        "cache, noisy or batch_size": _differs(saved["evaluation"], mine["evaluation"]),
    }
    return [what for what, differs in changed.items() if differs]


def _differs(saved: Any, now: Any) -> bool:
    """Keys that only one side has are options added or dropped between releases."""
    if isinstance(saved, dict) and isinstance(now, dict):
        if "members" in saved and list(saved["members"]) != list(now.get("members", [])):
            return True
        # These hold a user's own tables, in which every key counts.
        whole = {"mixed": "when", "choice": "values"}.get(str(saved.get("name")))
        if whole and saved.get(whole) != now.get(whole):
            return True
        return any(_differs(saved[key], now[key]) for key in saved.keys() & now.keys())
    return bool(saved != now)

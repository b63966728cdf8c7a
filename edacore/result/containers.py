"""Which of a solution's JSON lists stand for arrays, tuples or lists, so that a file keeps that."""

from typing import Any

import numpy as np


def containers_of(solution: Any, plain: Any) -> Any:
    """JSON data in the outline of `plain`: "array", or {"tuple", "list" or "dict": the parts}."""
    if isinstance(solution, dict) and isinstance(plain, dict) and solution.keys() == plain.keys():
        return {"dict": {key: containers_of(solution[key], plain[key]) for key in plain}}
    if not isinstance(plain, list):
        return None
    if isinstance(solution, list | tuple) and len(solution) == len(plain):
        kind = "list" if isinstance(solution, list) else "tuple"
        return {kind: list(map(containers_of, solution, plain))}
    return "array"


def usual_containers(plain: Any) -> Any:
    """What a file means if it says nothing: an array, or a dict of arrays."""
    if isinstance(plain, dict):
        return {"dict": {k: "array" if isinstance(v, list) else None for k, v in plain.items()}}
    return "array" if isinstance(plain, list) else None


def restored(plain: Any, containers: Any = None) -> Any:
    """The solution that `plain` stands for. By default its containers are the usual ones."""
    return _restored(plain, containers or usual_containers(plain))


def _restored(plain: Any, containers: Any) -> Any:
    match containers, plain:
        case "array", list():
            return np.array(plain)
        case {"dict": dict(parts)}, dict():
            return {key: _restored(item, parts.get(key)) for key, item in plain.items()}
        case {"list": list(parts)}, list() if len(parts) == len(plain):
            return list(map(_restored, plain, parts))
        case {"tuple": list(parts)}, list() if len(parts) == len(plain):
            return tuple(map(_restored, plain, parts))
    return plain

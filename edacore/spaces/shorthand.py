"""The short ways to write a space: SciPy's bounds, and a dict of members."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from edacore.components.base import Component

_FORMS = (Component, Mapping, list, tuple, np.ndarray)


def spelled_out(space: Any) -> Any:
    """The table that a short form stands for. Anything else is returned as it is."""
    if isinstance(space, Mapping):
        members = [each for each in space.values() if isinstance(each, _FORMS)]
        named = any(isinstance(value, str) for value in space.values())
        return {"name": "mixed", "members": dict(space)} if members and not named else space
    if hasattr(space, "lb") and hasattr(space, "ub"):
        space = np.column_stack(np.broadcast_arrays(space.lb, space.ub))
    if not isinstance(space, list | tuple | np.ndarray):
        return space
    try:
        low, high = np.array(space, np.float64).transpose(1, 0)
    except (TypeError, ValueError):
        raise ValueError(
            f"bounds are a list with a pair (low, high) for each variable, not {space!r:.60}; "
            "one variable is Real(low, high), Integer(low, high) or Choice(values)"
        ) from None
    for variable in np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high))[:1]:
        raise ValueError(f"variable {variable} needs finite bounds, not {space[variable]!r}")
    return {"name": "real", "low": low.tolist(), "high": high.tolist()}

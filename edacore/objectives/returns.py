"""Reads what an objective returns, or a user tells, and names what is wrong with it."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from edacore.errors import InputError
from edacore.population import Array

# Of one solution's value: () for one objective, and (m,) for several.
Shape = tuple[int, ...]


class BadReturn(InputError):
    """A mistake in the objective's code, which skipping failures does not excuse."""


def read_one(returned: Any, shape: Shape) -> tuple[Any, float]:
    """The value and the violation, from `value` or from `(value, constraint values)`."""
    if _has_constraints(returned):
        return _value(returned[0], shape), float(violations(returned[1], 1)[0])
    return _value(returned, shape), 0.0


def read_each(returned: list[Any], shape: Shape) -> tuple[Array, Array]:
    pairs = [read_one(each, shape) for each in returned]
    return np.reshape([v for v, _ in pairs], (-1, *shape)), np.array([g for _, g in pairs])


def read_batch(returned: Any, count: int, shape: Shape) -> tuple[Array, Array | None]:
    """The same for a batch: values, or `(values, constraint values with a row for each)`."""
    if _has_constraints(returned):
        return read_batch(returned[0], count, shape)[0], violations(returned[1], count)
    values, wanted = _numbers(returned, f"{count} values"), (count, *shape)
    if values.shape not in (wanted, (*wanted, 1)):
        raise BadReturn(
            f"expected {count} values, one a solution, in shape {wanted}, but got {values.shape}"
        )
    return values.reshape(wanted), None


def _has_constraints(returned: Any) -> bool:
    return isinstance(returned, tuple) and len(returned) == 2 and np.ndim(returned[1]) > 0


def violations(constraints: Any, count: int) -> Array:
    """Each solution's sum of positive constraint values."""
    if np.asarray(constraints, dtype=object).size == 0:
        return np.zeros(count)
    values = _numbers(constraints, "constraint values", kinds="iuf")
    if count > 1 and values.shape[:1] != (count,):
        raise BadReturn(f"expected a row of constraint values a solution, not shape {values.shape}")
    return np.asarray(np.maximum(values.reshape(count, -1), 0).sum(axis=1))


def _value(returned: Any, shape: Shape) -> Any:
    if shape:
        values = _numbers(returned, f"{shape[0]} numbers")
        if values.shape != shape:
            raise BadReturn(
                f"expected a number for each of {shape[0]} directions, not {returned!r}"
            )
        return values
    if isinstance(returned, Real | Decimal):
        return float(returned)
    values = _numbers(returned, "a number")
    if values.size != 1:
        raise BadReturn(
            f"expected one number but got shape {values.shape}; "
            "constraints go with the value as (value, [g1, g2, ...]), "
            "and several objectives need directions"
        )
    return float(values.item())


def _numbers(returned: Any, expected: str, kinds: str = "biuf") -> Array:
    try:
        values = np.asarray(returned)
    except ValueError:
        raise BadReturn(f"expected {expected} but got a ragged sequence") from None
    if values.dtype.kind in kinds:
        return values.astype(np.float64, order="C")
    stray = next((v for v in values.ravel().tolist() if not isinstance(v, Real)), returned)
    if values.dtype.kind == "b":
        found = "True or False; a constraint holds where its value is at most 0"
    elif isinstance(stray, str | bytes):
        found = f"the text {stray[:40]!r}"
    else:
        found = "None" if stray is None else f"a {type(stray).__name__}"
    raise BadReturn(f"expected {expected} but got {found}")

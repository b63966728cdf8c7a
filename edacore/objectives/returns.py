"""Reads what an objective returns, or a user tells, and names what is wrong with it."""

from collections.abc import Mapping
from decimal import Decimal
from itertools import groupby
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from edacore.arrays import Array
from edacore.errors import InputError
from edacore.outputs import VIOLATION, Columns, Labels, Outputs

_NUMBERS = frozenset([float, int, np.float64, np.int64])
_SEQUENCES = (list, tuple)


class BadReturn(InputError):
    """A mistake in the objective's code, which skipping failures does not excuse."""


class Parts(list[Any]):
    """What several functions gave for the same solutions, to be set side by side."""


class Labelled(NamedTuple):
    """Constraint values: a column for each label."""

    labels: Labels
    matrix: Array


class Reading(NamedTuple):
    """What was returned for one solution, checked and copied."""

    value: Any
    constraints: Labelled
    equalities: Labelled


_NONE = Labelled((), np.empty((1, 0)))


class Reader(NamedTuple):
    """Reads `value`, `(value, constraints)` and `(value, constraints, equalities)`."""

    objectives: int = 1
    equality_tolerance: float = 1e-4

    def one(self, returned: Any) -> Reading:
        """The return for one solution."""
        value, constraints, equalities = unpack(returned)
        return Reading(self._value(value), labelled(constraints), labelled(equalities))

    def each(self, readings: list[Any]) -> Outputs:
        """The outputs from what `one` gave, or from plain numbers."""
        if not any(type(each) is Reading for each in readings):
            return self._outputs(self._values(readings, len(readings)), _NONE, _NONE)
        whole = [r if type(r) is Reading else Reading(r, _NONE, _NONE) for r in readings]
        parts = []
        for _, alike in groupby(whole, lambda r: (r.constraints.labels, r.equalities.labels)):
            values, constraints, equalities = zip(*alike, strict=True)
            numbers = self._values(list(values), len(values))
            parts.append(self._outputs(numbers, _stacked(constraints), _stacked(equalities)))
        return parts[0] if len(parts) == 1 else Outputs.joined(parts)

    def batch(self, returned: Any, count: int) -> Outputs:
        """The return for `count` solutions, in which constraint values have a row for each."""
        values, constraints, equalities = unpack(returned)
        return self._outputs(
            self._values(values, count), labelled(constraints, count), labelled(equalities, count)
        )

    def _outputs(self, values: Array, constraints: Labelled, equalities: Labelled) -> Outputs:
        outputs = Outputs.of(values)
        if not (constraints.labels or equalities.labels):
            return outputs
        given = np.hstack([each.matrix for each in (constraints, equalities) if each.labels])
        columns = Columns(self.objectives, constraints.labels, equalities.labels)
        outputs = Outputs(np.hstack([outputs.table, given]), columns)
        with np.errstate(over="ignore"):
            outputs.table[:, VIOLATION] = outputs.excess(self.equality_tolerance).sum(axis=1)
        outputs.table[np.isnan(given).any(axis=1), VIOLATION] = np.nan
        return outputs

    def _values(self, returned: Any, count: int) -> Array:
        values = _numbers(returned, f"{count} values")
        wanted = (count,) if self.objectives == 1 else (count, self.objectives)
        if values.shape == wanted:
            return values
        if values.shape != (*wanted, 1) and (count or values.size):
            raise BadReturn(
                f"expected {count} values, one a solution, in shape {wanted}, "
                f"but got {values.shape}"
            )
        return values.reshape(wanted)

    def _value(self, returned: Any) -> Any:
        if self.objectives > 1:
            values = _numbers(returned, f"{self.objectives} numbers")
            if values.shape != (self.objectives,):
                raise BadReturn(
                    f"expected a number for each of {self.objectives} directions, not {returned!r}"
                )
            return values.tolist()
        if type(returned) in _NUMBERS:
            return returned
        values = _numbers(returned, "a number")
        if values.size != 1:
            raise BadReturn(
                f"expected one number but got shape {values.shape}; "
                "constraints go with the value as (value, [g1, g2, ...]), "
                "and several objectives need directions"
            )
        return values.item()


def unpack(returned: Any) -> tuple[Any, Any, Any]:
    """The value, the inequalities and the equalities. What is absent is an empty tuple."""
    if isinstance(returned, tuple) and len(returned) in (2, 3):
        value, *given = returned
        if any(isinstance(e, list | tuple | Mapping) or getattr(e, "ndim", 0) for e in given):
            constraints, equalities, *_ = (() if each is None else each for each in (*given, None))
            return value, constraints, equalities
    return returned, (), ()


def labelled(returned: Any, count: int | None = None) -> Labelled:
    """The constraint values of one solution, or with `count` of a batch."""
    if type(returned) is tuple and not returned:
        return _NONE
    if isinstance(returned, Mapping):
        parts = [_named(str(name), labelled(each, count)) for name, each in returned.items()]
    elif isinstance(returned, Parts):
        parts = [labelled(each, count) for each in returned]
    else:
        values = _numbers(returned, "constraint values", flags=False).astype(np.float64)
        if count and count > 1 and values.size and values.shape[:1] != (count,):
            raise BadReturn(
                f"expected a row of constraint values a solution, not shape {values.shape}"
            )
        matrix = values.reshape(count or 1, values.size // (count or 1))
        return Labelled(tuple(range(matrix.shape[1])), matrix)
    parts = [part for part in parts if part.labels]
    given = [label for part in parts for label in part.labels]
    # Beside named ones, a position is a name too, as it will be in a file.
    position = str if any(isinstance(label, str) for label in given) else int
    labels = tuple(position(at) if isinstance(e, int) else e for at, e in enumerate(given))
    if len(set(labels)) < len(labels):
        raise BadReturn(f"two constraints have the same name among {list(labels)}")
    return Labelled(labels, np.hstack([part.matrix for part in parts])) if parts else _NONE


def _named(name: str, part: Labelled) -> Labelled:
    if part.labels == (0,):
        return Labelled((name,), part.matrix)
    labels = (f"{name}[{e}]" if isinstance(e, int) else f"{name}.{e}" for e in part.labels)
    return Labelled(tuple(labels), part.matrix)


def _stacked(rows: tuple[Labelled, ...]) -> Labelled:
    return Labelled(rows[0].labels, np.concatenate([row.matrix for row in rows]))


def _numbers(returned: Any, expected: str, *, flags: bool = True) -> Array:
    """An array of floats or integers; of objects only if it holds integers too large for either."""
    plain = returned if type(returned) is np.ndarray else _plain(returned)
    try:
        values = np.asarray(plain)
    except ValueError:
        raise BadReturn(f"expected {expected} but got a ragged sequence") from None
    kind = values.dtype.kind
    if kind == "f" and type(plain) is list and _rounds_integers(plain, values):
        return np.array(plain, object)
    if kind in "iuf" or (kind == "b" and flags):
        return values
    if kind == "b":
        raise BadReturn(
            f"expected {expected} but got True or False; "
            "a constraint holds where its value is at most 0"
        )
    for stray in values.ravel().tolist():
        if isinstance(stray, str | bytes):
            raise BadReturn(f"expected {expected} but got the text {stray[:40]!r}")
        if not isinstance(stray, Real | Decimal):
            found = "None" if stray is None else f"a {type(stray).__name__}"
            raise BadReturn(f"expected {expected} but got {found}")
        if isinstance(stray, int) and stray.bit_length() > 1023:
            raise BadReturn(f"expected {expected} but got an integer beyond a float's range")
    return values


def _rounds_integers(items: list[Any], values: Array) -> bool:
    return not {int, np.int64}.isdisjoint(map(type, items)) and np.abs(values).max() >= 2**53


def _plain(returned: Any) -> Any:
    """What numpy would misread or refuse: a masked value becomes NaN, and a tensor numbers."""
    if type(returned) in _SEQUENCES:
        return returned if _NUMBERS.issuperset(map(type, returned)) else [*map(_plain, returned)]
    if hasattr(returned, "filled") and hasattr(returned, "mask"):
        return returned.astype(np.float64).filled(np.nan)
    return returned.tolist() if hasattr(returned, "detach") else returned

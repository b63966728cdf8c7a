"""What evaluations returned: the objective's values and every constraint's, as they are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from edacore.arrays import Array
from edacore.state import State

# A constraint's name, or its position if it has none.
Label: TypeAlias = int | str
Labels: TypeAlias = tuple[Label, ...]

# The first columns of `Outputs.table`. The residue is what a float drops of a huge integer value.
VIOLATION, RESIDUE, VALUE = range(3)


@dataclass(frozen=True, slots=True)
class Columns(State):
    """The number of objectives, and the labels of the inequalities and the equalities."""

    objectives: int = 1
    constraints: Labels = ()
    equalities: Labels = ()

    @property
    def constrained(self) -> bool:
        """Whether there is any constraint."""
        return bool(self.constraints or self.equalities)

    def union(self, other: "Columns") -> "Columns":
        """These columns, followed by those that only `other` has."""
        constraints = tuple(dict.fromkeys(self.constraints + other.constraints))
        equalities = tuple(dict.fromkeys(self.equalities + other.equalities))
        return Columns(self.objectives, constraints, equalities)


_ONE_VALUE = Columns()


@dataclass(slots=True)
class Outputs(State):
    """A row for each evaluation. NaN is a failure, or a constraint that was not returned."""

    table: Array
    columns: Columns

    @classmethod
    def of(cls, values: Array) -> "Outputs":
        """Without constraints. `values` has a number, or a row of them, for each solution."""
        if values.ndim == 2:
            table = np.hstack([np.zeros((len(values), VALUE)), values.astype(np.float64)])
            return cls(table, Columns(values.shape[1]))
        table = np.zeros((len(values), VALUE + 1))
        table[:, VALUE] = values
        if values.dtype.kind in "iuO":
            for row in np.flatnonzero(np.abs(table[:, VALUE]) >= 2**53):
                if isinstance(values[row], int | np.integer):
                    table[row, RESIDUE] = int(values[row]) - int(table[row, VALUE])
        return cls(table, _ONE_VALUE)

    @classmethod
    def failures(cls, count: int, objectives: int) -> "Outputs":
        """Rows of NaN."""
        return cls.of(np.full(count if objectives == 1 else (count, objectives), np.nan))

    @classmethod
    def joined(cls, parts: Sequence["Outputs"]) -> "Outputs":
        """The rows of all parts, with the columns of any."""
        columns = reduce(Columns.union, dict.fromkeys(part.columns for part in parts))
        return cls(np.concatenate([part.table_in(columns) for part in parts]), columns)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def values(self) -> Array:
        """As returned: a number for each solution, or a row with several objectives."""
        count = self.columns.objectives
        return self.table[:, VALUE if count == 1 else slice(VALUE, VALUE + count)]

    @property
    def constraints(self) -> Array:
        """A column for each inequality, which holds where it is at most 0."""
        first = VALUE + self.columns.objectives
        return self.table[:, first : first + len(self.columns.constraints)]

    @property
    def equalities(self) -> Array:
        """A column for each equality, which holds within the problem's tolerance of 0."""
        return self.table[:, self.table.shape[1] - len(self.columns.equalities) :]

    @property
    def violations(self) -> Array:
        """Each row's sum of `excess`."""
        return self.table[:, VIOLATION]

    @property
    def residues(self) -> Array:
        """What `values` lacks of each integer that is too large for a float."""
        return self.table[:, RESIDUE]

    def excess(self, tolerance: float) -> Array:
        """By how much each inequality, and then each equality, fails: 0 where it holds."""
        over = np.hstack([self.constraints, np.abs(self.equalities) - tolerance])
        return np.asarray(np.fmax(over, 0))

    def value(self, row: int) -> Any:
        """One row's value in Python's own types, and exact even if it is a huge integer."""
        _, residue, *values = self.table[row, : VALUE + self.columns.objectives].tolist()
        value = values[0] if len(values) == 1 else values
        return int(value) + int(residue) if residue else value

    def labelled(self, row: int) -> dict[str, Any]:
        """One row's "constraints" and "equalities", if any: a list, or a dict if they are named."""
        kinds = {"constraints": self.constraints, "equalities": self.equalities}
        return {
            kind: _as_given(labels, matrix[row].tolist())
            for kind, matrix in kinds.items()
            if (labels := getattr(self.columns, kind))
        }

    def take(self, rows: Array | slice) -> "Outputs":
        """These rows."""
        return Outputs(self.table[rows], self.columns)

    def join(self, other: "Outputs") -> "Outputs":
        """The rows of both."""
        return Outputs.joined([self, other])

    def put(self, rows: Array | slice, other: "Outputs") -> None:
        """Overwrite these rows."""
        table = self.aligned(other)
        self.table[rows] = table

    def aligned(self, other: "Outputs") -> Array:
        """The table of `other` in these columns, which first grow by any that they lack."""
        if other.columns is self.columns or other.columns == self.columns:
            return other.table
        columns = self.columns.union(other.columns)
        self.table, self.columns = self.table_in(columns), columns
        return other.table_in(columns)

    def table_in(self, columns: Columns) -> Array:
        """The table with exactly these columns."""
        if columns == self.columns:
            return self.table
        blocks = [self.table[:, : VALUE + columns.objectives]]
        for kind in ("constraints", "equalities"):
            known = {label: at for at, label in enumerate(getattr(self.columns, kind))}
            padded = np.column_stack([getattr(self, kind), np.full(len(self), np.nan)])
            blocks.append(padded[:, [known.get(label, -1) for label in getattr(columns, kind)]])
        return np.ascontiguousarray(np.hstack(blocks))


def _as_given(labels: Labels, numbers: list[float]) -> Any:
    if all(isinstance(label, int) for label in labels):
        return numbers
    named: dict[str, Any] = {}
    for label, number in zip(map(str, labels), numbers, strict=True):
        if (entry := re.fullmatch(r"(.+)\[(\d+)\]", label)) and (
            len(named.get(entry[1], [])) == int(entry[2])
        ):
            named.setdefault(entry[1], []).append(number)
        else:
            named[label] = number
    return named

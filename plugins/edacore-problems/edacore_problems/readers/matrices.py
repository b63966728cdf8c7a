"""Matrices that are given as options: rows of numbers, or data frames, whose labels count."""

import re
from typing import Any, NamedTuple

import numpy as np

from edacore import Array, InputError
from edacore_problems.readers.numbers import LARGEST
from edacore_shared.tables.frames import is_frame, is_numbering, positions, read_frame

_LABEL_HEADING = re.compile(r"Unnamed: 0|index|id|name|jobs?|machines?", re.IGNORECASE)
_JOB = re.compile(r"(jobs?|j(?=.*\d))(?![a-z])", re.IGNORECASE)
_MACHINE = re.compile(r"(machines?|m(?=.*\d))(?![a-z])", re.IGNORECASE)


class Matrix(NamedTuple):
    """Numbers of its own as float64, with the labels of its rows and columns if it has any."""

    values: Array
    rows: list[str] | None = None
    columns: list[str] | None = None
    row_title: str = ""


def as_numbers(given: Any, option: str) -> Array:
    """Rows of numbers as a float64 matrix of its own, whatever their size."""
    try:
        table = np.array(np.ma.filled(np.ma.asarray(given, np.float64), np.nan), order="C")
    except (TypeError, ValueError):
        raise InputError(f"{option} must be rows of numbers, all of one length") from None
    if table.ndim != 2 or not table.size:
        raise InputError(f"{option} must be a matrix, but its shape is {table.shape}")
    return table


def in_range(table: Array, option: str) -> Array:
    """The matrix, if all its numbers are finite and small enough to be exact."""
    for row, column in np.argwhere(~(np.abs(table) <= LARGEST))[:1]:
        found = table[row, column]
        raise InputError(f"{option}[{row}][{column}] must lie within {LARGEST:g} of 0, not {found}")
    return table


def as_square(given: Any, option: str, *, costs: bool = False) -> Matrix:
    """A square matrix, whose columns are put in the order of its rows if both have labels.

    Travel `costs` may be infinite, and hold anything on their diagonal.
    """
    values, rows, columns, _ = _labelled(given, option)
    if len(values) != values.shape[1]:
        raise InputError(f"{option} must be a square matrix, but its shape is {values.shape}")
    counting = [*map(str, range(len(values)))]
    if (order := positions(columns or counting, rows or counting)) is not None:
        values = np.ascontiguousarray(values[:, order])
        columns = None
    elif rows and columns:
        raise InputError(
            f"{option}: the rows and the columns must have the same labels, each once; "
            "to go by position instead, give its to_numpy()"
        )
    if costs:
        np.fill_diagonal(values, 0)
    in_range(np.where(values == np.inf, 0, values) if costs else values, option)
    return Matrix(values, rows or columns, rows or columns)


def as_times(given: Any) -> Matrix:
    """A row for each machine and a column for each job, turned if labels say the opposite."""
    values, rows, columns, title = _labelled(given, "times")
    column_title = str(getattr(getattr(given, "columns", None), "name", ""))
    in_range(values, "times")
    if _are(_JOB, title, rows) or _are(_MACHINE, column_title, columns):
        return Matrix(values.T, columns, rows)
    return Matrix(values, rows, columns)


def _are(kind: re.Pattern[str], title: str, labels: list[str] | None) -> bool:
    return bool(kind.match(title) or (labels and all(map(kind.match, labels))))


def _labelled(given: Any, option: str) -> Matrix:
    """A frame's first column labels the rows if it is text, or is headed as labels are."""
    if not is_frame(given):
        return Matrix(as_numbers(given, option))
    columns, rows = read_frame(given, option)
    title = str(getattr(getattr(given, "index", None), "name", ""))
    heading, first = next(iter(columns.items()))
    if _LABEL_HEADING.fullmatch(heading) or all(isinstance(cell, str) for cell in first):
        rows, title = [*map(str, columns.pop(heading))], heading
    values = as_numbers(list(columns.values()), option).T.copy()
    return Matrix(values, rows, None if is_numbering(columns) else list(columns), title)

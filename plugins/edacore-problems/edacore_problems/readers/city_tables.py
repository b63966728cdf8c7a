"""Coordinates or a matrix in a table."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edacore import Array, InputError
from edacore_problems.kernels.cities import Cities
from edacore_problems.readers.city_columns import cities_at, find_columns, kinds_of, layout_of
from edacore_problems.readers.numbers import LARGEST
from edacore_shared.tables.frames import is_numbering, positions
from edacore_shared.tables.rows import SheetRow, is_number
from edacore_shared.tables.sheet import Sheet

_LATEST_HEADER = 10
_BLANKS = ("", "-")
_NO_ROAD = frozenset(["inf", "+inf", "infinity", "\N{INFINITY}"])
_MOST_COORDINATES = 3
_NEED_HEADER = 'coordinates need a header "x,y", "x,y,z" or "latitude,longitude"'
_ZERO = re.compile(r"0([.,]0*)?([eE][-+]?0+)?")


class Listing(NamedTuple):
    """A row for each city, below a header if there is one."""

    sheet: Sheet
    header: list[list[str]]
    rows: list[list[str]]

    def text(self, tour: Array) -> str:
        """The rows in the order of this tour, as CSV."""
        return self.sheet.text(self.header + [self.rows[city] for city in tour])


def holds_cities(file: Path) -> bool:
    """Whether it is plainly a list of places or a table of distances, and not other data."""
    try:
        sheet = Sheet(file)
        # A square matrix ends within these rows, and a long table need not be read.
        rows = _trimmed(sheet.head(len(sheet.head(1)[0].cells) + _LATEST_HEADER))
        if (top := _header(rows)) is not None:
            kinds = kinds_of(rows[top].cells)
            return None not in kinds or "latitude" in kinds
        cells = _square(sheet, rows)[0]
    except InputError:
        return False
    diagonal = (row.cells[index].lower() for index, row in enumerate(cells))
    return all(_ZERO.fullmatch(cell) or cell in _NO_ROAD for cell in diagonal)


def read_cities(sheet: Sheet, label: str | None, header: bool | None) -> tuple[Cities, Listing]:
    """The cities, and the rows that a solution lists. `label` heads the column of names.

    `header` says whether a first row of numbers is one, as where pandas has written an array.
    """
    rows = _trimmed(sheet.rows())
    if (top := _header(rows)) is not None:
        if header is False:
            raise sheet.error(rows[top], "this is a header, but problem.header is false")
        headings, above, rows = rows[top], [rows[top].cells], rows[top + 1 :]
    elif label is not None:
        raise InputError(f'{sheet.file} has no header of coordinates, and so no column "{label}"')
    elif (unheaded := _unheaded_points(sheet, rows, header)) is not None:
        headings, above, rows = unheaded[0], [rows[0].cells] * unheaded[1], rows[unheaded[1] :]
    else:
        return _matrix(sheet, rows, header)
    if not rows:
        raise sheet.error(headings, "no cities follow the header")
    listing = Listing(sheet, above, [row.cells for row in rows])
    return _listed(sheet, headings, rows, label), listing


def _unheaded_points(
    sheet: Sheet, rows: list[SheetRow], header: bool | None
) -> tuple[SheetRow, bool] | None:
    """Headings for points whose columns are not named, and whether a header stands above them."""
    first = rows[0].cells
    named = not is_number(first[0])
    axes = first[named:]
    is_counting = len(axes) > 1 and is_numbering(axes)
    if header is None and is_counting and not first[0]:  # pandas' corner, above its index
        header = True
    below = rows[bool(header) :]
    is_square = len(below) == len(axes) and _has_filler_diagonal(below, named)
    most = _MOST_COORDINATES if header else 2
    if is_square or not 2 <= len(axes) <= most or not all(map(is_number, axes)):
        return None
    if header is None and (first[0] in _BLANKS or _repeats_names(rows)):
        return None
    if header is None and is_counting:
        advice = "set problem.header=true or problem.header=false"
        raise sheet.error(
            rows[0], f"this could be the header that pandas writes, or a city; {advice}"
        )
    return rows[0]._replace(cells=["name"] * named + [*"xyz"[: len(axes)]]), bool(header)


def _has_filler_diagonal(rows: list[SheetRow], offset: int) -> bool:
    """Whether the diagonal is blank, 0 or one other value throughout, as a matrix's is."""
    cells = ["".join(row.cells[at + offset : at + offset + 1]) for at, row in enumerate(rows)]
    fillers = {"0" if cell in _BLANKS or _ZERO.fullmatch(cell) else cell.lower() for cell in cells}
    return fillers <= {"0", *_NO_ROAD} or (len(fillers) == 1 and len(rows) > 2)


def _matrix(sheet: Sheet, rows: list[SheetRow], header: bool | None) -> tuple[Cities, Listing]:
    rows, names = _square(sheet, rows, header)
    if len(rows) <= _MOST_COORDINATES and not _has_filler_diagonal(rows, 0):
        raise InputError(f"{sheet.file} has costs on its diagonal; {_NEED_HEADER}")
    no_road = np.array([[cell.lower() in _NO_ROAD for cell in row.cells] for row in rows])
    for row, column in np.argwhere(no_road).tolist():
        rows[row].cells[column] = "0"
    columns = dict(enumerate(names or map(str, range(1, len(rows) + 1))))
    costs = np.where(no_road, np.inf, _numbers(sheet, rows, columns, len(rows)))
    return Cities.of(costs, names), Listing(sheet, [], [[name] for name in columns.values()])


def _trimmed(rows: list[SheetRow]) -> list[SheetRow]:
    """Without the columns that are empty throughout."""
    for column in reversed(range(max(len(row.cells) for row in rows))):
        if not any(any(row.cells[column : column + 1]) for row in rows):
            for row in rows:
                del row.cells[column : column + 1]
    return rows


def _square(
    sheet: Sheet, rows: list[SheetRow], header: bool | None = None
) -> tuple[list[SheetRow], list[str] | None]:
    """The cells of a square matrix, and the names that its first row or column may hold."""
    top, width, names = rows[0].cells, max(len(row.cells) for row in rows), None
    # Above named rows, a first row may have numbers for names, after a corner that is none.
    cornered = not is_number(top[0]) and _repeats_names(rows)
    worded = any(map(_is_word, top[1:]))
    # Numbers alone pass for names only above a zero diagonal: else they are unheaded coordinates.
    numbered = len(rows) == width + 1 and _has_filler_diagonal(rows[1:], 0)
    if (numbered or worded or cornered) if header is None else header:
        names, rows = top, rows[1:]
    size = len(rows)
    labelled = bool(rows) and width == size + 1 and bool(names or not is_number(top[0]))
    if width != size + labelled or (names and len(names) < size):
        raise InputError(
            f"{sheet.file} has {size:,} rows of {width:,} cells, which is no square matrix; "
            + _NEED_HEADER
        )
    sheet.require_cells(rows, width, width)
    names = names and names[-size:]
    if labelled:
        labels = [row.cells.pop(0) for row in rows]
        _order_columns(sheet, rows, labels, names or labels)
        names = labels
    for index, row in enumerate(rows):
        if row.cells[index] in _BLANKS:
            row.cells[index] = "0"
    return rows, names


def _is_word(cell: str) -> bool:
    return not (cell in _BLANKS or is_number(cell) or cell.lower() in _NO_ROAD)


def _order_columns(
    sheet: Sheet, rows: list[SheetRow], labels: list[str], headings: list[str]
) -> None:
    """Put the cells in the order of the rows' labels, in place."""
    wanted, found = ([name.casefold() for name in each] for each in (labels, headings))
    if wanted == found:
        return
    if (order := positions(found, wanted)) is None:
        at = next((at for at, name in enumerate(wanted) if name not in found), 0)
        raise sheet.error(rows[at], f'row "{labels[at]}" must be named as one of the columns')
    for row in rows:
        row.cells[:] = [row.cells[at] for at in order]


def _repeats_names(rows: list[SheetRow]) -> bool:
    return len(rows) > 1 and sorted(rows[0].cells[1:]) == sorted(row.cells[0] for row in rows[1:])


def _header(rows: list[SheetRow]) -> int | None:
    """The index of the row that names coordinates, which may follow notes."""
    for index, row in enumerate(rows[:_LATEST_HEADER]):
        if layout_of(row.cells):
            # A matrix between places that happen to be called x and y repeats them in its rows.
            return None if _repeats_names(rows[index:]) else index
    return None


def _listed(sheet: Sheet, header: SheetRow, rows: list[SheetRow], label: str | None) -> Cities:
    axes, geographic, at = find_columns(header.cells, label, sheet.place(header))
    points = _numbers(sheet, rows, axes, len(header.cells))
    names = None if at is None else ["".join(row.cells[at : at + 1]) for row in rows]
    return cities_at(points, geographic, names, lambda city: sheet.place(rows[city]))


def _numbers(sheet: Sheet, rows: list[SheetRow], columns: dict[int, str], width: int) -> Array:
    values = sheet.numbers(rows, columns, width)
    for row in np.flatnonzero((np.abs(values) > LARGEST).any(axis=1))[:1]:
        raise sheet.error(rows[row], f"numbers must lie within {LARGEST:g} of 0")
    return values

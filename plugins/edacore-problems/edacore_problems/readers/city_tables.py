"""Coordinates or a matrix in a CSV file."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edacore import Array, InputError, require_memory
from edacore_problems.kernels.cities import Cities
from edacore_problems.readers.city_columns import cities_at, find_columns, kinds_of, layout_of
from edacore_problems.readers.numbers import LARGEST
from edacore_shared.tables.sheet import Sheet, SheetRow

_LATEST_HEADER = 10
_BLANKS = ("", "-")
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
        rows = _rows(sheet, len(next(sheet.rows()).cells) + _LATEST_HEADER)
        if (top := _header(rows)) is not None:
            kinds = kinds_of(rows[top].cells)
            return None not in kinds or "latitude" in kinds
        cells = _square(sheet, rows)[0]
    except InputError:
        return False
    return all(_ZERO.fullmatch(row.cells[index]) for index, row in enumerate(cells))


def read_cities(file: Path, label: str | None, decimal: str | None) -> tuple[Cities, Listing]:
    """The cities, and the rows that a solution lists. `label` heads the column of names."""
    sheet = Sheet(file, decimal=decimal)
    require_memory(40 * file.stat().st_size, str(file))
    rows = _rows(sheet)
    if (top := _header(rows)) is not None:
        header, rows = rows[top], rows[top + 1 :]
        if not rows:
            raise sheet.error(header, "no cities follow the header")
        listing = Listing(sheet, [header.cells], [row.cells for row in rows])
        return _listed(sheet, header, rows, label), listing
    if label is not None:
        raise InputError(f'{file} has no header of coordinates, and so no column "{label}"')
    first = rows[0].cells
    named = not sheet.is_number(first[0]) and first[0] not in _BLANKS
    if len(first) == 2 + named and all(map(sheet.is_number, first[named:])):
        is_matrix = (
            len(rows) == 2 and _ZERO.fullmatch(first[named]) and _ZERO.fullmatch(rows[1].cells[-1])
        )
        if not is_matrix:
            header = rows[0]._replace(cells=["name", "x", "y"][not named :])
            listing = Listing(sheet, [], [row.cells for row in rows])
            return _listed(sheet, header, rows, None), listing
    rows, names = _square(sheet, rows)
    columns = dict(enumerate(names or map(str, range(1, len(rows) + 1))))
    listing = Listing(sheet, [], [[name] for name in columns.values()])
    return Cities.of(_numbers(sheet, rows, columns, len(rows)), names), listing


def _rows(sheet: Sheet, most: int | None = None) -> list[SheetRow]:
    """Without the columns that are empty throughout."""
    rows = list(islice(sheet.rows(), most))
    for column in reversed(range(max(len(row.cells) for row in rows))):
        if not any(any(row.cells[column : column + 1]) for row in rows):
            for row in rows:
                del row.cells[column : column + 1]
    return rows


def _square(sheet: Sheet, rows: list[SheetRow]) -> tuple[list[SheetRow], list[str] | None]:
    """The cells of a square matrix, and the names that its first row or column may hold."""
    top, width, names = rows[0].cells, max(len(row.cells) for row in rows), None
    # Above named rows, a first row may have numbers for names, after a corner that is none.
    cornered = not sheet.is_number(top[0]) and _repeats_names(rows)
    worded = any(cell not in _BLANKS and not sheet.is_number(cell) for cell in top[1:])
    # Numbers alone pass for names only above a zero diagonal: else they are unheaded coordinates.
    numbered = len(rows) == width + 1 and all(
        _ZERO.fullmatch("".join(row.cells[index : index + 1])) for index, row in enumerate(rows[1:])
    )
    if numbered or worded or cornered:
        names, rows = top, rows[1:]
    size = len(rows)
    labelled = bool(rows) and width == size + 1 and bool(names or not sheet.is_number(top[0]))
    if width != size + labelled or (names and len(names) < size):
        raise InputError(
            f"{sheet.file} has {size:,} rows of {width:,} cells, which is no square matrix; "
            'coordinates need a header "x,y", "x,y,z" or "latitude,longitude"'
        )
    names = names and names[-size:]
    for index, row in enumerate(rows):
        if len(row.cells) != width:
            raise sheet.error(row, f"expected {width} cells, but found {len(row.cells)}")
        if labelled and names and row.cells[0].casefold() != names[index].casefold():
            raise sheet.error(
                row, f'row "{row.cells[0]}" must be named as its column, "{names[index]}"'
            )
        if row.cells[index + labelled] in _BLANKS:
            row.cells[index + labelled] = "0"
    if labelled:
        names = [row.cells.pop(0) for row in rows]
    return rows, names


def _repeats_names(rows: list[SheetRow]) -> bool:
    return len(rows) > 1 and rows[0].cells[1:] == [row.cells[0] for row in rows[1:]]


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

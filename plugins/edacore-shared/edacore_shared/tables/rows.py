"""The rows of cells in CSV files and Excel workbooks."""

import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from edacore import InputError, require_memory
from edacore_shared.tables.files import MOST_BYTES, text_lines

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_UNCLOSED = 'a quote (") is not closed, so the rows after it would be lost'
_MEMORY_PER_XML_BYTE = 3


class SheetRow(NamedTuple):
    """A row's cells as stripped text, and the line where it starts, from 1."""

    line: int
    cells: list[str]


def is_number(cell: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def csv_rows(file: Path, delimiter: str) -> Iterator[SheetRow]:
    """Every row. A quote that would swallow rows is refused."""
    start = 1
    spanned: list[str] = []

    def noted_lines() -> Iterator[str]:
        for line in text_lines(file):
            spanned.append(line)
            yield line

    try:
        for cells in csv.reader(noted_lines(), delimiter=delimiter, skipinitialspace=True):
            if len(spanned) > 1 and _swallows_rows(spanned, delimiter, len(cells)):
                raise csv.Error
            yield SheetRow(start, [*map(str.strip, cells)])
            start += len(spanned)
            spanned.clear()
    except csv.Error as error:
        fault = _UNCLOSED if len(spanned) > 1 else error
        raise InputError(f"{file}, line {start}: {fault}") from None


def _swallows_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a row of several lines is badly quoted, or each line is a row by itself."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    rows = ([cell.strip() for cell in line.split(delimiter)] for line in lines if line.strip())
    return all(len(cells) >= width and any(map(is_number, cells)) for cells in rows)


def workbook_rows(file: Path, worksheet: str | None) -> list[SheetRow]:
    """Every row of the named worksheet, or of the only filled one. Formulas give their values."""
    try:
        sheets = _worksheets(file, worksheet)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{file} cannot be read as a workbook: {error}") from None
    filled = [name for name, rows in sheets.items() if any(any(row.cells) for row in rows)]
    if worksheet not in (None, *sheets) or len(filled) > 1:
        raise InputError(f"{file}: set problem.worksheet to one of: {', '.join(sheets)[:400]}")
    return sheets[filled[0]] if filled else []


def _worksheets(file: Path, wanted: str | None) -> dict[str, list[SheetRow]]:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    with ZipFile(file) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MOST_BYTES:
            raise InputError(f"{file} is larger than the limit of 1 GiB when unpacked")
    require_memory(_MEMORY_PER_XML_BYTE * size, f"the workbook {file}")
    sheets = {}
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles
        closing(load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        sheet: Any
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state too few rows
            values = sheet.values if wanted in (None, sheet.title) else ()
            rows = [["" if cell is None else str(cell).strip() for cell in row] for row in values]
            width = max(map(len, rows), default=0)
            sheets[sheet.title] = [
                SheetRow(line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1)
            ]
    return sheets

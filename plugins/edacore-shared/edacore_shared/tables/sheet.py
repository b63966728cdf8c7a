"""Reads CSV, TSV and Excel files as spreadsheets and people save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

import numpy as np

from edacore import Array, InputError, inert, require_memory
from edacore_shared.tables.files import extension
from edacore_shared.tables.rows import SheetRow, csv_rows, is_number, workbook_rows
from edacore_shared.tables.summaries import (
    SUMMARY,
    ends_in_summary,
    is_summary_label,
    labelled_summary,
)

_SAMPLED_ROWS = 30
_BYTES_PER_CELL = 80
_ROWS_PER_MEMORY_CHECK = 2**16
# A tie goes to the first, since names and numbers hold commas more often than tabs.
_DELIMITERS = "\t;|,"
_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9][0-9]{0,2}([.,][0-9]{3})+")
_MARK = re.compile(r"[.,]")
_WHOLE = re.compile(r"[-+]?[1-9][0-9]*")
_SWAP_MARKS = str.maketrans(".,", ",.")


def is_sheet(file: Path) -> bool:
    """Whether its name says that it is a table."""
    return extension(file) in (".csv", ".tsv", ".xlsx")


class Sheet:
    """A table in a file. The delimiter, decimal mark and worksheet are found unless given.

    Messages ask for `problem.decimal` and `problem.worksheet`, so a problem that reads a sheet
    should have those options.
    """

    def __init__(
        self,
        file: Path,
        delimiter: str | None = None,
        decimal: str | None = None,
        worksheet: str | None = None,
    ) -> None:
        self.file, self._decimal, self._workbook = file, decimal, None
        if extension(file) == ".xlsx":
            if delimiter or decimal:
                raise InputError(f"{file} is a workbook, which takes neither delimiter nor decimal")
            self._workbook, self._decimal, delimiter = workbook_rows(file, worksheet), ".", ","
        elif worksheet is not None:
            raise InputError(f"{file} is no workbook, and so has no worksheets")
        self._delimiter = delimiter or max(_DELIMITERS, key=self._rows_alike)
        sample = list(islice(self._filled_rows(self._delimiter), _SAMPLED_ROWS))
        if not sample:
            raise InputError(f"{file} is empty")
        self._width = max(_filled(row) for row in sample[len(sample) // 2 :])
        self._first_line = next(row.line for row in sample if not self._is_title(row))

    def head(self, count: int | None) -> list[SheetRow]:
        """The first rows, without titles above them, comments and empty rows."""
        rows: list[SheetRow] = []
        filled = self._filled_rows(self._delimiter)
        for row in islice((row for row in filled if row.line >= self._first_line), count):
            rows.append(row)
            if len(rows) % _ROWS_PER_MEMORY_CHECK == 0:
                needed = _BYTES_PER_CELL * len(rows) * self._width
                require_memory(needed, f"the table {self.file}")
        return rows

    def rows(self) -> list[SheetRow]:
        """All rows, as `head` gives them. One that is labelled as a total or a mean is refused."""
        rows = self.head(None)
        # A summary's label comes first in its row; in the last row it may stand anywhere.
        labels = [(at, next(filter(None, row.cells))) for at, row in enumerate(rows)]
        others = [*filter(None, rows[-1].cells)][1:]
        labels += [(len(rows) - 1, cell) for cell in others if _is_new_label(cell, rows)]
        at = labelled_summary(
            (at, label)
            for at, label in labels
            if at
            and label[0].isalpha()
            and is_summary_label(label)
            and any(map(is_number, rows[at].cells))
        )
        if at is not None:
            raise self.error(rows[at], SUMMARY)
        return rows

    def numbers(
        self, rows: list[SheetRow], columns: Mapping[int, str], width: int, advice: str = ""
    ) -> Array:
        """The finite numbers in `columns`, which maps positions to names, of rows this wide.

        `advice` ends the message about a cell that holds no such number.
        """
        if not rows:
            return np.empty((0, len(columns)))
        self.require_cells(rows, max(columns) + 1, width)
        texts = [
            "\0".join([row.cells[column] for column in columns]).replace("\N{MINUS SIGN}", "-")
            for row in rows
        ]
        decimal = self._decimal or self._decimal_mark(rows, columns)
        values: Array = np.empty(0)
        with suppress(ValueError):
            plain = texts if decimal == "." else (text.translate(_SWAP_MARKS) for text in texts)
            values = np.loadtxt(plain, delimiter="\0", comments=None, ndmin=2)
        if values.shape == (len(texts), len(columns)) and np.isfinite(values).all():
            if ends_in_summary(values):
                summary = "this row is the total or the average of the others; remove it"
                raise self.error(rows[-1], f"{summary}, or move it up if it is data")
            return values
        for row, text in zip(rows, texts, strict=True):
            for name, cell in zip(columns.values(), text.split("\0"), strict=True):
                if fault := _fault(cell, decimal):
                    raise InputError(f'{self.place(row)}, column "{name}": {fault}{advice}')
        raise AssertionError("a cell that numpy refuses passed for a number")

    def require_cells(self, rows: list[SheetRow], needed: int, width: int) -> None:
        """Refuse a row with fewer cells than are `needed`, or with values beyond `width`."""
        for row in rows:
            if len(row.cells) < needed or any(row.cells[width:]):
                raise self.error(row, f"expected {width} cells, but found {len(row.cells)}")

    def text(self, rows: Iterable[list[str]]) -> str:
        """Rows as CSV, with this file's delimiter. Text that a spreadsheet would run stays text."""
        lines = io.StringIO()
        writer = csv.writer(lines, delimiter=self._delimiter, lineterminator="\n")
        writer.writerows([c if is_number(c) else inert(c) for c in row] for row in rows)
        return lines.getvalue()

    def place(self, row: SheetRow) -> str:
        """The file and the line, for a message."""
        return f"{self.file}, line {row.line}"

    def error(self, row: SheetRow, fault: str) -> InputError:
        """An error that names this row's place."""
        return InputError(f"{self.place(row)}: {fault}")

    def _filled_rows(self, delimiter: str) -> Iterator[SheetRow]:
        for row in csv_rows(self.file, delimiter) if self._workbook is None else self._workbook:
            # A row is a comment only if it holds nothing else: "#" also starts names.
            if any(row.cells) and (not row.cells[0].startswith("#") or any(row.cells[1:])):
                yield SheetRow(row.line, row.cells.copy())

    def _rows_alike(self, delimiter: str) -> int:
        """How many of the first rows it splits into the same number of cells."""
        widths: Counter[int] = Counter()
        # The wrong delimiter can make one overlong cell of a row. Other faults come up again.
        with suppress(InputError):
            widths.update(
                len(row.cells) for row in islice(self._filled_rows(delimiter), _SAMPLED_ROWS)
            )
        return max((count for width, count in widths.items() if width > 1), default=0)

    def _is_title(self, row: SheetRow) -> bool:
        text = next(filter(None, row.cells))
        if is_number(text):
            return False
        return 2 * _filled(row) <= self._width or (text[0] == "#" and _filled(row) < self._width)

    def _decimal_mark(self, rows: list[SheetRow], columns: Iterable[int]) -> str:
        """The mark of a number that cannot be read as thousands, or else the usual one."""
        cells = {column: [row.cells[column] for row in rows] for column in columns}
        marked = [column for column, each in cells.items() if _MARK.search("".join(each))]
        marks = {column: _certain_mark(cells[column]) for column in marked}
        certain = next(filter(None, marks.values()), None)
        usual = "," if self._delimiter == ";" else "."
        doubtful = [column for column in marked if marks[column] is None]
        digits = {
            column: max(map(len, filter(_WHOLE.fullmatch, each)), default=0)
            for column, each in cells.items()
            if doubtful and not marks.get(column)
        }
        for row, column in product(rows, doubtful):
            if not _THOUSANDS.fullmatch(cell := row.cells[column]):
                continue
            mark = "," if "," in cell else "."
            # 1.125 beside 2 is everyday data, unlike 1.100 beside 2 or 1.125 beside 950.
            stands_out = digits[column] >= (1 if cell.endswith("0") else 3)
            is_odd = mark != usual or (mark == "," and any(digits.values()))
            if (stands_out and certain in (None, mark)) or (is_odd and not certain):
                advice = f'set problem.decimal="{mark}", or remove thousands separators'
                raise self.error(row, f'"{cell}" is ambiguous; {advice}')
        return certain or usual


def _certain_mark(cells: Iterable[str]) -> str | None:
    for cell in cells:
        if ("," in cell or "." in cell) and is_number(cell) and not _THOUSANDS.fullmatch(cell):
            return "," if "," in cell else "."
    return None


def _filled(row: SheetRow) -> int:
    return len(row.cells) - row.cells.count("")


def _is_new_label(cell: str, rows: list[SheetRow]) -> bool:
    """Whether a summary's label in the last row occurs in no row between it and the header."""
    return is_summary_label(cell) and not any(cell in row.cells for row in rows[1:-1])


def _fault(cell: str, decimal: str) -> str | None:
    if not cell:
        return "the value is missing; fill it in, or remove the row"
    has_other_mark = ("," if decimal == "." else ".") in cell
    if has_other_mark and re.fullmatch(r"[-+]?[0-9.,]+", cell):
        return (
            f'"{cell[:40]}" does not go with the decimal mark "{decimal}"; '
            "use one mark throughout, and no thousands separators"
        )
    if has_other_mark or not is_number(cell) or not math.isfinite(float(cell.replace(",", "."))):
        return f'"{cell[:40]}" is not a finite number'
    return None

"""Reads CSV and TSV files as spreadsheets and people save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from edacore import Array, InputError, inert, require_memory

_LARGEST_FILE = 2**30
_SAMPLED_ROWS = 30
# A tie goes to the first, since names and numbers hold commas more often than tabs.
_DELIMITERS = "\t;|,"
_TOTALS = ("total", "totals", "grand total", "sum")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,][0-9]{3})+")
_SWAP_MARKS = str.maketrans(".,", ",.")


class SheetRow(NamedTuple):
    line: int
    cells: list[str]


class Sheet:
    """A table in a UTF-8 file. The delimiter and the decimal mark are found unless given.

    Messages ask for `problem.decimal`, so a problem that reads a sheet should have that option.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".csv", ".tsv")

    def __init__(
        self, file: Path, delimiter: str | None = None, decimal: str | None = None
    ) -> None:
        self.file, self._decimal = file, decimal
        self._delimiter = delimiter or max(_DELIMITERS, key=self._rows_alike)
        sample = list(islice(self._filled_rows(self._delimiter), _SAMPLED_ROWS))
        if not sample:
            raise InputError(f"{file} is empty")
        self._width = max(_filled(row) for row in sample[len(sample) // 2 :])
        self._first_line = next(row.line for row in sample if not self._is_title(row))

    def rows(self) -> Iterator[SheetRow]:
        """A fresh pass over the table, without titles above it, comments and empty rows."""
        last = None
        for row in self._filled_rows(self._delimiter):
            if row.line >= self._first_line:
                yield (last := row)
        if (
            last
            and last.line > self._first_line
            and next(filter(None, last.cells)).lower() in _TOTALS
        ):
            raise self.error(last, "this row is a total of the others; remove it")

    def numbers(
        self, rows: Iterable[SheetRow], columns: Mapping[int, str], width: int, advice: str = ""
    ) -> Array:
        """The finite numbers in `columns`, which maps positions to names, of rows this wide.

        `advice` ends the message about a cell that holds no such number.
        """
        require_memory(8 * self.file.stat().st_size, f"the table {self.file}")
        lines, texts, needed = [], [], max(columns) + 1
        for row in rows:
            cells = row.cells
            if len(cells) < needed or any(cells[width:]):
                raise self.error(row, f"expected {width} cells, but found {len(cells)}")
            lines.append(row.line)
            texts.append(
                "\0".join([cells[column] for column in columns]).replace("\N{MINUS SIGN}", "-")
            )
        if not texts:
            return np.empty((0, len(columns)))
        decimal = self._decimal or self._decimal_mark(lines, texts)
        with suppress(ValueError):
            plain = texts if decimal == "." else (text.translate(_SWAP_MARKS) for text in texts)
            values = np.loadtxt(plain, delimiter="\0", comments=None, ndmin=2)
            if values.shape == (len(texts), len(columns)) and np.isfinite(values).all():
                return values
        for line, text in zip(lines, texts, strict=True):
            for name, cell in zip(columns.values(), text.split("\0"), strict=True):
                if fault := _fault(cell, decimal):
                    raise InputError(f'{self.file}, line {line}, column "{name}": {fault}{advice}')
        raise AssertionError("a cell that numpy refuses passed for a number")

    def text(self, rows: Iterable[list[str]]) -> str:
        """Rows as this file would hold them. Text that a spreadsheet would run stays text."""
        lines = io.StringIO()
        writer = csv.writer(lines, delimiter=self._delimiter, lineterminator="\n")
        writer.writerows([c if self.is_number(c) else inert(c) for c in row] for row in rows)
        return lines.getvalue()

    def place(self, row: SheetRow) -> str:
        return f"{self.file}, line {row.line}"

    def error(self, row: SheetRow, fault: str) -> InputError:
        return InputError(f"{self.place(row)}: {fault}")

    @staticmethod
    def is_number(cell: str) -> bool:
        """With either decimal mark."""
        return _NUMBER.fullmatch(cell) is not None

    def _filled_rows(self, delimiter: str) -> Iterator[SheetRow]:
        try:
            if self.file.stat().st_size > _LARGEST_FILE:
                raise InputError(f"{self.file} is larger than the limit of 1 GiB")
            with self.file.open(encoding="utf-8-sig", newline="") as text:
                reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
                for row in reader:
                    if "\0" in "".join(row):
                        raise UnicodeError
                    cells = [*map(str.strip, row)]
                    # A row is a comment only if it holds nothing else: "#" also starts names.
                    if any(cells) and (not cells[0].startswith("#") or any(cells[1:])):
                        yield SheetRow(reader.line_num, cells)
        except UnicodeError:
            raise InputError(f'{self.file} is not UTF-8 text; save it as "CSV UTF-8"') from None
        except OSError as error:
            raise InputError(f"{self.file} cannot be read: {error}") from None
        except csv.Error as error:
            raise InputError(f"{self.file}, line {reader.line_num}: {error}") from None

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
        if self.is_number(text):
            return False
        return 2 * _filled(row) <= self._width or (text[0] == "#" and _filled(row) < self._width)

    def _decimal_mark(self, lines: list[int], texts: list[str]) -> str:
        """The mark of the first number that cannot be read as thousands, or else the usual one."""
        usual, doubt = "," if self._delimiter == ";" else ".", None
        for line, text in zip(lines, texts, strict=True):
            for cell in text.split("\0") if "." in text or "," in text else ():
                mark = "," if "," in cell else "."
                if mark in cell and self.is_number(cell):
                    if not _THOUSANDS.fullmatch(cell):
                        return mark
                    if mark != usual:
                        doubt = doubt or (line, cell, mark)
        if doubt:
            line, cell, mark = doubt
            raise InputError(
                f'{self.file}, line {line}: "{cell}" is ambiguous; '
                f'set problem.decimal="{mark}", or remove thousands separators'
            )
        return usual


def _filled(row: SheetRow) -> int:
    return len(row.cells) - row.cells.count("")


def _fault(cell: str, decimal: str) -> str | None:
    if not cell:
        return "the value is missing; fill it in, or remove the row"
    has_other_mark = ("," if decimal == "." else ".") in cell
    if has_other_mark and re.fullmatch(r"[-+]?[0-9.,]+", cell):
        return (
            f'"{cell[:40]}" does not go with the decimal mark "{decimal}"; '
            "use one mark throughout, and no thousands separators"
        )
    if (
        has_other_mark
        or not Sheet.is_number(cell)
        or not math.isfinite(float(cell.replace(",", ".")))
    ):
        return f'"{cell[:40]}" is not a finite number'
    return None

"""The named columns of a regression, from a sheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edacore import Array, InputError
from edacore_gp.spaces.programs import MOST_INPUTS
from edacore_gp.spaces.symbols import is_name
from edacore_shared.tables.sheet import Sheet, SheetRow

# The first words of headings that, alone or with x, y and z, make a list of places.
_PLACES = re.compile(
    r"(lat|latitude|lon|lng|long|longitude|id|index|no|node|name|city|label|place|location|stop)"
    r"(?![a-z])"
)
_AXES = re.compile(r"[xyz](?![a-z0-9])")


class Table(NamedTuple):
    """The target's column comes last."""

    names: list[str]
    numbers: Array


class Layout(NamedTuple):
    column: str | None
    ignore: Sequence[str]
    delimiter: str | None
    decimal: str | None
    header: bool


def read_table(file: Path, layout: Layout) -> Table:
    sheet = Sheet(file, layout.delimiter, layout.decimal)
    names = _names(sheet, next(sheet.rows()), layout.header)
    used = {at: names[at] for at in used_columns(file, names, layout.column, layout.ignore)}
    rows = _without_unnamed_values(sheet, islice(sheet.rows(), int(layout.header), None), names)
    advice = ". To leave a column out, list it in problem.ignore"
    return Table(list(used.values()), sheet.numbers(rows, used, len(names), advice))


def holds_measurements(file: Path) -> bool:
    """Whether it has named columns of numbers, and is no list of places or table of distances."""
    try:
        sheet = Sheet(file)
        names = [name.lower() for name in next(sheet.rows()).cells if name]
        rows = list(islice(sheet.rows(), 1, len(names) + 2))
    except InputError:
        return False
    others = [name for name in names if not _AXES.match(name)]
    are_places = bool(others) and all(map(_PLACES.match, others))
    are_places &= len(names) > 2 or any(name.startswith("lat") for name in others)
    is_square = len(rows) == len(names)
    if not rows or are_places or is_square or all(map(sheet.is_number, names)):
        return False
    return all(sheet.is_number(cell) for cell in rows[0].cells if cell)


def _names(sheet: Sheet, top: SheetRow, is_header: bool) -> list[str]:
    names = top.cells[: max(column for column, cell in enumerate(top.cells) if cell) + 1]
    if len(names) < 2:
        raise sheet.error(
            top,
            f'expected two or more columns, but found only "{names[0][:60]}"; '
            "set problem.delimiter",
        )
    if len(names) > MOST_INPUTS + 1:
        raise sheet.error(top, f"{len(names):,} columns, but the limit is {MOST_INPUTS:,} inputs")
    if not is_header:
        return [f"x{column}" for column in range(len(names))]
    if all(map(sheet.is_number, filter(None, names))):
        raise sheet.error(
            top,
            "expected the columns' names, but found numbers; "
            "set problem.header=false if there are none",
        )
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            raise sheet.error(top, f'{count} columns are named "{name}"')
    return names


def _without_unnamed_values(
    sheet: Sheet, rows: Iterator[SheetRow], names: list[str]
) -> Iterator[SheetRow]:
    """Only the first column may be unnamed and filled: pandas and R write row labels there."""
    unnamed = [column for column, name in enumerate(names) if column and not name]
    for row in rows:
        for column in unnamed:
            if any(row.cells[column : column + 1]):
                raise sheet.error(row, f"column {column + 1} has values but no name")
        yield row


def used_columns(
    source: object, names: list[str], target: str | None, ignore: Sequence[str]
) -> list[int]:
    """The positions of the inputs, and last that of the target."""
    for name in filter(None, (target, *ignore)):
        if name not in names:
            raise InputError(
                f'{source} has no column "{name}"; choose from: {", ".join(names)[:400]}'
            )
    if target in ignore:
        raise InputError(f'the target "{target}" cannot be ignored')
    kept = [column for column, name in enumerate(names) if name and name not in ignore]
    if len(kept) < 2:
        raise InputError(f"{source} needs a target and at least one input column")
    last = names.index(target) if target else kept[-1]
    return [*(column for column in kept if column != last), last]


def identifiers(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Distinct names that a formula can hold. Those that it already can stay as they are."""
    reserved, chosen = {*taken, *filter(is_name, names)}, []
    for name in names:
        if not is_name(name) or name in taken:
            text = unicodedata.normalize("NFKC", name)
            name = "_".join("".join(c if f"_{c}".isidentifier() else " " for c in text).split())
            name = unicodedata.normalize("NFKC", name if name.isidentifier() else f"x_{name}")
            while name in reserved or not is_name(name):
                name += "_"
            reserved.add(name)
        chosen.append(name)
    return chosen

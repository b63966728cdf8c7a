"""Which columns of a table a regression uses, and what a formula calls them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from edacore import InputError
from edacore_gp.spaces.symbols import is_name
from edacore_shared.tables.frames import is_numbering
from edacore_shared.tables.rows import is_number

# How spreadsheets, R and pandas write a missing value.
MISSING = frozenset(
    spelling
    for word in ("", "-", "?", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "None", "Null")
    for spelling in (word, word.lower(), word.upper())
)
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?")
_PANDAS_INDEX = re.compile(r"Unnamed: [0-9.]+|level_0")


def is_text(cell: str) -> bool:
    """Whether it is neither missing nor meant as a number."""
    return not (cell in MISSING or is_number(cell) or _GROUPED.fullmatch(cell))


def why_unusable(cells: Sequence[str]) -> str | None:
    """What keeps a column with this sample of cells from being one of numbers, if anything."""
    filled = [cell for cell in cells if cell not in MISSING]
    if 2 * sum(map(is_text, filled)) > len(filled):
        return "text"
    return "mostly empty" if 2 * len(filled) < len(cells) else None


def holds_row_labels(name: str, first_cells: Sequence[str], columns: int) -> bool:
    """Whether one of so many columns only numbers the rows. With two, that is the only input."""
    counts = is_numbering(first_cells) or is_numbering(first_cells, 1)
    is_named_so = name.lower() in ("index", "id", "#", "row", "rownames") and counts
    return columns > 2 and (is_named_so or _PANDAS_INDEX.fullmatch(name) is not None)


def used_columns(
    source: object,
    names: list[str],
    target: str | None,
    ignore: Sequence[str],
    unusable: Mapping[str, str],
) -> list[int]:
    """The positions of the inputs, and last that of the target. `unusable` gives reasons."""
    for name in filter(None, (target, *ignore)):
        if name not in names:
            raise InputError(
                f'{source} has no column "{name}"; choose from: {", ".join(names)[:400]}'
            )
    if target in ignore:
        raise InputError(f'the target "{target}" cannot be ignored')
    kept = [name for name in names if name and name not in ignore]
    target = target or "".join(kept[-1:])
    if target in unusable:
        raise InputError(
            f'{source}: the target "{target}" is {unusable[target]}; '
            "name a column of numbers with --column, or problem.column"
        )
    inputs = {name for name in kept if name != target and name not in unusable}
    if not inputs:
        raise InputError(f"{source} needs a target and at least one input column of numbers")
    return [*(at for at, name in enumerate(names) if name in inputs), names.index(target)]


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

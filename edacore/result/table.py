"""Evaluations as a table."""

import csv
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from edacore.errors import InputError
from edacore.result.records import Record
from edacore.spaces.base import Space


def rows_of(records: Iterable[Record]) -> list[dict[str, Any]]:
    """A row for each record, with a column for each number."""
    return [
        {
            "evaluation": number,
            "seconds": record["seconds"],
            **columns_of("value", record["value"]),
            "violation": record["violation"],
            **columns_of("constraints", record.get("constraints", [])),
            **columns_of("equalities", record.get("equalities", [])),
            **columns_of("x", record["x"]),
            **({"error": record["error"]} if "error" in record else {}),
        }
        for number, record in enumerate(records, 1)
    ]


def record_of_row(row: Mapping[str, Any], space: Space) -> dict[str, Any]:
    """The inverse of `rows_of`. A variable's column may also go by its bare name."""
    if "x" in row and "value" in row and not isinstance(row["value"], str):
        return dict(row)  # a record already
    cells = {str(key).strip(): _cell(cell) for key, cell in row.items() if not _is_empty(cell)}
    names = sorted(getattr(space, "members", ()), key=len, reverse=True)
    record: dict[str, Any] = {}
    for key, cell in cells.items():
        bare = key.removeprefix("x.")
        member = next((n for n in names if re.match(rf"{re.escape(n)}($|[.\[])", bare)), None)
        if member and (bare != key or f"x.{key}" not in cells):
            _insert(record, ["x", member, *_path(bare[len(member) :])], cell)
        else:
            _insert(record, _path(key.lower()[:1] + key[1:]), cell)
    if "x" not in record or not any(str(key).strip().lower().startswith("value") for key in row):
        raise InputError(f"expected columns for x and value, as in result.table(), not {list(row)}")
    return {"value": float("nan")} | dict(_with_lists(record))


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str | float) and (cell != cell or cell == ""))


def _cell(cell: Any) -> Any:
    for read in (int, float) if isinstance(cell, str) else ():
        with suppress(ValueError):
            return read(cell)
    flags: dict[Any, Any] = {"true": True, "false": False, "[]": []}
    return flags.get(cell.lower(), cell.removeprefix("'")) if isinstance(cell, str) else cell


def _path(key: str) -> list[Any]:
    return [
        int(index) if index else name for index, name in re.findall(r"\[(\d+)\]|([^.\[]+)", key)
    ]


def _insert(tree: dict[Any, Any], path: list[Any], cell: Any) -> None:
    for step in path[:-1]:
        tree = tree.setdefault(step, {})
    tree[path[-1] if path else ""] = cell


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(isinstance(key, int) for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree)]
    return {key: _with_lists(item) for key, item in tree.items()}


def write_csv(rows: list[dict[str, Any]], path: str | PathLike[str]) -> None:
    """Write rows with like keys. Text that a spreadsheet would run gets a leading apostrophe."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        lines: list[list[Any]] = [
            columns,
            *([row.get(column) for column in columns] for row in rows),
        ]
        csv.writer(file).writerows([inert(cell) for cell in line] for line in lines)


def columns_of(name: str, value: Any) -> dict[str, Any]:
    """JSON data as flat columns, such as "x.depth[2]"."""
    if isinstance(value, list) and (value or not name.startswith("x")):  # a subset may be empty
        return {f"{name}[{index}]": item for index, item in enumerate(value)}
    if isinstance(value, dict):
        parts = [columns_of(f"{name}.{key}", item) for key, item in value.items()]
        return {key: item for part in parts for key, item in part.items()}
    return {name: value}


def inert(cell: Any) -> Any:
    """The cell, with an apostrophe before text that a spreadsheet would run."""
    runs = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if runs else cell

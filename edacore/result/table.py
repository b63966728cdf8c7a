"""Evaluations as a table."""

import csv
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from edacore.checkpoint.journal import Record


def rows_of(records: Iterable[Record]) -> list[dict[str, Any]]:
    return [
        {
            "evaluation": number,
            "seconds": record["seconds"],
            **_columns("value", record["value"]),
            "violation": record["violation"],
            **_columns("x", record["x"]),
            **({"error": record["error"]} if "error" in record else {}),
        }
        for number, record in enumerate(records, 1)
    ]


def write_csv(rows: list[dict[str, Any]], path: str | PathLike[str]) -> None:
    """Write rows with like keys. Text that a spreadsheet would run gets a leading apostrophe."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        lines: list[list[Any]] = [
            columns,
            *([row.get(column) for column in columns] for row in rows),
        ]
        csv.writer(file).writerows([inert(cell) for cell in line] for line in lines)


def _columns(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {f"{name}[{index}]": item for index, item in enumerate(value)}
    if isinstance(value, dict):
        parts = [_columns(f"{name}.{key}", item) for key, item in value.items()]
        return {key: item for part in parts for key, item in part.items()}
    return {name: value}


def inert(cell: Any) -> Any:
    runs = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if runs else cell

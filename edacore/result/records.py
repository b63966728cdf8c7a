"""Evaluations in the user's terms, as the journal and the table hold them."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from edacore.arrays import Genomes
from edacore.objectives.returns import Reader
from edacore.outputs import VIOLATION, Outputs
from edacore.spaces.base import Space


class Record(TypedDict):
    """One evaluation.

    Attributes:
        value: a number, or a list of them.
        constraints, equalities: their values, in a list or by name.
        batch, row: where the loop asked for it. `row` is None for a solution told unasked.
        rounded: `x` came back a little different from what was asked.
        error: why an evaluation that was skipped has failed.
    """

    x: Any
    value: Any
    violation: float
    constraints: NotRequired[Any]
    equalities: NotRequired[Any]
    seconds: float
    batch: int
    row: int | None
    rounded: NotRequired[bool]
    error: NotRequired[str]


def records_of(
    space: Space, genomes: Genomes, outputs: Outputs, seconds: float, batch: int
) -> list[Record]:
    """A record for each row, as yet without its place in the batch."""
    violations, constrained = outputs.violations.tolist(), outputs.columns.constrained
    records: list[Any] = [
        {"x": space.plain(x), "value": outputs.value(row), "violation": violations[row]}
        | (outputs.labelled(row) if constrained else {})
        | {"seconds": seconds, "batch": batch, "row": None}
        for row, x in enumerate(space.decode(genomes))
    ]
    return records


def outputs_of(records: Sequence[Mapping[str, Any]], tolerance: float | None = None) -> Outputs:
    """The inverse of `records_of`. With a tolerance, violations are worked out afresh."""
    reader = Reader(np.size(records[0]["value"]), tolerance or 0.0)
    returned = [(r["value"], r.get("constraints", ()), r.get("equalities", ())) for r in records]
    outputs = reader.each([reader.one(each) for each in returned])
    if tolerance is None or not outputs.columns.constrained:
        outputs.table[:, VIOLATION] = [record.get("violation", 0.0) for record in records]
    return outputs


def numbers_from_json(data: Any) -> Any:
    """Numbers, or lists and dicts of them, in which JSON holds the non-finite ones as text."""
    if isinstance(data, dict):
        return {key: numbers_from_json(item) for key, item in data.items()}
    if isinstance(data, list):
        return [numbers_from_json(item) for item in data]
    return float(data) if isinstance(data, str) else data

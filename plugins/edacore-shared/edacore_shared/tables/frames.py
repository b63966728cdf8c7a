"""Data frames and dicts of columns, with their labels. It never imports pandas."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from edacore import Array, InputError
from edacore_shared.tables.summaries import SUMMARY, labelled_summary


class Frame(NamedTuple):
    """Columns by heading, all in the order of `labels`, which is None for unlabelled rows."""

    columns: dict[str, Array]
    labels: list[str] | None


def is_frame(given: Any) -> bool:
    """Whether it maps headings to columns."""
    return hasattr(given, "items")


def is_numbering(labels: Iterable[str], first: int = 0) -> bool:
    """Whether the labels only count up, as those that pandas makes do."""
    return all(label == str(number) for number, label in enumerate(labels, first))


def read_frame(given: Any, option: str) -> Frame:
    """Columns that have labels of their own, such as Series, are matched by those."""
    pairs = [(str(heading), column) for heading, column in given.items()]
    for heading, count in Counter(heading for heading, _ in pairs).most_common(1):
        if count > 1:
            raise InputError(f'{option}: {count} columns are named "{heading}"')
    if hasattr(given, "columns"):  # a data frame's columns share their labels
        labels = [*map(str, given.index)] if hasattr(given, "index") else None
    else:
        labels = next(([*map(str, each.keys())] for _, each in pairs if is_frame(each)), None)
        pairs = [(h, _in_order(each, labels or [], f'{option}, column "{h}"')) for h, each in pairs]
    columns = {heading: _vector(each, f'{option}, column "{heading}"') for heading, each in pairs}
    if len(lengths := {len(each) for each in columns.values()}) != 1:
        raise InputError(f"{option} needs columns of one length, but has lengths {sorted(lengths)}")
    if labels is None or is_numbering(labels):
        labels = None
    texts = (each.tolist() for each in columns.values() if each.dtype.kind in "OU")
    # As in a file, a summary is named in the first column of text.
    for names in (labels or [], next(texts, [])):
        if (at := labelled_summary(enumerate(map(str, names)))) is not None:
            raise InputError(f'{option}, row "{names[at]}": {SUMMARY}')
    return Frame(columns, labels)


def positions(labels: list[str], wanted: list[str]) -> list[int] | None:
    """Where each wanted label lies among `labels`; None unless both hold the same ones, once."""
    places = {label: at for at, label in enumerate(labels)}
    if len(places) != len(labels) or sorted(labels) != sorted(wanted):
        return None
    return [places[label] for label in wanted]


def _in_order(column: Any, wanted: list[str], place: str) -> Any:
    if not is_frame(column):
        return column
    labels, values = [str(label) for label, _ in column.items()], [v for _, v in column.items()]
    if labels == wanted:
        return values
    if (order := positions(labels, wanted)) is None:
        raise InputError(f"{place}: its rows are not labelled as those of the other columns")
    return [values[at] for at in order]


def _vector(column: Any, place: str) -> Array:
    """A masked value becomes None."""
    try:
        vector = np.asarray(column.tolist() if np.ma.isMaskedArray(column) else column)
    except ValueError:
        vector = np.empty(())
    if vector.ndim != 1:
        raise InputError(f"{place} must be a vector")
    return vector

"""Knapsacks in Pisinger's plain format, and in the OR-Library's free-form one."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore_problems.readers.text import (
    MOST_ENTRIES,
    MOST_VARIABLES,
    Line,
    counted,
    expect_end,
    first,
    head,
    require_instance,
    uncommented,
)


class Items(NamedTuple):
    """`weights` has a row for each capacity."""

    profits: Array
    weights: Array
    capacities: Array


def holds_items(file: Path) -> bool:
    """Whether the file has the shape of a knapsack instance."""
    rows = head(file)
    widths = [len(words) for words in rows]
    if widths[:3] == [2, 2, 2]:
        # A list of edges looks alike, but has as many rows as its second number says.
        items, (size, capacity) = widths.count(2) - 1, rows[0]
        if not _is_size(size):
            return False
        return items == int(size) or (items < int(size) and str(items) != capacity)
    # The usual layout counts even if its numbers do not add up, so that the reader can say why.
    rows = rows[1:] if widths[:1] == [1] else rows
    if len(rows) > 1 and len(rows[0]) == 3 < len(rows[1]) and all(map(_is_size, rows[0][:2])):
        return True
    is_free_form = bool(widths) and (widths[0] > 3 or set(widths) == {1})
    return is_free_form and (_adds_up(file, with_count=True) or _adds_up(file, with_count=False))


def read_items(file: Path, instance: int) -> Items:
    """The file's instance of this number, from 0."""
    content = uncommented(file)
    header = first(content, file)
    if len(header.words) == 2:
        require_instance(file, instance, 1)
        return _read_pairs(content, header)
    words = (
        line._replace(words=[word]) for line in chain([header], content) for word in line.words
    )
    count = 1
    if _adds_up(file, with_count=True) or (
        len(header.words) == 1 and not _adds_up(file, with_count=False)
    ):
        count = next(words).integer(0, "the number of instances", 1, MOST_ENTRIES)
    require_instance(file, instance, count)
    for _ in range(instance + 1):
        items = _read_stream(words, header)
    if instance == count - 1:
        expect_end(words, "numbers")
    return items


def _adds_up(file: Path, *, with_count: bool) -> bool:
    """Whether the file holds just the numbers that its instances' sizes promise."""
    words = (word for line in uncommented(file) for word in line.words)
    count = next(words, "") if with_count else "1"
    if not _is_size(count):
        return False
    for _ in range(int(count)):
        sizes = next(words, ""), next(words, "")
        if not all(map(_is_size, sizes)):
            return False
        items, constraints = map(int, sizes)
        # The stated optimum and all but the last capacity are skipped.
        if next(islice(words, items + items * constraints + constraints, None), None) is None:
            return False
    return next(words, None) is None


def _is_size(word: str) -> bool:
    return word.isdecimal() and len(word) <= 9 and int(word) > 0


def _amount(line: Line, position: int, what: str) -> float:
    if (amount := line.real(position, what)) < 0:
        raise line.error(f"{what} must not be negative, but is {amount:g}")
    return amount


def _read_pairs(content: Iterator[Line], header: Line) -> Items:
    size = header.integer(0, "the number of items", 1, MOST_VARIABLES)
    capacity = _amount(header, 1, "the capacity")
    pairs = [
        (_amount(line.expect(2, '"profit weight"'), 0, "a profit"), _amount(line, 1, "a weight"))
        for line in counted(content, size, "items", header)
    ]
    for line in islice(content, 1):  # a selection, which is not used
        if len(line.words) != size or not set(line.words) <= {"0", "1"}:
            expect_end(iter([line]), f"{size:,} items")
    expect_end(content, f"{size:,} items")
    profits, weights = np.array(pairs).T.copy()
    return Items(profits, weights[None], np.array([capacity]))


def _read_stream(words: Iterator[Line], header: Line) -> Items:
    """One instance, from lines of one word each. Its stated optimum is not used."""
    sizes = list(counted(words, 3, "numbers of a header", header))
    size = sizes[0].integer(0, "the number of items", 1, MOST_VARIABLES)
    rows = sizes[1].integer(0, "the number of constraints", 1, MOST_ENTRIES // size)
    listed = counted(words, size + rows * size + rows, "numbers", sizes[-1])
    numbers = np.fromiter((_amount(word, 0, "each value") for word in listed), float)
    return Items(numbers[:size], numbers[size:-rows].reshape(rows, size), numbers[-rows:])

"""Knapsacks in the formats of Pisinger, Jooken and the OR-Library."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore_problems.readers.text import (
    MOST_ENTRIES,
    MOST_VARIABLES,
    Line,
    captioned_instances,
    counted,
    expect_end,
    first,
    head,
    lines,
    require_instance,
    uncommented,
)
from edacore_shared.tables.frames import is_numbering


class Items(NamedTuple):
    """`weights` has a row for each capacity."""

    profits: Array
    weights: Array
    capacities: Array


def holds_items(file: Path) -> bool:
    """Whether the file has the shape of a knapsack instance."""
    rows = head(file)
    widths = [len(words) for words in rows]
    if _is_pisinger_csv(rows) or _is_jooken(rows) or _is_mknap2(file, rows):
        return True
    if any(words[0].startswith("+++") for words in rows):
        return bool(captioned_instances(file, "problem"))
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
    rows, content = head(file), uncommented(file)
    if _is_pisinger_csv(rows):
        return _read_pisinger_csv(file, instance)
    if rows and not rows[0][0].isdecimal() and (found := captioned_instances(file, "problem")):
        require_instance(file, instance, len(found))
        return _read_mknap2(found[instance])
    header = first(content, file)
    if len(header.words) == 2 or _is_jooken(rows):
        require_instance(file, instance, 1)
        if _is_mknap2(file, rows):
            return _read_mknap2([header, *content])
        return (_read_jooken if _is_jooken(rows) else _read_pairs)(content, header)
    words = _one_by_one(chain([header], content))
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
    listed = counted(content, size, "items", header)
    pairs = [_item(line.expect(2, '"profit weight"'), 0) for line in listed]
    for line in islice(content, 1):  # a selection, which is not used
        if len(line.words) != size or not set(line.words) <= {"0", "1"}:
            expect_end(iter([line]), f"{size:,} items")
    expect_end(content, f"{size:,} items")
    return _one_knapsack(pairs, capacity)


def _one_knapsack(pairs: list[tuple[float, float]], capacity: float) -> Items:
    profits, weights = np.array(pairs).T.copy()
    return Items(profits, weights[None], np.array([capacity]))


def _item(line: Line, position: int) -> tuple[float, float]:
    return _amount(line, position, "a profit"), _amount(line, position + 1, "a weight")


def _one_by_one(content: Iterable[Line]) -> Iterator[Line]:
    return (line._replace(words=[word]) for line in content for word in line.words)


def _is_jooken(rows: list[list[str]]) -> bool:
    """A count, and lines of three words of which the first counts up."""
    items = list(takewhile(lambda words: len(words) == 3, rows[1:]))
    ids, rest = [words[0] for words in items], rows[1 + len(items) :]
    counts = is_numbering(ids) or is_numbering(ids, 1)
    return bool(items) and len(rows[0]) == 1 and counts and [*map(len, rest)] in ([], [1])


def _read_jooken(content: Iterator[Line], header: Line) -> Items:
    size = header.integer(0, "the number of items", 1, MOST_VARIABLES)
    *items, last = counted(content, size + 1, "lines of items and the capacity", header)
    pairs = [_item(line.expect(3, '"id profit weight"'), 1) for line in items]
    expect_end(content, f"{size:,} items")
    return _one_knapsack(pairs, _amount(last.expect(1, "the capacity"), 0, "the capacity"))


def _is_pisinger_csv(rows: list[list[str]]) -> bool:
    return len(rows) > 1 and len(rows[0]) == 1 and rows[1][0] == "n"


def _read_pisinger_csv(file: Path, instance: int) -> Items:
    """Each instance has a name, lines "n", "c", "z" and "time", its items and a rule."""
    require_instance(file, instance, sum(line.words[0] == "n" for line in lines(file)))
    content = lines(file)
    header = next(islice((line for line in content if line.words[0] == "n"), instance, None))
    size = header.integer(1, "the number of items", 1, MOST_VARIABLES)
    stated = next(counted(content, 1, 'lines "c capacity"', header))
    if stated.words[0] != "c":
        raise stated.error('expected "c capacity"')
    rows = (
        line._replace(words="".join(line.words).split(","))
        for line in takewhile(lambda line: not line.words[0].startswith("--"), content)
        if line.words[0] not in ("z", "time")
    )
    listed = counted(rows, size, "items", stated)
    pairs = [_item(line.expect(4, '"id,profit,weight,chosen"'), 1) for line in listed]
    expect_end((line for line in islice(rows, 1) if len(line.words) > 1), f"{size:,} items")
    return _one_knapsack(pairs, _amount(stated, 1, "the capacity"))


def _is_mknap2(file: Path, rows: list[list[str]]) -> bool:
    """Whether "constraints items" is followed by just their numbers, in lines that are no pairs."""
    if len(rows) < 2 or len(rows[0]) != 2 or len(rows[1]) <= 3 or not all(map(_is_size, rows[0])):
        return False
    constraints, items = map(int, rows[0])
    return sum(len(line.words) for line in uncommented(file)) == (items + 1) * (constraints + 1) + 2


def _read_mknap2(content: list[Line]) -> Items:
    """The two sizes, the profits, the capacities, the weights, and an optimum that is not used."""
    words = _one_by_one(content)
    sizes = list(counted(words, 2, "numbers of a header", content[0]))
    rows = sizes[0].integer(0, "the number of constraints", 1, MOST_VARIABLES)
    size = sizes[1].integer(0, "the number of items", 1, MOST_ENTRIES // rows)
    listed = counted(words, size + rows + rows * size + 1, "numbers", sizes[-1])
    numbers = np.fromiter((_amount(word, 0, "each value") for word in listed), float)
    expect_end(words, "numbers")
    profits, capacities, weights = np.split(numbers[:-1], [size, size + rows])
    return Items(profits, weights.reshape(rows, size), capacities)


def _read_stream(words: Iterator[Line], header: Line) -> Items:
    """One instance, from lines of one word each. Its stated optimum is not used."""
    sizes = list(counted(words, 3, "numbers of a header", header))
    size = sizes[0].integer(0, "the number of items", 1, MOST_VARIABLES)
    rows = sizes[1].integer(0, "the number of constraints", 1, MOST_ENTRIES // size)
    listed = counted(words, size + rows * size + rows, "numbers", sizes[-1])
    numbers = np.fromiter((_amount(word, 0, "each value") for word in listed), float)
    return Items(numbers[:size], numbers[size:-rows].reshape(rows, size), numbers[-rows:])

"""Sparse matrices as lines "i j value"."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edacore import Array, InputError
from edacore_problems.readers.text import (
    MOST_ENTRIES,
    MOST_VARIABLES,
    Line,
    counted,
    require_room,
)
from edacore_shared.tables.files import extension


class Entries(NamedTuple):
    """A sparse square matrix. `pairs` count from 0, and `numbers` are those of their lines."""

    file: Path
    size: int
    pairs: Array
    values: Array
    numbers: Array

    def refuse(self, faulty: Array, fault: str) -> None:
        """Raise an error at the earliest of these entries, if there are any."""
        for number in np.sort(self.numbers[faulty])[:1]:
            raise InputError(f"{self.file}, line {number}: {fault}")


def read_entries(
    content: Iterator[Line], header: Line, size: int, count: int, base: int
) -> Entries:
    """The next `count` lines, whose indices start at `base`."""
    ends, values, numbers = array("q"), array("d"), array("q")
    for line in counted(content, count, "entries", header):
        line.expect(3, '"i j value"')
        ends.extend(line.integer(i, "an index", base, size - 1 + base) for i in (0, 1))
        values.append(line.real(2, "the value"))
        numbers.append(line.number)
    require_room(size + len(ends))
    pairs = np.asarray(ends).reshape(-1, 2) - base
    return Entries(header.file, size, pairs, np.asarray(values), np.asarray(numbers))


def read_sparse(content: Iterator[Line], header: Line) -> Entries:
    """A header "size entries", and entries that count from 1."""
    header.expect(2, 'a header "variables entries"')
    size = header.integer(0, "the number of variables", 1, MOST_VARIABLES)
    count = header.integer(1, "the number of entries", 0, MOST_ENTRIES)
    return read_entries(content, header, size, count, 1)


def is_sparse(rows: list[list[str]]) -> bool:
    """Whether the first rows are a header "size entries" and lines "i j value"."""
    if len(rows) < 2 or len(rows[0]) != 2 or not all(map(str.isdigit, rows[0])):
        return False
    return all(len(words) == 3 and words[0].isdigit() for words in rows[1:3])


def is_matrix(file: Path, rows: list[list[str]]) -> bool:
    """Whether the entries are a matrix's and not a graph's, which has no diagonal."""
    has_diagonal = any(len(words) == 3 and words[0] == words[1] for words in rows)
    return has_diagonal or extension(file) in (".sparse", ".qubo", ".bq")


def read_qbsolv(content: Iterator[Line], header: Line) -> Entries:
    """The entries after a header of qbsolv."""
    if header.expect(6, '"p qubo topology variables diagonals couplers"').words[1] != "qubo":
        raise header.error('expected "p qubo topology variables diagonals couplers"')
    size = header.integer(3, "the number of variables", 1, MOST_VARIABLES)
    count = sum(header.integers(4, "the number of entries", 0, MOST_ENTRIES))
    return read_entries(content, header, size, count, 0)

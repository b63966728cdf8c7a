"""QAPLIB's instances and solutions (Burkard, Karisch and Rendl, 1997)."""

from collections.abc import Iterator
from itertools import chain
from os import PathLike
from pathlib import Path

from edacore import (
    Array,
)
from edacore_problems.readers import text
from edacore_problems.readers.numbers import (
    as_permutation,
    read_block,
)
from edacore_problems.readers.text import Line, lines

MOST_FACILITIES = 5000


def holds_matrices(file: Path) -> bool:
    """Whether a size, with at most two known costs beside it, is followed by two such matrices."""
    content = lines(file)
    header = next(content, None)
    if header is None or len(header.words) > 3 or not header.words[0].isdecimal():
        return False
    size = float(header.words[0])
    least = len(header.words)  # the tiniest files of other kinds have such a count by chance
    return least <= size <= MOST_FACILITIES and sum(len(x.words) for x in content) == 2 * size**2


def _size(content: Iterator[Line], file: Path) -> tuple[Line, int]:
    header = text.first(content, file)
    return header, header.integer(0, "the number of facilities", 1, MOST_FACILITIES)


def read_matrices(file: Path) -> tuple[Array, Array]:
    """The two matrices, in the file's order."""
    content = lines(file)
    header, size = _size(content, file)
    # Some copies have one or two known costs beside the size.
    rest = [header._replace(words=header.words[1:])] if len(header.words) > 3 else []
    values = read_block(chain(rest, content), 2 * size**2, "an entry", header)
    text.expect_end(content, f"two matrices of {size} by {size}")
    first, second = values.reshape(2, size, size)
    return first, second


def read_assignment(file: str | PathLike[str]) -> tuple[Array, float]:
    """The permutation in a QAPLIB solution file, counted from 0, and the cost that it states."""
    # Some files have commas between the sites.
    content = (
        line._replace(words=words)
        for line in lines(Path(file))
        if (words := " ".join(line.words).replace(",", " ").split())
    )
    header, size = _size(content, Path(file))
    rest = [header._replace(words=header.words[1:])] if header.words[1:] else []
    values = read_block(chain(rest, content), 1 + size, "a site", header)
    return as_permutation(values[1:], header), float(values[0])

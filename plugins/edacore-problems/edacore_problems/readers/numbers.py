"""Blocks of numbers, from files and from options."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from edacore import Array, require_memory
from edacore_problems.readers.text import Line

# Beyond this a float64 no longer holds every whole number.
LARGEST = 1e15


def numbers_on(line: Line, what: str) -> Array:
    """All of a line's words as numbers. `what` names one in an error."""
    with suppress(ValueError):
        values = np.array(line.words, np.float64)
        if (np.abs(values) <= LARGEST).all():
            return values
    values = np.array([line.real(position, what) for position in range(len(line.words))])
    raise line.error(f"{what} must lie within {LARGEST:g} of 0, not {np.abs(values).max():g}")


def read_block(content: Iterator[Line], count: int, what: str, header: Line) -> Array:
    """The next `count` numbers, however they are spread over lines. They must end with a line."""
    require_memory(24 * count, f"{header.file}, with {count:,} numbers,")
    values, filled, line = np.empty(count), 0, header
    while filled < count:
        following = next(content, None)
        if following is None or following.words[0].upper().endswith(("EOF", "_SECTION")):
            raise line.error(
                f"the numbers end after {filled:,} of {count:,}; is the file cut short?"
            )
        line = following
        found = numbers_on(line, what)
        if filled + len(found) > count:
            raise line.error(f"there are more than the {count:,} numbers that the header implies")
        values[filled : filled + len(found)] = found
        filled += len(found)
    return values


def as_permutation(values: Array, header: Line) -> Array:
    """From 0, whether the file counts from 0 or from 1."""
    first = 0 if (values == 0).any() else 1
    for missing in np.setdiff1d(np.arange(first, first + len(values)), values)[:1]:
        raise header.error(f"the solution is not a permutation: {missing} is missing")
    return values.astype(np.int64) - first


def require_one(wording: str, *sources: Any) -> None:
    """Refuse options of which not exactly one is given. `wording` lists them."""
    if sum(source is not None for source in sources) != 1:
        raise ValueError(f"give exactly one of {wording}")


def from_one(solution: Iterable[int], separator: str = " ") -> str:
    """The solution's elements as text, counted from 1."""
    return separator.join(str(element + 1) for element in solution)

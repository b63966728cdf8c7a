"""Reads instance files line by line, with errors that name the line."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edacore import InputError, require_memory
from edacore_shared.tables.files import text_lines
from edacore_shared.tables.rows import is_number

MOST_VARIABLES = 10_000_000
MOST_ENTRIES = 100_000_000
MOST_EXACT = 2**53  # up to here a float64 holds every whole number
_LARGEST_NUMBER = 1e100  # so that no sum overflows
_BYTES_PER_SLOT = 100  # of a structure, with what searches derive from it


class Line(NamedTuple):
    """A line's words, with its file and its number from 1 for messages."""

    file: Path
    number: int
    words: list[str]

    def error(self, fault: str) -> InputError:
        """An error that names this line."""
        return InputError(f"{self.file}, line {self.number}: {fault}")

    def expect(self, count: int, what: str) -> "Line":
        """This line, if it has `count` words. `what` describes them in the error."""
        if len(self.words) != count:
            raise self.error(f'expected {what}, but found "{" ".join(self.words)[:60]}"')
        return self

    def integer(self, position: int, what: str, low: int, high: int) -> int:
        """The word at this position, as a whole number from `low` to `high`."""
        value = self.real(position, what)
        if not value.is_integer() or not low <= value <= high:
            found = self.words[position][:30]
            raise self.error(f"{what} must be a whole number from {low:,} to {high:,}, not {found}")
        return int(value)

    def integers(self, first: int, what: str, low: int, high: int) -> list[int]:
        """All words from this position on."""
        with suppress(ValueError):
            values = [*map(int, self.words[first:])]
            if low <= min(values) and max(values) <= high:
                return values
        return [self.integer(i, what, low, high) for i in range(first, len(self.words))]

    def real(self, position: int, what: str) -> float:
        """The word at this position, as a finite number."""
        if position >= len(self.words):
            raise self.error(f"{what} is missing")
        try:
            value = float(self.words[position])
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f'{what} must be a number, not "{self.words[position][:30]}"')
        if abs(value) > _LARGEST_NUMBER:
            raise self.error(f"{what} is beyond the limit of {_LARGEST_NUMBER:g}")
        word = self.words[position]
        if abs(value) >= MOST_EXACT and word.lstrip("+-").isdecimal() and int(word) != value:
            raise self.error(f"{what} is beyond 2^53, and would be rounded")
        return value


def lines(file: Path) -> Iterator[Line]:
    """The lines that are not blank, split at blanks."""
    for number, content in enumerate(text_lines(file, errors="replace"), 1):
        if words := content.split():
            yield Line(file, number, words)


def uncommented(file: Path) -> Iterator[Line]:
    """The lines that start with neither "c" nor "#"."""
    return (line for line in lines(file) if line.words[0][0] not in "c#")


def head(file: Path, count: int = 1000) -> list[list[str]]:
    """The words of the first uncommented lines, by which a file is recognised."""
    return [line.words for line in islice(uncommented(file), count)]


def first(content: Iterator[Line], file: Path) -> Line:
    """The next line, without which the file is refused as empty."""
    for line in content:
        return line
    raise InputError(f"{file} holds no data")


def counted(content: Iterator[Line], count: int, what: str, header: Line) -> Iterator[Line]:
    """The next `count` lines, which `header` has promised."""
    line, found = header, 0
    for line in islice(content, count):
        found += 1
        yield line
    if found < count:
        raise line.error(f"the file ends after {found:,} of {count:,} {what}; is it cut short?")


def expect_end(content: Iterator[Line], what: str) -> None:
    """Refuse any further line. `what` names the data that came before."""
    for line in content:
        raise line.error(f"the file goes on after the {what} that its header promises")


def require_instance(file: Path, instance: int, count: int) -> None:
    """Refuse an instance that is not among the file's `count`."""
    if instance >= count:
        raise InputError(f"{file} has no instance {instance}; they count from 0 to {count - 1}")


def require_room(slots: float) -> None:
    """Refuse an instance whose terms list this many variables in all, if that is too many."""
    require_memory(_BYTES_PER_SLOT * slots, "this instance")


def captioned_instances(file: Path, caption: str) -> list[list[Line]]:
    """The lines of numbers under each "instance car1" or the like, in the OR-Library's files.

    A rule of plus signs follows a caption, and another may end the numbers. Empty without captions.
    """
    instances: list[list[Line]] = []
    previous, is_open = [""], False
    for line in lines(file):
        if line.words[0].startswith("+++"):
            is_open = len(previous) == 2 and previous[0].lower() == caption
            if is_open:
                instances.append([])
        elif is_open and _holds_numbers(line, bool(instances[-1])):
            instances[-1].append(line)
        previous = line.words
    return [each for each in instances if each]


def _holds_numbers(line: Line, have_begun: bool) -> bool:
    """A description may come first. A damaged line among the numbers counts, to be named later."""
    return (any if have_begun else all)(map(is_number, line.words))

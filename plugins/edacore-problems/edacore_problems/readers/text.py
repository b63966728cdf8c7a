"""Reads instance files line by line, with errors that name the line."""

import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edacore import InputError, require_memory

MOST_VARIABLES = 10_000_000
MOST_ENTRIES = 100_000_000
_LARGEST_NUMBER = 1e100  # so that no sum overflows
_BYTES_PER_SLOT = 100  # of a structure, with what searches derive from it
_LONGEST_LINE = 2**26
_MOST_CHARACTERS = 2**30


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
        return value


def lines(file: Path) -> Iterator[Line]:
    """The lines that are not blank, split at blanks. A name that ends in .gz is unpacked."""
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    characters = number = 0
    try:
        with opener(file, "rt", encoding="utf-8-sig", errors="replace") as text:
            while content := text.readline(_LONGEST_LINE):
                number, characters = number + 1, characters + len(content)
                line = Line(file, number, [])
                if len(content) == _LONGEST_LINE or characters > _MOST_CHARACTERS:
                    raise line.error("the limit is 64 MiB a line and 1 GiB a file")
                if "\0" in content:
                    raise line.error("this is not UTF-8 text")
                if words := content.split():
                    yield Line(file, number, words)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} cannot be read: {error}") from None


def uncommented(file: Path) -> Iterator[Line]:
    """The lines that start with neither "c" nor "#"."""
    return (line for line in lines(file) if line.words[0][0] not in "c#")


def head(file: Path, count: int = 1000) -> list[list[str]]:
    """The words of the first uncommented lines, by which a file is recognised."""
    return [line.words for line in islice(uncommented(file), count)]


def extension(file: Path) -> str:
    """The suffix in lower case, before any .gz."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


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

"""TSPLIB's instances and tours (Reinelt, 1991)."""

from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from edacore import Array, InputError, require_memory
from edacore_problems.kernels.cities import Cities
from edacore_problems.readers.numbers import as_permutation, from_one, numbers_on, read_block
from edacore_problems.readers.text import MOST_VARIABLES, Line, lines
from edacore_shared.kernels.travel import TravelRule

# Each type of weight that follows from coordinates, and how many a city has.
_RULES = {
    "EUC_2D": (TravelRule.EUC, 2),
    "EUC_3D": (TravelRule.EUC, 3),
    "MAN_2D": (TravelRule.MAN, 2),
    "MAN_3D": (TravelRule.MAN, 3),
    "MAX_2D": (TravelRule.MAX, 2),
    "MAX_3D": (TravelRule.MAX, 3),
    "CEIL_2D": (TravelRule.CEIL, 2),
    "ATT": (TravelRule.ATT, 2),
    "GEO": (TravelRule.GEO, 2),
    "XRAY1": (TravelRule.XRAY1, 3),
    "XRAY2": (TravelRule.XRAY2, 3),
}
# Whether the numbers fill the upper triangle row by row, and whether they include the diagonal.
# One triangle by columns is the other by rows.
_TRIANGLES = {
    "UPPER_ROW": (True, False),
    "LOWER_COL": (True, False),
    "LOWER_ROW": (False, False),
    "UPPER_COL": (False, False),
    "UPPER_DIAG_ROW": (True, True),
    "LOWER_DIAG_COL": (True, True),
    "LOWER_DIAG_ROW": (False, True),
    "UPPER_DIAG_COL": (False, True),
}


class _Header:
    """The lines `KEY: value`, each kept as a line that holds only its value."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.entries: dict[str, Line] = {}

    def sections(self, content: Iterator[Line]) -> Iterator[tuple[str, Line]]:
        """Note entries up to the file's end. The caller reads the numbers of each section."""
        for line in content:
            key, value = _entry(line)
            if key == "EOF":
                return
            if key in self.entries and key != "COMMENT":
                raise line.error(f"{key} appears twice")
            self.entries[key] = line._replace(words=value)
            if key.endswith("_SECTION"):
                yield key, self.entries[key]
            elif not key[:1].isalpha() or not any(":" in word for word in line.words):
                found = " ".join(line.words)[:60]
                raise line.error(
                    f'expected "KEY: value" or a section, but found "{found}"'
                    + ("; is DIMENSION too small?" if "DIMENSION" in self.entries else "")
                )

    def entry(self, key: str) -> Line:
        if key not in self.entries or not self.entries[key].words:
            raise InputError(f'{self.file}: a line "{key}: ..." must come before the numbers')
        return self.entries[key]

    def choice(self, key: str, known: list[str], default: str | None = None) -> str:
        if default and key not in self.entries:
            return default
        line = self.entry(key)
        if (value := line.words[0].upper()) not in known:
            raise line.error(f'{key} must be one of {", ".join(known)}, not "{value[:30]}"')
        return value

    @property
    def size(self) -> int:
        line = self.entry("DIMENSION").expect(1, "the number of cities")
        return line.integer(0, "DIMENSION", 1, MOST_VARIABLES)


def _entry(line: Line) -> tuple[str, list[str]]:
    key, *value = " ".join(line.words).replace(":", " ", 1).split() or [""]
    return key.upper(), value


def is_tsplib(file: Path) -> bool:
    """Whether the first lines are the header of a TSP or ATSP."""
    entries = dict(map(_entry, islice(lines(file), 50)))
    kind = (entries.get("TYPE") or ["TSP"])[0].upper()
    return "DIMENSION" in entries and kind in ("TSP", "ATSP")


def read_instance(file: Path) -> Cities:
    """The cities of a TSP or ATSP file."""
    content, header, cities = lines(file), _Header(file), None
    for section, line in header.sections(content):
        header.choice("TYPE", ["TSP", "ATSP"], "TSP")
        weights = header.choice("EDGE_WEIGHT_TYPE", ["EXPLICIT", *_RULES])
        if section == "EDGE_WEIGHT_SECTION" and weights == "EXPLICIT":
            cities = _matrix(chain([line] if line.words else [], content), header, line)
        elif section == "NODE_COORD_SECTION" and weights != "EXPLICIT":
            rule, axes = _RULES[weights]
            points = _points(content, header.size, axes, line)
            cities = Cities.at(_radians(points) if rule == TravelRule.GEO else points, rule)
        elif section in ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION"):
            _points(content, header.size, None, line)  # only for drawing
        else:
            raise line.error(f"{section} is not supported with {weights} weights")
    if cities is None:
        raise InputError(
            f"{file} has no NODE_COORD_SECTION or, for EXPLICIT weights, no EDGE_WEIGHT_SECTION"
        )
    return cities


def _points(content: Iterator[Line], size: int, axes: int | None, line: Line) -> Array:
    points = np.full((size, axes or 0), np.nan)
    for count in range(size):
        following = next(content, None)
        if following is None or following.words[0].upper() == "EOF":
            raise line.error(f"the cities end after {count:,} of {size:,}; is the file cut short?")
        line = following
        city = line.integer(0, "a city's number", 1, size) - 1
        if axes:
            line.expect(1 + axes, f"a city's number and {axes} coordinates")
            if not np.isnan(points[city, 0]):
                raise line.error(f"city {city + 1} appears twice")
            points[city] = numbers_on(line, "a coordinate")[1:]
    return points


def _radians(points: Array) -> Array:
    """From degrees.minutes, with TSPLIB's own value of pi."""
    degrees = np.trunc(points)
    return np.asarray(3.141592 * (degrees + 5 * (points - degrees) / 3) / 180)


def _matrix(content: Iterator[Line], header: _Header, line: Line) -> Cities:
    size, layout = header.size, header.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
    require_memory(24 * size**2, f"{header.file}, a matrix of {size:,} cities,")
    if layout == "FULL_MATRIX":
        return Cities.of(read_block(content, size**2, "a weight", line).reshape(size, size))
    upper, diagonal = _TRIANGLES[layout]
    listed = np.tri(size, k=0 if diagonal else -1, dtype=bool)
    listed = listed.T if upper else listed
    matrix = np.zeros((size, size))
    matrix[listed] = read_block(content, int(listed.sum()), "a weight", line)
    return Cities.of(matrix + matrix.T)


def read_tour(file: str | PathLike[str]) -> Array:
    """The first tour in a TSPLIB file, with cities counted from 0."""
    content, header = lines(Path(file)), _Header(Path(file))
    for section, start in header.sections(content):
        if section != "TOUR_SECTION":
            break
        cities: list[float] = []
        for line in chain([start], content):
            if line.words and line.words[0].upper() == "EOF":
                break
            found = numbers_on(line, "a city").tolist()
            cities += found[: found.index(-1)] if -1 in found else found
            if -1 in found:
                break
        size = header.size if "DIMENSION" in header.entries else max(1, len(cities))
        if len(cities) != size:
            raise start.error(f"the tour has {len(cities):,} cities, not {size:,}")
        return as_permutation(np.array(cities), start)
    raise InputError(f"{file} is not a tour: its first section must be TOUR_SECTION")


def tour_text(tour: Any, name: str, length: float) -> str:
    """A TOUR file for this order of cities, which count from 0."""
    header = f"NAME : {name}.tour\nCOMMENT : Length {length:.15g}\nTYPE : TOUR\n"
    cities = from_one(tour, "\n")
    return f"{header}DIMENSION : {len(tour)}\nTOUR_SECTION\n{cities}\n-1\nEOF\n"

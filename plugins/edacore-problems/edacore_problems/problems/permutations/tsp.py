"""The travelling salesman problem."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, InputError, InputFile, Permutation, Problem, ProblemSpec
from edacore_problems.kernels.cities import Cities
from edacore_problems.readers import city_tables, tsplib
from edacore_problems.readers.city_columns import cities_at, find_columns
from edacore_problems.readers.numbers import as_table, require_one
from edacore_problems.readers.text import extension
from edacore_shared.facts import TravelCosts
from edacore_shared.tables.sheet import Sheet


class Tsp(ProblemSpec):
    """Minimise the length of a round trip. A solution lists the cities in the order visited."""

    file: InputFile | None = Field(None, description="TSPLIB, or a CSV of coordinates or costs.")
    coordinates: Any = Field(
        None, description="In place of file: a row x, y[, z] for each city, or a data frame."
    )
    matrix: Any = Field(None, description="In place of file: the cost from each city to each.")
    decimal: Literal[".", ","] | None = Field(None, description="A CSV file's decimal mark.")
    column: str | None = Field(None, description="The heading of the column that names the cities.")
    geographic: bool = Field(
        False, description="The rows of coordinates are latitude and longitude, in degrees."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_one("file, coordinates and matrix", self.file, self.coordinates, self.matrix)
        is_sheet = self.file is not None and _is_sheet(self.file)
        if self.decimal and not is_sheet:
            raise ValueError("decimal is only for a CSV file")
        if self.column and not (is_sheet or _is_frame(self.coordinates)):
            raise ValueError("column is only for a CSV file or a data frame")
        if self.geographic and self.coordinates is None:
            raise ValueError('geographic is only for coordinates; head a file "latitude,longitude"')
        return self

    @classmethod
    def recognises(cls, file: Path) -> bool:
        if _is_sheet(file):
            return city_tables.holds_cities(file)
        return extension(file) in (".tsp", ".atsp") or tsplib.is_tsplib(file)

    def build(self) -> Problem:
        if self.file is not None and _is_sheet(self.file):
            given, listing = city_tables.read_cities(self.file, self.column, self.decimal)
        else:
            given, listing = self._cities(), None
        cities = given.tabulated()
        names, title = cities.names, "_".join(self.file.stem.split()) if self.file else "tsp"

        def solution_text(tour: Any) -> str:
            tour = _from_first(tour)
            if listing is not None:
                return listing.text(tour)
            return tsplib.tour_text(tour, title, cities.lengths(np.array([tour], np.int32))[0])

        return Problem(
            Permutation(len(cities.table)),
            evaluate=cities.lengths,
            data={"travel-costs": cities.table, "travel-rule": np.array(cities.rule), **given.map},
            facts=(TravelCosts(cities.table, int(cities.rule)),),
            details=(lambda x: {"route": [names[i] for i in _from_first(x)]}) if names else None,
            solution_text=solution_text,
        )

    def _cities(self) -> Cities:
        if self.file is not None:
            return tsplib.read_instance(self.file)
        if self.matrix is not None:
            return Cities.of(as_table(self.matrix, "matrix", square=True))
        rows, geographic, names = self.coordinates, self.geographic, None
        if _is_frame(rows):
            headings, columns = [str(key) for key in rows], [list(rows[key]) for key in rows]
            found = find_columns(headings, self.column, "coordinates")
            # Without headings that name them, all columns are coordinates, and so none is a name.
            if (geographic and not found.geographic) if found.axes else found.label is not None:
                raise InputError('coordinates: head the columns "x,y" or "latitude,longitude"')
            rows = [columns[at] for at in found.axes] or columns
            geographic = geographic or found.geographic
            rows = as_table(rows, "the columns of coordinates").T
            names = None if found.label is None else [*map(str, columns[found.label])]
        points = as_table(rows, "coordinates")
        if geographic and points.shape[1] != 2:
            raise InputError(
                f"a city has a latitude and a longitude, not {points.shape[1]} numbers"
            )
        if points.shape[1] > 3:
            raise InputError(f"a city has at most 3 coordinates, not {points.shape[1]}")
        return cities_at(points, geographic, names, lambda city: f"coordinates[{city}]")


def _from_first(tour: Any) -> Array:
    """The same round trip, from the first city that was given: the depot, if there is one."""
    return np.roll(np.asarray(tour), -np.argmin(tour))


def _is_frame(coordinates: Any) -> bool:
    return hasattr(coordinates, "keys")


def _is_sheet(file: Path) -> bool:
    return file.suffix.lower() in Sheet.suffixes

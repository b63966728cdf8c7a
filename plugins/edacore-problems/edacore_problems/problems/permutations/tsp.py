"""The travelling salesman problem."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, InputError, InputFile, Permutation, Problem, ProblemSpec
from edacore_problems.kernels.cities import Cities
from edacore_problems.readers import city_tables, tsplib
from edacore_problems.readers.city_columns import cities_at, find_columns
from edacore_problems.readers.matrices import as_numbers, as_square, in_range
from edacore_problems.readers.numbers import require_one
from edacore_shared.facts import TravelCosts
from edacore_shared.tables.files import extension
from edacore_shared.tables.frames import is_frame, read_frame
from edacore_shared.tables.sheet import Sheet, is_sheet


class Tsp(ProblemSpec):
    """Minimise the length of a round trip. A solution lists the cities in the order visited."""

    file: InputFile | None = Field(None, description="TSPLIB, or a table of coordinates or costs.")
    coordinates: Any = Field(
        None, description="In place of file: a row x, y[, z] for each city, or a data frame."
    )
    matrix: Any = Field(None, description="In place of file: the cost from each city to each.")
    decimal: Literal[".", ","] | None = Field(None, description="A CSV file's decimal mark.")
    worksheet: str | None = Field(None, description="Which one, if a workbook has several.")
    header: bool | None = Field(None, description="Whether a table's first row of numbers is one.")
    column: str | None = Field(None, description="The heading of the column that names the cities.")
    geographic: bool = Field(
        False, description="The rows of coordinates are latitude and longitude, in degrees."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_one("file, coordinates and matrix", self.file, self.coordinates, self.matrix)
        is_table = self.file is not None and is_sheet(self.file)
        if (self.decimal, self.worksheet, self.header) != (None,) * 3 and not is_table:
            raise ValueError("decimal, worksheet and header are only for a table in a file")
        if self.column and not (is_table or is_frame(self.coordinates)):
            raise ValueError("column is only for a table in a file or a data frame")
        if self.geographic and self.coordinates is None:
            raise ValueError('geographic is only for coordinates; head a file "latitude,longitude"')
        return self

    @classmethod
    def recognises(cls, file: Path) -> bool:
        if is_sheet(file):
            return city_tables.holds_cities(file)
        return extension(file) in (".tsp", ".atsp") or tsplib.is_tsplib(file)

    def build(self) -> Problem:
        if self.file is not None and is_sheet(self.file):
            sheet = Sheet(self.file, decimal=self.decimal, worksheet=self.worksheet)
            given, listing = city_tables.read_cities(sheet, self.column, self.header)
        else:
            given, listing = self._cities(), None
        cities = given.tabulated()
        names, title = cities.names, "_".join(self.file.stem.split()) if self.file else "tsp"

        drawing = given.map
        if drawing and self.file is not None and listing is None:  # TSPLIB counts from 1
            drawing["numbers"] = np.arange(1, len(cities.table) + 1)[:, None]

        def solution_text(tour: Any) -> str:
            tour = _from_first(tour)
            if listing is not None:
                return listing.text(tour)
            return tsplib.tour_text(tour, title, cities.lengths(np.array([tour], np.int32))[0])

        return Problem(
            Permutation(len(cities.table)),
            evaluate=cities.evaluate,
            data=given.map,
            drawing=drawing,
            facts=(TravelCosts(cities.table, int(cities.rule)),),
            details=(lambda x: {"route": [names[i] for i in _from_first(x)]}) if names else None,
            solution_text=solution_text,
        )

    def _cities(self) -> Cities:
        if self.file is not None:
            return tsplib.read_instance(self.file)
        if self.matrix is not None:
            matrix = as_square(self.matrix, "matrix", costs=True)
            return Cities.of(matrix.values, matrix.rows)
        rows, geographic, names = self.coordinates, self.geographic, None
        if is_frame(rows):
            frame = read_frame(rows, "coordinates")
            headings, columns = list(frame.columns), list(frame.columns.values())
            found = find_columns(headings, self.column, "coordinates")
            # Without headings that name them, all columns are coordinates, and so none is a name.
            if (geographic and not found.geographic) if found.axes else found.label is not None:
                raise InputError('coordinates: head the columns "x,y" or "latitude,longitude"')
            rows = [columns[at] for at in found.axes] or columns
            geographic = geographic or found.geographic
            rows = as_numbers(rows, "the columns of coordinates").T
            names = frame.labels if found.label is None else [*map(str, columns[found.label])]
        points = in_range(as_numbers(rows, "coordinates"), "coordinates")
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

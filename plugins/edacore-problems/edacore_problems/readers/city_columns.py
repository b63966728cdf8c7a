"""What the columns of a list of cities hold, by their headings."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edacore import Array, InputError
from edacore_problems.kernels.cities import Cities
from edacore_shared.kernels.travel import TravelRule

_NAMES = ("name", "city", "customer", "label", "place", "location", "stop", "address")
_KINDS = {
    **{axis: axis for axis in "xyz"},
    **dict.fromkeys(["lat", "latitude"], "latitude"),
    **dict.fromkeys(["lon", "lng", "long", "longitude"], "longitude"),
    **dict.fromkeys(_NAMES, "name"),
    **dict.fromkeys(["", "id", "index", "node", "no", "unnamed"], "id"),
}
_LAYOUTS = (("latitude", "longitude"), ("x", "y", "z"), ("x", "y"))


class Columns(NamedTuple):
    """`axes` maps positions to headings, and `label` is the position of the cities' names."""

    axes: dict[int, str]
    geographic: bool
    label: int | None


def kinds_of(headings: Sequence[str]) -> list[str | None]:
    """What each column holds, such as "x" or "name"; None for other data."""
    without_units = (re.split(r"[(\[]", each.lower())[0] for each in headings)
    return [_kind(re.findall(r"[^\W_]+", each)) for each in without_units]


def _kind(words: list[str]) -> str | None:
    """By the first word, unless the last names an axis, as in "stop_lat"."""
    first, last = (_KINDS.get("".join(end)) for end in (words[:1], words[-1:]))
    return last if any(last in layout for layout in _LAYOUTS) else first


def layout_of(headings: Sequence[str]) -> tuple[str, ...]:
    """The kinds of the coordinates that the headings name; empty if they name none."""
    kinds = set(kinds_of(headings))
    return next((layout for layout in _LAYOUTS if set(layout) <= kinds), ())


def find_columns(headings: Sequence[str], label: str | None, place: str) -> Columns:
    """The columns of coordinates and of names, which `label` may head. Errors name `place`."""
    kinds, layout = kinds_of(headings), layout_of(headings)
    for axis in layout:
        if kinds.count(axis) > 1:
            raise InputError(f"{place}: more than one column holds {axis}")
    if label is None:
        position = next((kinds.index(kind) for kind in ("name", "id") if kind in kinds), None)
    elif label in headings:
        position = headings.index(label)
    else:
        raise InputError(
            f'{place}: no column is named "{label}"; choose from: {", ".join(headings)[:400]}'
        )
    axes = {kinds.index(axis): headings[kinds.index(axis)] for axis in layout}
    return Columns(axes, "latitude" in layout, position)


def cities_at(
    points: Array, geographic: bool, names: list[str] | None, place_of: Callable[[int], str]
) -> Cities:
    """Geographic points are latitudes and longitudes in degrees."""
    if not geographic:
        return Cities.at(points, TravelRule.STRAIGHT, names)
    for city in np.flatnonzero((np.abs(points) > [90, 360]).any(axis=1))[:1].tolist():
        raise InputError(
            f"{place_of(city)}: a latitude must lie within 90 degrees of 0, a longitude within 360"
        )
    return Cities.at(np.radians(points), TravelRule.GREAT_CIRCLE, names)

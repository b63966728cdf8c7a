"""One of a list of values."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from edacore.arrays import Array, Genomes
from edacore.errors import InputError
from edacore.spaces.base import FromNumpy, Space
from edacore.spaces.discrete import Discrete


class Choice(Discrete):
    """One variable that takes one of the listed values, usually as a part of `Mixed`."""

    positional = ("values",)
    repair = Space.repair  # type: ignore[pydantic-field]

    if TYPE_CHECKING:

        def __init__(self, values: Any, *, ordered: bool = False) -> None: ...

    values: Annotated[tuple[Any, ...], FromNumpy] = Field(
        min_length=1, description="The values, which the objective gets as they are."
    )
    ordered: bool = Field(False, description="Values that are near in the list are alike.")

    @property
    def family(self) -> str:  # type: ignore[override]
        return "integer" if self.ordered else "categorical"

    @property
    def width(self) -> int:
        return 1

    @property
    def alphabet(self) -> Array:
        return np.array([len(self.values)])

    @property
    def spans(self) -> Array:
        return (self.alphabet - 1.0) * self.ordered

    @property
    def is_scalar(self) -> bool:
        return False

    def decode(self, genomes: Genomes) -> Any:
        return [self.values[code] for code in genomes[:, 0].tolist()]

    def encode(self, solutions: Any) -> Genomes:
        return np.array([self._code(value) for value in solutions], self.dtype).reshape(-1, 1)

    def is_one(self, given: Any) -> bool:
        return not isinstance(given, list | np.ndarray) or any(
            _equal(given, known) for known in self.values if isinstance(known, list | np.ndarray)
        )

    def plain(self, solution: Any) -> Any:
        return self._plains[self._code(solution)]

    def upgraded(self, plain: Any) -> Any:
        return self.plain(plain)

    @cached_property
    def _plains(self) -> list[Any]:
        """Each value as JSON data; or its index, since a repr may differ between processes."""
        plains: list[Any] = []
        first: dict[str, int] = {}
        for code, value in enumerate(self.values):
            try:
                plain = _as_json(value)
            except TypeError:
                plain = {"choice": code}
            # A tuple and a list of the same items are one in JSON.
            alike = self.values[first.setdefault(repr(plain), code)]
            clashes = isinstance(plain, list | dict) and not _equal(alike, value)
            plains.append({"choice": code} if clashes else plain)
        return plains

    def _code(self, value: Any) -> int:
        # The strictest test first: 1, 1.0 and True are equal, but may be different choices.
        for matches in (
            lambda code: self.values[code] is value,
            lambda code: repr(self._plains[code]) == repr(value),
            lambda code: _equal(self.values[code], value) or _equal(self._plains[code], value),
            lambda code: _equal({"choice": code}, value),
        ):
            for code in filter(matches, range(len(self.values))):
                return code
        raise InputError(f"{value!r} is not one of {list(self.values)}")


def _as_json(value: Any) -> Any:
    """`value` as JSON data, with lists for tuples. Raises `TypeError` if JSON cannot hold it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _as_json(item) for key, item in value.items()}
    finite = isinstance(value, float) and math.isfinite(value)
    if value is None or finite or isinstance(value, str | int):
        return value
    raise TypeError


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    try:
        return bool(first == second)
    except ValueError:  # an object that compares item by item
        return False

"""A space as the list of variables that a user asks a model about."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.errors import InputError
from edacore.spaces.base import Space
from edacore.spaces.choice import Choice
from edacore.spaces.discrete import Discrete
from edacore.spaces.integer import Integer
from edacore.spaces.mixed import Mixed
from edacore.spaces.permutation import Permutation
from edacore.spaces.real import Real
from edacore.spaces.subset import Subset

_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Member:
    """A space that has no members of its own, and its place within the whole.

    Attributes:
        columns, variables: its part of a genome, and of a row.
        gates: it is active where each of these variables has one of these codes.
    """

    name: str
    space: Space
    columns: slice
    variables: slice
    gates: tuple[tuple[int, Array], ...]

    @property
    def indices(self) -> Array:
        """The numbers of its variables."""
        return np.arange(self.variables.start, self.variables.stop)

    @property
    def is_logarithmic(self) -> bool:
        """Whether it is searched on a log scale."""
        return isinstance(self.space, Real | Integer) and self.space.log

    def active(self, rows: Array) -> Array:
        """A mask of the rows in which the objective sees it."""
        mask = np.ones(len(rows), bool)
        for variable, codes in self.gates:
            mask &= np.isin(rows[:, variable], codes)
        return mask

    def values(self, numbers: Array) -> Array:
        """Its part of some rows, as the user's values."""
        if isinstance(self.space, Subset | Permutation):
            return numbers.astype(np.int64)
        decoded = self.space.decode(numbers.astype(self.space.dtype))
        if isinstance(self.space, Choice):
            return np.fromiter(decoded, object, len(decoded))[:, None]
        return np.asarray(decoded)

    def scale(self) -> tuple[Any, Any]:
        """An ordered value, or on a log scale its logarithm, is `origin + unit * number`."""
        space = self.space
        if isinstance(space, Integer) and space.log:
            first = np.subtract(space.low, 0.5)
            unit = np.log(np.add(space.high, 0.5) / first) / space.alphabet
            return np.log(first) + unit / 2, unit
        if isinstance(space, Integer | Real) and space.step:
            return np.asarray(space.low), space.step
        return 0.0, 1.0


class Variables:
    """The variables of a space. A row of floats holds a number for each.

    A row is a canonical genome, except that a `Subset` has a 0 or 1 for each of its items.

    Attributes:
        lows, highs: the range of each variable's number.
        whole: which numbers are whole.
        ordered: which numbers are the more alike the nearer they are.
    """

    def __init__(self, space: Space, names: Sequence[Any] | None = None) -> None:
        self.space = space
        self.members = list(_members(space, "", 0, 0, ()))
        self.size: int = self.members[-1].variables.stop
        self._names = names if names is not None and len(names) == self.size else None
        self.lows, self.highs, whole, ordered = np.hstack([_ranges(m) for m in self.members])
        self.whole, self.ordered = whole > 0, ordered > 0

    @property
    def is_vector(self) -> bool:
        """Whether each number means something by itself, as it does not in a program."""
        known = Discrete | Real | Permutation | Subset
        return all(isinstance(member.space, known) for member in self.members)

    @property
    def has_plain_codes(self) -> bool:
        """Whether each value is discrete and has one code, so that tables of codes describe it."""
        return all(isinstance(m.space, Discrete) and not m.is_logarithmic for m in self.members)

    @cached_property
    def names(self) -> Sequence[Any]:
        """What the user calls each variable."""
        if self._names is not None or not isinstance(self.space, Mixed):
            return self._names or range(self.size)
        return [
            member.name if len(member.indices) == 1 else f"{member.name}[{index}]"
            for member in self.members
            for index in range(len(member.indices))
        ]

    def rows(self, genomes: Genomes) -> Array:
        """The rows of these genomes."""
        if not self.is_vector and not isinstance(self.space, Mixed):  # floats may not hold them
            return self.space.canonical(genomes)
        genomes, rows = self.space.canonical(genomes), np.empty((len(genomes), self.size))
        for member in self.members:
            part = genomes[:, member.columns]
            if isinstance(member.space, Subset):
                chosen = np.zeros((len(part), member.space.items + 1))
                np.put_along_axis(chosen, part.astype(np.int64), 1, axis=1)
                part = chosen[:, :-1]
            rows[:, member.variables] = part
        return rows

    def genomes(self, rows: Array) -> Genomes:
        """The inverse of `rows`."""
        genomes = self.space.empty(len(rows))
        for member in self.members:
            part, space = rows[:, member.variables], member.space
            if isinstance(space, Subset):
                part = np.sort(np.where(part, np.arange(space.items), space.items))
            genomes[:, member.columns] = part[:, : space.width]
        return genomes

    def fixed(self, given: Mapping[Any, Any]) -> Array:
        """A row with the numbers of these values, by variable or member, and NaN elsewhere."""
        if not isinstance(given, Mapping):
            raise InputError("given: expected a dict from variables to their values")
        row, whole = np.full(self.size, np.nan), {m.name: m for m in self.members if m.name}
        for name, value in given.items():
            try:
                if name in self.names:
                    variable = self.names.index(name)
                    row[variable] = self._number(variable, value)
                elif name in whole:
                    member = whole[name]
                    numbers = Variables(member.space).rows(member.space.encode([value]))
                    row[member.variables] = numbers[0]
                else:
                    shown = ", ".join(map(repr, self.names[:_NAMES_SHOWN]))
                    more = f", ... {self.names[-1]!r}" * (self.size > _NAMES_SHOWN)
                    raise InputError(f"there is no such variable; choose from: {shown}{more}")
            except InputError as error:
                raise InputError(f"given[{name!r}]: {error}") from None
        return row

    def _number(self, variable: int, value: Any) -> float:
        member = next(each for each in self.members if variable < each.variables.stop)
        space, offset = member.space, variable - member.variables.start
        if isinstance(space, Choice):
            return float(space.encode([value])[0, 0])
        if not isinstance(value, int | float | np.number | np.bool_):
            raise InputError(f"{value!r} is not a number")
        if isinstance(space, Real | Integer):
            solution = member.values(self.lows[None, member.variables]).astype(float)
            solution[0, offset] = value
            return float(space.encode(solution)[0, offset])
        if not (0 <= value <= self.highs[variable] and value == int(value)):
            raise InputError(f"{value} is not a whole number from 0 to {self.highs[variable]:.0f}")
        return float(value)


def _members(
    space: Space, name: str, column: int, variable: int, gates: tuple[tuple[int, Array], ...]
) -> Iterator[Member]:
    if not isinstance(space, Mixed):
        columns = slice(column, column + space.width)
        yield Member(name, space, columns, slice(variable, variable + _count(space)), gates)
        return
    ends = np.cumsum([variable, *map(_count, space.members.values())]).tolist()
    firsts, own = dict(zip(space.members, ends, strict=False)), dict.fromkeys(space.members, gates)
    for member, parent, codes in space.conditions:
        own[member] = (*own[member], *own[parent], (firsts[parent], codes))
    for key, part, columns in space.columns():
        path = f"{name}.{key}" if name else key
        yield from _members(part, path, column + columns.start, firsts[key], own[key])


def _count(space: Space) -> int:
    if isinstance(space, Mixed):
        return sum(map(_count, space.members.values()))
    return space.items if isinstance(space, Subset) else space.width


def _ranges(member: Member) -> Array:
    """Its variables' lows and highs, and whether they are whole and ordered."""
    space, zeros = member.space, np.zeros(len(member.indices))
    if isinstance(space, Real):
        return np.array([*space.bounds, zeros + bool(space.step) + (space.spans == 0), zeros + 1])
    if isinstance(space, Discrete):
        return np.array([zeros, space.alphabet - 1, zeros + 1, zeros + (space.family == "integer")])
    highest = space.size - 1 if isinstance(space, Permutation) else 1
    return np.array([zeros, zeros + highest, zeros + 1, zeros])

"""Named members of any types, some of which may depend on others."""

import math
from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from edacore.arrays import Array, Genomes
from edacore.errors import InputError
from edacore.spaces.base import Space, compiled
from edacore.spaces.conditions import Condition, conditions_of
from edacore.spaces.discrete import Discrete
from edacore.spaces.real import Real
from edacore.spaces.subset import Subset

# Marks a subset's move in which the members with an entry for each of its slots go along.
_ALONG = "-along"


def _listed(values: Any) -> Any:
    if isinstance(values, Set):  # whose own order may differ between processes
        return sorted(values, key=repr)
    values = values.tolist() if isinstance(values, np.ndarray) else values
    return values if isinstance(values, list | tuple | range) else [values]


When = dict[str, dict[str, Annotated[tuple[Any, ...], BeforeValidator(_listed)]]]


class Mixed(Space):
    """Named members, each a space of its own. The objective gets a dict of the active ones.

    A genome is the members' genomes side by side, as float64. A member that describes one number
    appears in the dict as a scalar. An inactive member keeps its columns, which mean nothing.
    """

    positional = ("members",)

    if TYPE_CHECKING:

        def __init__(
            self, members: Mapping[str, Space], *, when: Mapping[str, Any] | None = None
        ) -> None: ...

    members: dict[str, Space] = Field(min_length=1, description="A space for each name.")
    when: When | None = Field(
        None, description="For a member, the values that others must have for it to be active."
    )

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        for name, member in self.members.items():
            if member.dtype.kind not in "biuf" or member.dtype == np.uint64:
                raise ValueError(f'"{name}" is a {member.family} space, which cannot be a member')
        _ = self.conditions
        return self

    @cached_property
    def conditions(self) -> list[Condition]:
        """What `when` says, with a parent's own conditions before its children's."""
        switches = {name for name, member in self.members.items() if _is_switch(member)}
        return conditions_of(self.when or {}, self.members, switches)

    @cached_property
    def family(self) -> str:  # type: ignore[override]
        simple = all(isinstance(member, Discrete | Real) for member in self.members.values())
        return "mixed" if simple else "composite"

    @cached_property
    def width(self) -> int:
        return sum(member.width for member in self.members.values())

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float64)

    @property
    def variables(self) -> list[str]:
        return [
            name if member.width == 1 else f"{name}[{index}]"
            for name, member in self.members.items()
            for index in range(member.width)
        ]

    @property
    def spans(self) -> Array:
        return np.concatenate([member.spans for member in self.members.values()])

    @property
    def lows(self) -> Array:
        return np.concatenate([member.lows for member in self.members.values()])

    @property
    def volume(self) -> float:
        """The number of solutions; or more, if a member has several parents."""
        last = {each.member: each for each in self.conditions}

        def ways(name: str) -> float:
            below = [each for each in last.values() if each.parent == name]
            codes = {code for each in below for code in each.codes.tolist()}
            children = {each.member: (ways(each.member), each.codes) for each in below}
            opened = [[n for n, needed in children.values() if code in needed] for code in codes]
            return float(self.members[name].volume - len(codes) + sum(map(math.prod, opened)))

        return math.prod(ways(name) for name in self.members if name not in last)

    def columns(self) -> Iterator[tuple[str, Space, slice]]:
        """Each member with its name and its part of a genome."""
        return ((name, member, self._slices[name]) for name, member in self.members.items())

    def part(self, genomes: Genomes, name: str) -> Genomes:
        """A copy of one member's genomes, in its own type."""
        return genomes[:, self._slices[name]].astype(self.members[name].dtype, order="C")

    def active_members(self, genomes: Genomes) -> dict[str, Array]:
        """For each member, a mask of the rows in which it is active."""
        active = dict.fromkeys(self.members, np.ones(len(genomes), bool))
        for member, parent, codes in self.conditions:
            held = self.members[parent].canonical(self.part(genomes, parent))
            active[member] = active[member] & active[parent] & (held == codes).any(axis=1)
        return active

    def active_columns(self, genomes: Genomes) -> Array:
        active, mask = self.active_members(genomes), np.empty(genomes.shape, bool)
        for name, member, columns in self.columns():
            mask[:, columns] = active[name][:, None]
            if isinstance(member, Mixed):
                mask[:, columns] &= member.active_columns(genomes[:, columns])
        return mask

    def imputed(self, genomes: Genomes, rng: np.random.Generator) -> Genomes:
        if not self.when:
            return genomes
        filled, active = genomes.copy(), self.active_members(genomes)
        for name, member, columns in self.columns():
            known, count = genomes[active[name], columns], int((~active[name]).sum())
            drawn = rng.choice(known, count) if len(known) else member.random(count, rng)
            filled[~active[name], columns] = drawn
        return filled

    def random(self, count: int, rng: np.random.Generator) -> Genomes:
        return np.hstack([m.random(count, rng) for m in self.members.values()], dtype=self.dtype)

    def repair(self, genomes: Genomes, rng: np.random.Generator) -> None:
        for name in self._with_invariants:
            part = self.part(genomes, name)
            self.members[name].repair(part, rng)
            genomes[:, self._slices[name]] = part

    def canonical(self, genomes: Genomes) -> Genomes:
        active, rows = self.active_members(genomes), self.empty(len(genomes))
        for name, member, columns in self.columns():
            rows[:, columns] = member.canonical(self.part(genomes, name))
            rows[~active[name], columns] = self._idle[columns]
        return rows

    def decode(self, genomes: Genomes) -> Any:
        parts = []
        for name, member in self.members.items():
            part = member.decode(self.part(genomes, name))
            parts.append(part[:, 0].tolist() if member.is_scalar else part)
        solutions = [dict(zip(self.members, row, strict=True)) for row in zip(*parts, strict=True)]
        for name, active in self.active_members(genomes).items() if self.when else ():
            for row in np.flatnonzero(~active).tolist():
                del solutions[row][name]
        return solutions

    def encode(self, solutions: Any) -> Genomes:
        """A value that is given for an inactive member is checked, and then means nothing."""
        for row, solution in enumerate(solutions):
            if not isinstance(solution, Mapping) or not solution.keys() <= self.members.keys():
                raise InputError(f"solution {row} must be a dict with keys {list(self.members)}")
        genomes = np.tile(self._idle, (len(solutions), 1))
        for name, member, columns in self.columns():
            rows = [row for row, x in enumerate(solutions) if name in x]
            values = [[x[name]] if member.is_scalar else x[name] for x in solutions if name in x]
            try:
                genomes[rows, columns] = member.encode(values)
            except InputError as error:
                raise InputError(f'"{name}": {error}') from None
        active = self.active_members(genomes)
        # Parents first, since what is active below a missing one is unknown.
        for name in dict.fromkeys([*(each.parent for each in self.conditions), *self.members]):
            for row in np.flatnonzero(active[name]).tolist():
                if name not in solutions[row]:
                    raise InputError(
                        f'solution {row} lacks "{name}"; it must be a dict with keys '
                        f"{[key for key in self.members if active[key][row]]}"
                    )
        return genomes

    def plain(self, solution: Any) -> Any:
        return {n: member.plain(solution[n]) for n, member in self.members.items() if n in solution}

    def upgraded(self, plain: Any) -> Any:
        return {n: self.members[n].upgraded(value) for n, value in plain.items()}

    @cached_property
    def move_kinds(self) -> tuple[str, ...]:
        """Each member's, as "member.move"."""
        return tuple(f"{name}.{kind}" for name, kind in self._moves)

    def vary(self, genomes: Genomes, move: str, reach: float, rng: np.random.Generator) -> None:
        name, kind = self._moves[self.move_kinds.index(move)]
        part, followers = self.part(genomes, name), self._followers[name]
        own = kind.removesuffix(_ALONG) if followers else kind
        self.members[name].vary(part, own, reach, rng)
        for follower in followers if own != kind else ():
            entries = genomes[:, self._slices[follower]].copy()
            compiled(rng)[0].follow_items(entries, self.part(genomes, name), part)
            genomes[:, self._slices[follower]] = entries
        genomes[:, self._slices[name]] = part

    def move_weights(self, genomes: Genomes) -> Array:
        """A member's moves share the root of its width, where it is active."""
        active, weights = self.active_members(genomes), []
        for name, member, columns in self.columns():
            own = member.move_weights(genomes[:, columns])
            own = np.hstack([own, own]) if self._followers[name] else own
            share = active[name] * math.sqrt(member.width) / own.sum(axis=1).clip(1e-9)
            weights.append(own * share[:, None])
        return np.hstack(weights)

    @cached_property
    def _slices(self) -> dict[str, slice]:
        ends = np.cumsum([0, *(member.width for member in self.members.values())]).tolist()
        return dict(zip(self.members, map(slice, ends, ends[1:]), strict=False))

    @cached_property
    def _moves(self) -> list[tuple[str, str]]:
        return [
            (name, kind + ending)
            for name, member in self.members.items()
            for ending in (("", _ALONG) if self._followers[name] else ("",))
            for kind in member.move_kinds
        ]

    @cached_property
    def _followers(self) -> dict[str, list[str]]:
        """For each member, those that may hold an entry for each item that it chooses."""
        always = {n: each for n, each in self.members.items() if n not in (self.when or {})}
        return {
            name: [other for other, each in always.items() if _may_follow(each, member)]
            for name, member in self.members.items()
        }

    @cached_property
    def _with_invariants(self) -> list[str]:
        return [name for name, member in self.members.items() if member.has_invariant]

    @property
    def has_invariant(self) -> bool:
        return bool(self._with_invariants) or type(self).repair is not Mixed.repair

    @cached_property
    def _idle(self) -> Array:
        """What inactive columns hold in a canonical genome: a valid one, central where ordered."""
        parts = []
        for member in self.members.values():
            central = isinstance(member, Discrete | Real) and not member.has_invariant
            middle = (member.lows + member.spans / 2).astype(member.dtype)[None]
            valid = middle if central else member.random(1, np.random.default_rng(0))
            parts.append(member.canonical(valid))
        return np.hstack(parts, dtype=self.dtype).ravel()


def _may_follow(member: Space, leader: Space) -> bool:
    """Whether `leader` is a subset, and `member` has one like variable for each of its slots."""
    if not (isinstance(leader, Subset) and isinstance(member, Discrete | Real)):
        return False
    ranges = [member.alphabet] if isinstance(member, Discrete) else [member.lows, member.spans]
    return (
        member.width == leader.width > 1
        and not member.has_invariant
        and not np.ptp(ranges, 1).any()
    )


def _is_switch(member: Space) -> bool:
    listable = isinstance(member, Discrete) or (isinstance(member, Real) and member.step)
    return bool(listable) and member.width == 1

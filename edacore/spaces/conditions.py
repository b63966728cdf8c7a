"""When a member of a `Mixed` space is active."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from edacore.arrays import Array
from edacore.errors import InputError, unknown
from edacore.spaces.base import Space


class Condition(NamedTuple):
    """`member` needs `parent` to be active, with one of the canonical genomes in `codes`."""

    member: str
    parent: str
    codes: Array


def conditions_of(
    when: Mapping[str, Mapping[str, Any]], members: Mapping[str, Space], switches: set[str]
) -> list[Condition]:
    """The conditions of `when`, those of a parent before its children's.

    `switches` names the members that can be parents. Raises `ValueError` on a fault.
    """
    for member, parents in when.items():
        for name in (member, *parents):
            if name not in members:
                raise ValueError(f"when: {unknown('member', name, members)}")
        for parent in parents:
            if parent not in switches:
                raise ValueError(
                    f'when.{member}: "{parent}" must be one variable with a list of values, '
                    "such as a Choice or an Integer"
                )
    try:
        order = list(TopologicalSorter(when).static_order())
    except CycleError as error:
        raise ValueError(
            f"when: the conditions form a cycle: {' -> '.join(error.args[1])}"
        ) from None
    return [
        Condition(member, parent, _codes(members[parent], values, f"when.{member}.{parent}"))
        for member in order
        for parent, values in when.get(member, {}).items()
    ]


def _codes(parent: Space, values: Any, path: str) -> Array:
    if len(values) == 0:
        raise ValueError(f"{path}: list at least one value")
    try:
        genomes = parent.encode([[value] if parent.is_scalar else value for value in values])
    except InputError as error:
        raise ValueError(f"{path}: {error}") from None
    return genomes[:, 0]

"""Capabilities: the types through which parts from different plugins meet."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias, TypeVar

from typing_extensions import get_protocol_members, is_protocol

C = TypeVar("C", bound=type)
F = TypeVar("F", bound=Callable[..., Any])

# A capability's type, or its name, which lets a plugin need one that it does not import.
Need: TypeAlias = type | str

CAPABILITIES: dict[str, type] = {}


def capability(kind: C) -> C:
    """Declare a capability. `LinkageSets` gets the name "linkage-sets".

    A `Protocol` is offered by any class that has its members, and another class by its subclasses.
    """
    CAPABILITIES[name_of(kind)] = kind
    offered_by.cache_clear()
    return kind


@cache
def name_of(need: Need) -> str:
    """A capability's name in messages and in `offers`."""
    return need if isinstance(need, str) else re.sub(r"\B(?=[A-Z])", "-", need.__name__).lower()


def placeholder(method: F) -> F:
    """Mark a method of a base class as one that does not count towards a capability."""
    method.is_placeholder = True  # type: ignore[attr-defined]
    return method


def implements(candidate: type, kind: type) -> bool:
    """Whether instances of `candidate` have the capability `kind`."""
    return _implements(candidate, kind)


@cache
def _implements(candidate: type, kind: type) -> bool:
    if not is_protocol(kind):
        return issubclass(candidate, kind)
    return all(_has(candidate, member) for member in get_protocol_members(kind))


@cache
def offered_by(*candidates: type) -> tuple[str, ...]:
    """The names of the capabilities that any of these classes has."""
    return tuple(
        name
        for name, kind in sorted(CAPABILITIES.items())
        if any(implements(candidate, kind) for candidate in candidates)
    )


def _has(candidate: type, member: str) -> bool:
    for base in candidate.__mro__:
        if member in vars(base):
            return not hasattr(vars(base)[member], "is_placeholder")
        if member in getattr(base, "__annotations__", ()):
            return True
    return False

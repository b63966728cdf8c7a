"""Values that change during a run, in a form that can be saved without pickle."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from edacore.errors import CheckpointError

T = TypeVar("T")

_SCALARS = frozenset([bool, int, float, str, type(None)])


class State:
    """Base of the dataclasses that a checkpoint can hold.

    Fields may be arrays, numbers, text, None, other states, and lists, tuples and text-keyed
    dicts of those, and objects for which there is a `register_codec`.
    Each field is saved apart, so two fields must not rely on sharing memory.
    """

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        _CLASSES[_label(cls)] = cls


# A file can name only a class that is already defined: loading one never imports anything.
_CLASSES: dict[str, type[State]] = {}


_CODECS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {}


def register_codec(kind: type[T], encode: Callable[[T], Any], decode: Callable[[Any], T]) -> None:
    """Let states hold objects of a library's class. Call it in the module of your component.

    `encode` gives an object as what a `State` can hold anyway, and `decode` makes it from that.
    """
    _CODECS[_label(kind)] = encode, decode


def _label(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def flatten(value: Any, arrays: dict[str, Any]) -> Any:
    """Turn a state into JSON data, moving its arrays into `arrays`."""
    if isinstance(value, np.ndarray | np.generic):
        key = f"array{len(arrays)}"
        arrays[key] = value
        if value.dtype.hasobject:
            raise TypeError("a State cannot hold an array of objects")
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if isinstance(value, State) and is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"state": _label(type(value)), "fields": flatten(members, arrays)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: flatten(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        items = [flatten(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if value is None or isinstance(value, int | float | str):
        return value
    if (label := _label(type(value))) in _CODECS:
        return {"codec": label, "encoded": flatten(_CODECS[label][0](value), arrays)}
    raise TypeError(f"a State cannot hold this {type(value).__name__}")


def restore(data: Any, arrays: Any) -> Any:
    """The inverse of `flatten`."""
    match data:
        case {"array": key}:
            return arrays[key]
        case {"scalar": key}:
            return arrays[key][()]
        case {"state": label, "fields": members}:
            return _CLASSES[label](**restore(members, arrays))
        case {"codec": label, "encoded": encoded}:
            return _CODECS[label][1](restore(encoded, arrays))
        case {"dict": items}:
            return {key: restore(item, arrays) for key, item in items.items()}
        case {"tuple": items}:
            return tuple(restore(items, arrays))
        case list():
            return [restore(item, arrays) for item in data]
    return data


def require_savable(value: Any) -> None:
    """Raise `CheckpointError` unless a checkpoint can hold this."""
    try:
        flatten(value, {})
    except TypeError as error:
        raise CheckpointError(
            f"this algorithm cannot be checkpointed: {error}; see edacore.register_codec"
        ) from None


def bytes_of(value: Any) -> int:
    """The memory that the arrays within a state keep alive."""
    total, pending = 0, [value]
    for each in pending:
        if (kind := type(each)) is np.ndarray:
            total += getattr(each.base, "nbytes", each.nbytes)
        elif kind in _SCALARS:
            continue
        elif names := getattr(kind, "__dataclass_fields__", None):
            pending += [getattr(each, name) for name in names]
        elif isinstance(each, list | tuple | dict):
            pending += each.values() if isinstance(each, dict) else each
    return total


def _generator(state: Any) -> np.random.Generator:
    kinds: dict[str, Any] = {
        kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()
    }
    bits = kinds[state["bit_generator"]](0)
    bits.state = state
    return np.random.Generator(bits)


register_codec(np.random.Generator, lambda rng: rng.bit_generator.state, _generator)

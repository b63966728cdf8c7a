"""The JSON form of a model. Reading it builds only laws and spaces of installed plugins."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from edacore.components.capability import implements
from edacore.components.messages import explain
from edacore.contracts.analyst import analyst_for
from edacore.contracts.capabilities import LogProbability
from edacore.contracts.distribution import Distribution, Law, SavedStructure
from edacore.errors import EdaError, InputError
from edacore.files import json_bytes, replacing
from edacore.plugins.registry import default_registry
from edacore.spaces.base import Space
from edacore.spaces.variables import Variables

VERSION = 1


class Contents(NamedTuple):
    """What a file holds."""

    space: Space
    variables: Sequence[Any]
    structure: SavedStructure
    law: Law
    is_refitted: bool


class _File(BaseModel):
    format: Literal["edacore-model"]
    version: int = Field(le=VERSION)
    space: Any
    variables: int | list[Any]
    directed: bool
    edges: list[tuple[int, int]]
    refitted: bool
    law: dict[str, Any]


def write(path: str | PathLike[str], contents: Contents) -> None:
    """Replace the file with this model."""
    space, names, structure, law, is_refitted = contents
    try:
        plain_space = _encoded(space)
    except TypeError:
        plain_space = None
    try:
        plain_law = _encoded(law)
    except TypeError as error:
        raise EdaError(f"this model cannot be saved: {error}") from None
    data = {
        "format": "edacore-model",
        "version": VERSION,
        "space": plain_space,
        "variables": len(names) if isinstance(names, range) else list(names),
        "directed": structure.directed,
        "edges": structure.edges(),
        "refitted": is_refitted,
        "law": plain_law,
    }
    with replacing(path) as file:
        file.write(json_bytes(data))


def read(path: str | PathLike[str], space: Space | None) -> Contents:
    """`space` stands in for one that the file could not hold."""
    try:
        file = _File.model_validate(json.loads(Path(path).read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        fault = explain(error, "")
        raise InputError(f"{path} is not a model that this release can read: {fault}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    if file.space is None and space is None:
        raise InputError(f"{path} could not hold its space; give it: load_model(path, space)")
    try:
        return _contents(file, space if file.space is None else _decoded(file.space))
    except (EdaError, ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged, or needs another space or plugin: {error}") from None


def _contents(file: _File, space: Any) -> Contents:
    analyst_for(space)  # defines its laws
    law, variables = _decoded(file.law), Variables(space)
    law.check(variables)
    # A trial, so that a file that was edited fails here and not at some later question.
    with np.errstate(all="ignore"):
        rows = law.propose(np.full(variables.size, np.nan), 2, np.random.default_rng(0)).rows
        if rows.shape != (2, variables.size) or not np.isfinite(law.log_prob(rows)).all():
            raise ValueError("its law does not fit its space")
    if variables.is_vector and ((rows < variables.lows) | (rows > variables.highs)).any():
        raise ValueError("its law leaves its space")
    names = range(file.variables) if isinstance(file.variables, int) else file.variables
    edges = np.array(file.edges, np.int64).reshape(-1, 2)
    if ((edges < 0) | (edges >= len(names))).any():
        raise ValueError("an edge joins no variables")
    return Contents(space, names, SavedStructure(edges, file.directed), law, file.refitted)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"array": value.ravel().tolist(), "shape": value.shape, "type": value.dtype.name}
    if isinstance(value, Distribution) and _is_storable(type(value)):
        own = {field.name: _encoded(getattr(value, field.name)) for field in fields(value)}
        return {"form": type(value).__name__, "fields": own}
    if isinstance(value, Space) and (name := default_registry().name_of(value.kind, type(value))):
        return {"space": name, "fields": {key: _encoded(item) for key, item in value}}
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encoded(item) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        items = [_encoded(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if type(value) is float and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(f"a file cannot hold its {type(value).__name__}")


def _decoded(data: Any) -> Any:
    match data:
        case {"array": values, "shape": shape, "type": name} if np.dtype(name).kind in "biuf":
            return np.array(values, name).reshape(shape)
        case {"form": name, "fields": own}:
            return _form(name)(**_decoded({"dict": own}))
        case {"space": name, "fields": own}:
            return default_registry().get(Space.kind, name)(**_decoded({"dict": own}))
        case {"dict": items}:
            return {key: _decoded(item) for key, item in items.items()}
        case {"tuple": items}:
            return tuple(_decoded(items))
        case {"float": text}:
            return float(text)
        case list():
            return [_decoded(item) for item in data]
    return data


def _is_storable(kind: type) -> bool:
    return implements(kind, LogProbability)


def _form(name: str) -> Any:
    """The storable class of this name: a law, or else the distribution of an installed model."""
    for base in (Law, Distribution):
        for kind in _descendants(base):
            if kind.__name__ == name and _is_storable(kind):
                return kind
        default_registry().working("model")
    raise LookupError(f'no installed plugin has the form "{name}"')


def _descendants(kind: type) -> Iterator[type]:
    children: list[type] = kind.__subclasses__()
    for child in children:
        yield child
        yield from _descendants(child)

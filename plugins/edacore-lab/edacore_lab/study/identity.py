"""Hashes of the data and code behind a run. What cannot be hashed never counts as the same."""

import ast
import hashlib
import inspect
import json
import pickle
import secrets
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, get_args

import cloudpickle
import numpy as np
import pandas as pd

import edacore as eda

# These are called afresh to see whether they have changed (see audit.py), so the counters and
# logs that they keep need not be told from their data.
_AUDITED = ("objective", "constraints", "equalities")
_CODE_FILES = (".py", ".so", ".pyd")
_LARGEST_SCRIPT = 2**20
_MUST_EXIST = get_args(eda.InputFile)[-1]


def digest(data: Any) -> str:
    """A hash of JSON data."""
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:32]


class Hasher:
    """Reads each package's code once, so make a new one for each start of a study."""

    def __init__(self) -> None:
        self._packages: dict[str, Any] = {}

    def problem(self, spec: eda.ProblemSpec) -> str:
        """A hash of a problem's options, the files that they name, and its plugin."""
        options = dict(spec)
        folder = options.pop("folder") if options.get("command") else None
        named = [folder / word for word in options["command"]] if folder else []
        files = [*filter(_is_script, named), *(v for v in options.values() if _is_file(v))]
        audited = [_outline(options.pop(key, None)) for key in _AUDITED]
        options = {key: value.name if _is_file(value) else value for key, value in options.items()}
        contents = list(map(eda.file_digest, files))
        return digest([self._plain(type(spec)), self._plain(options), audited, contents])

    def __call__(self, value: Any) -> str:
        """A hash of options, components, tables, arrays and functions."""
        return digest(self._plain(value))

    def _plain(self, value: Any) -> Any:
        if isinstance(value, str):
            return _named_source(value)
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, eda.Options):
            options = {k: _read(v) if _is_input(value, k) else v for k, v in value}
            return self._plain([type(value), options])
        if isinstance(value, type) and issubclass(value, eda.Options):
            ours = (kind for kind in value.__mro__ if issubclass(kind, eda.Options))
            return [[kind.__qualname__, self._code(kind)] for kind in ours]
        if isinstance(value, Mapping):
            return {"items": self._plain(list(value.items()))}
        if isinstance(value, list | tuple | range):
            return list(map(self._plain, value))
        if isinstance(value, set | frozenset):
            return {"set": sorted(map(self, value))}
        return {type(value).__name__: self._plain(_contents(value))}

    def _code(self, kind: type) -> Any:
        """All of the package or script that defines a component, since any of it may take part."""
        name = kind.__module__.partition(".")[0]
        if not hasattr(module := sys.modules.get(name), "__path__") and not _file_of(module):
            return [_pickled(each) for each in vars(kind).values() if inspect.isfunction(each)]
        # Our plugins' common code is theirs too.
        names = [name, "edacore_shared"] if name.startswith("edacore_") else [name]
        for each in names:
            if each not in self._packages:
                contents = list(map(eda.file_digest, sorted(_code_files(each))))
                self._packages[each] = digest([contents, _release(each)])
        return [self._packages[each] for each in names]


def _contents(value: Any) -> Any:
    """What an object holds, as simpler objects."""
    if isinstance(value, pd.DataFrame):
        return [value.index, list(value.items())]
    if isinstance(value, pd.Series):
        return [value.name, value.index, value.to_numpy()]
    if isinstance(value, pd.Index):
        return value.to_numpy()
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return [str(value.dtype), repr(value) if np.isscalar(value) else value.tolist()]
    if hasattr(value, "tocoo"):
        return [value.shape, *(entries := value.tocoo()).coords, entries.data]
    if hasattr(value, "is_directed"):
        return [value.graph, list(value.nodes(data=True)), list(value.edges(data=True))]
    return str(value) if isinstance(value, Path) else [_outline(value), _pickled(value)]


def _outline(function: Any) -> Any:
    """A function's name and source, without its data."""
    if function is None or isinstance(function, str):
        return function and _named_source(function)
    if isinstance(function, list | tuple | Mapping):
        listed = function.items() if isinstance(function, Mapping) else enumerate(function)
        return [[str(key), _outline(each)] for key, each in listed]
    function = getattr(function, "py_func", function)  # as numba keeps it
    defined = function if hasattr(function, "__qualname__") else type(function)
    with suppress(OSError, TypeError, SyntaxError):
        if defined.__name__ != "<lambda>":  # whose source would be the whole line around it
            return digest(ast.dump(ast.parse(textwrap.dedent(inspect.getsource(defined)))))
    return defined.__qualname__


def _pickled(value: Any) -> str:
    """cloudpickle takes in the data and helpers of a function, but marks classes at random."""
    ways = [cloudpickle.dumps] if inspect.isfunction(value) else [pickle.dumps, cloudpickle.dumps]
    for dumps in ways:
        with suppress(Exception):
            return hashlib.sha256(dumps(value)).hexdigest()
    return secrets.token_hex()


def _named_source(text: str) -> Any:
    """For "file.py:function", the file's code in place of its path."""
    file, _, name = text.rpartition(":")
    if file.endswith(".py"):
        with suppress(OSError, SyntaxError, ValueError):
            return [name, digest(ast.dump(ast.parse(Path(file).read_bytes())))]
    return text


def _is_input(options: eda.Options, key: str) -> bool:
    def marks(annotation: Any) -> bool:
        return annotation is _MUST_EXIST or any(map(marks, get_args(annotation)))

    field = type(options).model_fields[key]
    return any(map(marks, [field.annotation, *field.metadata]))


def _read(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_read, value))
    return eda.file_digest(value) if _is_file(value) else value


def _is_file(value: Any) -> bool:
    return isinstance(value, Path) and value.is_file()


def _is_script(path: Path) -> bool:
    with suppress(OSError):  # an argument may be too long for a file's name
        return path.is_file() and path.stat().st_size < _LARGEST_SCRIPT
    return False


def _file_of(module: Any) -> Path | None:
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.is_file() else None


def _code_files(package: str) -> Iterator[Path]:
    module = sys.modules.get(package) or __import__(package)
    for folder in getattr(module, "__path__", ()):
        yield from (path for path in Path(folder).rglob("*") if path.suffix in _CODE_FILES)
    if file := _file_of(module):
        yield file


def _release(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None

"""A hash of the code and the constant data that a user's function reaches.

What the code itself changes is left out: those are logs and counters, not data.
"""

import dis
import hashlib
import inspect
from collections import ChainMap, deque
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from types import CellType, CodeType
from typing import Any

import numpy as np

from edacore.objectives.command import Program
from edacore.plugins.registry import is_ours
from edacore.problem.base import Problem
from edacore.problem.terms import Sum

_SCRIPT_BYTES = 2**20
_ATOMS = (int, float, complex, str, bytes, np.generic, range, slice)
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")
_MUTATORS = ("append", "extend", "insert", "pop", "update", "setdefault", "clear", "add")
_LIBRARIES = ("site-packages", "dist-packages", "<frozen ", str(Path(inspect.__file__).parent))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def problem_digest(problem: Problem) -> str:
    """Of a problem's own objective, constraints and repair."""
    objective = problem.objective
    functions = [getattr(objective, "function", None), getattr(objective, "constraints", None)]
    return code_digest(*functions, getattr(problem.repair, "function", None))


def code_digest(*functions: Any) -> str:
    """A hash that changes when these functions, or what they call or read, are edited."""
    walk, known, digest = _Walk(), -1, ""
    # An object's attributes count if any code names them, and they may lead to more code.
    while known < (known := len(walk.named) + len(walk.assigned)):
        digest = walk.digest(functions, ChainMap())
    return digest


class _Walk:
    def __init__(self) -> None:
        self.named = {"__call__", "__getitem__"}
        # Attributes that change, each with the class whose method does it, or "" for a function.
        self.assigned: set[tuple[str, str]] = set()

    def digest(self, root: Any, seen: ChainMap[int, Any]) -> str:
        digest, pending = hashlib.sha256(), [root]
        while pending:
            value = pending.pop()
            if value is None or isinstance(value, _ATOMS):
                digest.update(repr(value).encode())
            elif isinstance(value, np.ndarray) and value.dtype != object:
                digest.update(repr(value.shape).encode() + value.tobytes())
            elif isinstance(value, tuple):
                pending += value
            elif id(value) not in seen:
                seen[id(value)] = value  # kept, lest its id be used again
                if isinstance(value, set | frozenset):  # their order differs between processes
                    pending += sorted(self.digest(each, seen.new_child()) for each in value)
                else:
                    pending += self._ingredients(value)
        return digest.hexdigest()

    def _changing(self, owner: Any) -> set[str]:
        kind = owner if inspect.isclass(owner) else type(owner)
        classes = {"", *(each.__name__ for each in kind.__mro__)}
        return {name for holder, name in self.assigned if holder in classes}

    def _ingredients(self, value: Any) -> tuple[Any, ...]:
        if (contents := _contents(value)) is not None:
            return contents
        if inspect.isfunction(function := inspect.getattr_static(value, "py_func", value)):
            return self._of_function(function)
        if inspect.ismethod(value):
            return value.__func__, value.__self__, *self._read_by(value.__func__, value.__self__)
        if inspect.isroutine(value) or isinstance(value, np.ufunc):
            return getattr(value, "__name__", None), getattr(value, "__wrapped__", None)
        kind = value if inspect.isclass(value) else type(value)
        names = self.named - self._changing(value) | {
            "__wrapped__",
            *["__init__"] * (value is kind),
        }
        own = self._read_by(inspect.getattr_static(kind, "__call__", None), value)
        return kind.__name__, *own, *_attributes(value, names)

    def _read_by(self, method: Any, owner: Any) -> tuple[Any, ...]:
        """Even a library's method reads its own object, which may hold the user's function."""
        if not inspect.isfunction(method):
            return ()
        names = (
            set(_names(method.__code__))
            - _assigned(method.__code__, "ATTR")
            - self._changing(owner)
        )
        return _attributes(owner, names)

    def _of_function(self, function: Any) -> tuple[Any, ...]:
        code = function.__code__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        reached = {name: cell.cell_contents for name, cell in cells.items() if cell != CellType()}
        if not _is_users(function.__globals__.get("__name__"), code.co_filename):
            return function.__qualname__, *filter(callable, reached.values())
        names, assigned = _names(code), _assigned(code, "GLOBAL", "DEREF")
        self.named.update(names)
        holder, _, method = code.co_qualname.rpartition("<locals>.")[2].rpartition(".")
        if method not in _CONSTRUCTORS:
            self.assigned.update((holder, name) for name in _assigned(code, "ATTR"))
        scope = function.__globals__
        reached |= {name: scope[name] for name in names if name in scope}
        for module in filter(inspect.ismodule, list(reached.values())):
            if _is_users(module.__name__, getattr(module, "__file__", None)):
                read = (name for name in names if ("", name) not in self.assigned)
                reached |= {f"{module.__name__}.{name}": vars(module).get(name) for name in read}
        constants = [c for each in _nested(code) for c in each.co_consts if c != function.__doc__]
        return (
            *(each.co_code for each in _nested(code)),
            *names,
            *(constant for constant in constants if not inspect.iscode(constant)),
            function.__defaults__,
            *sorted((function.__kwdefaults__ or {}).items()),
            *(value for name, value in reached.items() if name not in assigned),
        )


def _contents(value: Any) -> tuple[Any, ...] | None:
    """What a container holds; None for anything else."""
    if inspect.ismodule(value):
        return ()
    if isinstance(value, list | deque | dict):
        return tuple(value.items() if isinstance(value, dict) else value)
    if isinstance(value, np.ndarray):
        return tuple(value.flat)
    if hasattr(type(value), "to_numpy"):
        return (value.to_numpy(),)
    if hasattr(type(value), "tocoo"):
        return (entries := value.tocoo()).row, entries.col, entries.data
    if isinstance(value, Program):
        files = [value.folder / argument for argument in value.command if len(argument) < 256]
        scripts = [f for f in files if f.is_file() and f.stat().st_size < _SCRIPT_BYTES]
        return *value.command, *map(file_digest, scripts)
    if isinstance(value, Sum):
        return tuple((*scope, function) for scope, function in value.terms)
    if isinstance(value, partial):
        return value.func, *value.args, *sorted(value.keywords.items())
    return None


def _attributes(owner: Any, names: set[str]) -> tuple[Any, ...]:
    """Those that it has. A property gives its code, and is not called."""
    kind, found = owner if inspect.isclass(owner) else type(owner), []
    for name in sorted(names.intersection(dir(owner))):
        shared = inspect.getattr_static(kind, name, None)
        if isinstance(shared, property):
            found.append(shared.fget)
        elif isinstance(shared, cached_property):
            found.append(shared.func)
        elif isinstance(shared, staticmethod | classmethod):
            found.append(shared.__func__)
        elif inspect.ismemberdescriptor(shared):
            found.append(getattr(owner, name, None))
        else:
            found.append(inspect.getattr_static(owner, name, None))
    return tuple(each for each in found if each is not None)


def _is_users(module: str | None, file: str | None) -> bool:
    """Our own packages are libraries too, even where they run from a checkout."""
    package = str(module).partition(".")[0].replace("_", "-")
    return not (file is None or is_ours(package) or any(mark in file for mark in _LIBRARIES))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(code: CodeType) -> list[str]:
    return [name for each in _nested(code) for name in each.co_names]


def _assigned(code: CodeType, *scopes: str) -> set[str]:
    """The names in these scopes that the code rebinds or changes in place."""
    steps = [step for each in _nested(code) for step in dis.get_instructions(each)]
    steps += 3 * steps[-1:]  # so that every step has three after it
    return {
        str(step.argval)
        for step, *following in zip(*(steps[skip:] for skip in range(4)), strict=False)
        if step.opname.endswith(scopes) and _changes(step, *following)
    }


def _changes(step: dis.Instruction, first: dis.Instruction, *rest: dis.Instruction) -> bool:
    return (
        step.opname.startswith("STORE")
        or first.argval in _MUTATORS
        or rest[0].opname == "STORE_SUBSCR"
        or all((each.opname, each.arg) == ("COPY", 2) for each in rest)  # as in name[key] += 1
    )

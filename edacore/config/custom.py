"""The problem that a user describes with a space and an objective of their own."""

import importlib.util
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Self
from zlib import crc32

import cloudpickle
import numpy as np
from numba.extending import is_jitted
from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from edacore.arrays import Array, Genomes
from edacore.components.base import ConfigPath, beside_config
from edacore.contracts.problem_spec import ProblemSpec
from edacore.errors import InputError, Unfit, unknown
from edacore.objectives.command import Program
from edacore.objectives.compiled import Compiled
from edacore.objectives.functions import Objective, Vectorized
from edacore.objectives.returns import Reader
from edacore.problem.base import Direction, Problem
from edacore.problem.terms import Sum
from edacore.spaces.base import Space


def _locate(function: Any, info: ValidationInfo) -> Any:
    if function is None or callable(function):
        return function
    file, _, name = str(function).rpartition(":")
    if not isinstance(function, str) or not file:
        raise ValueError(f'should be a function or "file.py:function", not {function!r}')
    if not file.endswith(".py"):
        return function
    path = beside_config(Path(file), info)
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return f"{path}:{name}"


def _locate_each(functions: Any, info: ValidationInfo) -> Any:
    if isinstance(functions, Mapping) and not callable(functions):
        return {name: _locate(each, info) for name, each in functions.items()} or None
    if isinstance(functions, list | tuple) and not callable(functions):
        return [_locate(each, info) for each in functions] or None
    return _locate(functions, info)


# An option that takes a function, or "file.py:function". `load_function` gives the callable.
Function = Annotated[Any, AfterValidator(_locate)]
_Functions = Annotated[Any, AfterValidator(_locate_each)]


class Custom(ProblemSpec):
    """Your own objective, over a space."""

    space: Space = Field(description="Where to search.")
    direction: Direction | None = Field(None, description='"minimize" or "maximize".')
    directions: tuple[Direction, ...] | None = Field(
        None, min_length=2, max_length=32, description="In place of direction, for several values."
    )
    objective: Function = Field(None, description='A function, or "file.py:function".')
    command: list[str] | None = Field(
        None, min_length=1, description="In place of objective: a program and its arguments."
    )
    folder: ConfigPath | None = Field(
        None, description="Where the command runs. The config's folder by default."
    )
    vectorized: bool = Field(False, description="The functions take and return whole batches.")
    constraints: _Functions = Field(
        None, description="Gives values that must be at most 0. Or a list or a dict of functions."
    )
    equalities: _Functions = Field(None, description="The same, for values that must be 0.")
    equality_tolerance: float = Field(
        1e-4, ge=0, allow_inf_nan=False, description="An equality holds within this of 0."
    )
    valid: Function = Field(
        None, description="A cheap test. Where it is false, nothing is evaluated or charged."
    )
    repair: Function = Field(None, description="Gives a mended solution, before evaluation.")

    @model_validator(mode="before")
    @classmethod
    def _run_beside_config(cls, table: Any) -> Any:
        return (
            {"folder": ".", **table} if isinstance(table, dict) and table.get("command") else table
        )

    @model_validator(mode="after")
    def _check_one_objective(self) -> Self:
        if (self.direction is None) == (self.directions is None):
            raise ValueError('give direction ("minimize" or "maximize"), or else directions')
        if self.command and (self.objective is not None or self.vectorized):
            raise ValueError("command goes with neither objective nor vectorized")
        if self.folder and not self.command:
            raise ValueError("folder is only for a command")
        return self

    def build(self) -> Problem:
        return self.build_within(math.inf, math.inf)

    def build_within(self, evaluations: float, seconds: float) -> Problem:
        function, valid, repair = map(load_function, (self.objective, self.valid, self.repair))
        if isinstance(function, Sum):
            function = function.for_one_run()
        if self.command:
            function = Program(
                self.command, self.folder or Path(), self.space, len(self.directions or ())
            )
        constrained = self.constraints is not None or self.equalities is not None
        if function is None and constrained:
            raise Unfit("without an objective, tell each value as (value, constraints, equalities)")
        problem = Problem(
            self.space,
            self.direction or "minimize",
            directions=self.directions or (),
            objective=None if function is None else self._objective(function, constrained),
            repair=repair and UserRepair(self.space, repair, self.vectorized),
            valid=valid and UserValidity(self.space, valid, self.vectorized),
            constrained=constrained or valid is not None,
            equality_tolerance=self.equality_tolerance,
        )
        if not isinstance(function, Sum):
            return problem
        if self.vectorized or self.directions:
            raise Unfit("a Sum gives one value for one solution: no vectorized, and no directions")
        graph = function.graph(self.space)
        # Tabulating would call the terms on solutions that are not valid.
        hidden = self.black_box or valid is not None
        structure = None if hidden else function.structure(self.space, evaluations, seconds)
        evaluate = structure.evaluate if structure and not constrained else None
        return replace(problem, distances=graph, structure=structure, evaluate=evaluate)

    def _objective(self, function: Any, constrained: bool) -> Objective:
        kind = Vectorized if self.vectorized else Objective
        plain = not (self.vectorized or constrained or self.directions)
        if plain and is_jitted(function):
            kind = Compiled
        reader = Reader(len(self.directions or ()) or 1, self.equality_tolerance)
        return kind(
            self.space, function, reader, *map(_load_each, (self.constraints, self.equalities))
        )


@dataclass(frozen=True)
class UserValidity:
    """A user's `valid`, as a test of genomes."""

    space: Space
    function: Callable[[Any], Any]
    vectorized: bool

    def __call__(self, genomes: Genomes) -> Array:
        if not len(genomes):
            return np.empty(0, bool)
        solutions = self.space.decode(genomes)
        answers = self.function(solutions) if self.vectorized else [*map(self.function, solutions)]
        if (mask := np.asarray(answers)).dtype != bool or mask.shape != (len(genomes),):
            raise InputError("valid must give True or False for each solution")
        return mask


@dataclass(frozen=True)
class UserRepair:
    """A user's `repair`, as a change to genomes."""

    space: Space
    function: Callable[[Any], Any]
    vectorized: bool

    def __call__(self, genomes: Genomes, rng: np.random.Generator) -> None:
        solutions = self.space.decode(genomes)
        mended = self._mend(solutions) if self.vectorized else [self._mend(x) for x in solutions]
        try:
            if len(mended) != len(genomes):
                raise InputError(f"it got {len(genomes)} solutions and gave {len(mended)}")
            genomes[:] = self.space.encode(mended)
        except InputError as error:
            raise InputError(f"repair: {error}") from None

    def _mend(self, solution: Any) -> Any:
        mended = self.function(solution)
        return solution if mended is None else mended


def _load_each(functions: Any) -> Any:
    if type(functions) is dict:
        return {name: load_function(each) for name, each in functions.items()}
    return [*map(load_function, functions)] if type(functions) is list else load_function(functions)


def load_function(function: Any) -> Any:
    """The callable that an option of type `Function` holds or names."""
    if not isinstance(function, str):
        return function
    source, _, name = function.rpartition(":")
    try:
        module = _import_file(Path(source)) if source.endswith(".py") else resolve_name(source)
    except Exception as error:
        raise Unfit(f"importing {source} failed: {type(error).__name__}: {error}") from error
    functions = [key for key, value in vars(module).items() if callable(value)]
    if name not in functions:
        raise Unfit(f"{source}: {unknown('function', name, functions)}")
    return getattr(module, name)


def _import_file(path: Path) -> Any:
    name = f"edacore_user_{crc32(bytes(path)):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the file's imports of its neighbours
    # From source: cached bytecode misses an edit of equal length within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it by that name
    return module

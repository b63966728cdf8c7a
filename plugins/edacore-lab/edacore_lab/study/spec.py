"""The tables of a study file."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, StrictInt

import edacore as eda
from edacore_lab.bisection import Sizing

Source = str | PathLike[str] | Mapping[str, Any]
MOST_JOBS = 1_000_000


def _numbered(value: Any) -> Any:
    """A count stands for the numbers from 0."""
    if isinstance(value, int) and not isinstance(value, bool):
        if not 1 <= value <= MOST_JOBS:
            raise ValueError(f"should be from 1 to {MOST_JOBS:,}, not {value}")
        return list(range(value))
    if not isinstance(value, list | tuple | range):
        raise ValueError(f"should be a count or a list, not {value!r}")
    return value


def _distinct(values: list[Any]) -> list[Any]:
    # An array's or a frame's text leaves much out, so those go by identity.
    texts = {json.dumps(value, default=id, skipkeys=True) for value in values}
    if len(texts) < len(values):
        raise ValueError("it lists a value twice")
    return values


def _dotted(table: Any) -> Any:
    """TOML reads `problem.size = [...]` as nested tables, unless the key is in quotes."""
    if not isinstance(table, Mapping):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{path}": values for path, values in _dotted(value).items()}
        elif key in ("seed", "checkpoint", "problem"):
            raise ValueError(f'"{key}" cannot be swept; a study has seeds, problems and a store')
        else:
            flat[key] = value
    return flat


def _named(entries: Any) -> Any:
    """A list of names stands for a table in which each is its own label."""
    if isinstance(entries, list | tuple) and all(isinstance(each, str) for each in entries):
        return {name: name for name in entries}
    return entries


Seed = Annotated[StrictInt, Field(ge=0, lt=2**31)]
_Listed = Field(min_length=1), AfterValidator(_distinct)
Seeds = Annotated[list[Seed], *_Listed, BeforeValidator(_numbered)]
Instances = Annotated[list[Seed | dict[str, Any]], *_Listed, BeforeValidator(_numbered)]
Sweep = Annotated[dict[str, Annotated[list[Any], *_Listed]], BeforeValidator(_dotted)]
Entries = Annotated[dict[str, str | dict[str, Any]], Field(min_length=1), BeforeValidator(_named)]


class Reference(eda.Options):
    """Long runs, whose best value becomes the target where there is neither one nor an optimum."""

    algorithm: Any = Field("auto", description="A preset's name, or a table of parts.")
    runs: int = Field(3, ge=1, le=1000, description="Independent runs on each instance.")
    stop: dict[str, Any] = Field({}, description="When each of them ends.")


class Extras(eda.Options):
    """What a study, or one of its problems or algorithms, may add to a config."""

    sweep: Sweep = Field({}, description="Config paths, each with the values to try.")
    stop: dict[str, Any] = Field({}, description="As in a config.")


class ProblemExtras(Extras):
    """What a study, or one of its problems, may add besides."""

    instances: Instances | None = Field(
        None, description="Values of problem.seed; or tables of problem keys and a target."
    )
    hypervolume: list[FiniteFloat] | None = Field(
        None, min_length=2, description="With several objectives: its reference point."
    )


class Study(ProblemExtras):
    """Algorithms by problems by instances by seeds."""

    title: str = Field("Study", description="The report's heading.")
    problems: Entries = Field(description="A label for each [problem] table.")
    algorithms: Entries = Field(description="A label for each preset or [algorithm] table.")
    seeds: Seeds | None = Field(None, description="10 by default, or 1 with bisection.")
    baseline: str | None = Field(None, description="Speed-ups are over it; the first by default.")
    evaluation: dict[str, Any] = Field({}, description="As in a config.")
    threads: int = Field(1, ge=1, le=256, description="For each run.")
    bisection: Sizing | None = Field(None, description="Find each population's size.")
    reference: Reference | None = Field(None, description="Find each instance's target.")
    quick: dict[str, Any] = Field({}, description="Keys that replace the above for a quick look.")


def load_study(source: Source, quick: bool, counted: bool = False) -> tuple[Study, Path]:
    """The study, and the folder from which its relative paths start.

    `counted` says that the caller chooses how many instances to take, in place of `[quick]`.
    """
    if isinstance(source, Mapping):
        table, folder = dict(source), Path.cwd()
    else:
        table, folder = eda.read_table(Path(source)), Path(source).absolute().parent
    with eda.at(""):
        study = Study.model_validate(table)
    if quick:
        if not study.quick:
            raise eda.ConfigError("quick: the study has no such table")
        changes = {k: v for k, v in study.quick.items() if k != "instances" or not counted}
        with eda.at("quick"):
            study = Study.model_validate(_merged(table, changes))
    return study, folder


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}

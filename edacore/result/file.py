"""The JSON form of a result."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, StrictInt, ValidationError

from edacore.components.messages import explain
from edacore.components.sharing import shareable
from edacore.contracts.analyst import Effects
from edacore.contracts.distribution import SavedStructure
from edacore.errors import InputError
from edacore.files import json_bytes
from edacore.problem.base import Direction
from edacore.result.evidence import Evidence
from edacore.result.model import FittedModel
from edacore.result.records import numbers_from_json
from edacore.result.solution import Solution
from edacore.result.trace import Snapshot

VERSION = 2
_MOST_EFFECTS = 50_000
_COPIED = (
    *("direction", "evaluations", "candidates", "generations", "failures", "seconds"),
    *("stop_reason", "timings", "counters"),
)


class _Solution(BaseModel):
    x: Any
    value: StrictInt | float | list[float]
    violation: float
    draws: int
    constraints: Any = None
    equalities: Any = None
    containers: Any = None

    def solution(self) -> Solution:
        given = {"constraints": self.constraints, "equalities": self.equalities}
        labelled = {key: numbers_from_json(each) for key, each in given.items() if each}
        return Solution(
            None, self.x, self.value, self.violation, self.draws, labelled, self.containers
        )


class _Model(BaseModel):
    variables: int | list[Any]
    directed: bool
    edges: list[tuple[int, int]]


class _Effects(BaseModel):
    variables: list[Any] | None
    shares: list[float]
    pairs: list[tuple[int, int]]
    strengths: list[float]
    explained: float

    def evidence(self) -> Evidence:
        pairs = np.array(self.pairs, np.int64).reshape(-1, 2)
        effects = Effects(np.array(self.shares), pairs, np.array(self.strengths), self.explained)
        return Evidence(names=self.variables or range(len(self.shares)), known={0: effects})


class _Generation(BaseModel):
    generation: int
    evaluations: int
    seconds: float
    value: float


class _Snapshot(BaseModel):
    generation: int
    evaluations: int
    population: int
    marginals: list[float]
    spreads: list[float]
    edges: list[tuple[int, int]]
    edge_count: int

    def snapshot(self) -> Snapshot:
        shares = np.array(self.marginals), np.array(self.spreads)
        edges = np.array(self.edges, np.int64).reshape(-1, 2)
        place = self.generation, self.evaluations, self.population
        return Snapshot(*place, *shares, edges, self.edge_count)


class _File(BaseModel):
    format: Literal["edacore-result"]
    version: int = Field(le=VERSION)
    top: list[_Solution] = Field(min_length=1)
    direction: Direction | list[Direction]
    evaluations: int
    candidates: int
    generations: int
    failures: int
    seconds: float
    stop_reason: str
    timings: dict[str, float]
    counters: dict[str, int | float]
    details: dict[str, Any]
    config: dict[str, Any]
    history: list[_Generation]
    model: _Model | None
    effects: _Effects | None = None
    trace: list[_Snapshot] = []
    drawing: dict[str, list[list[StrictInt | float]]] = {}


def shareable_config(config: dict[str, Any]) -> dict[str, Any]:
    """A config as a result file holds it."""
    if not isinstance(config.get("earlier"), str | None):
        config = config | {"earlier": "<table>"}
    return dict(shareable(config, Path.cwd()))


def to_json(result: Any, trace: bool) -> str:
    """A `Result` as a file of the current version."""
    top = [
        {"x": each.plain(), "value": each.value, "violation": each.violation, "draws": each.draws}
        | each.labelled
        | each.unusual_containers()
        for each in result.solutions
    ]
    data = {"format": "edacore-result", "version": VERSION, **top[0], "feasible": result.feasible}
    data |= {key: getattr(result, key) for key in (*_COPIED, "details", "history")}
    data["config"] = shareable_config(result.config)
    if trace:
        data["drawing"] = result.drawing
        data["effects"] = _effects(result.evidence)
        data["trace"] = [
            {key: getattr(each, key) for key in _Snapshot.model_fields}
            | {"marginals": each.marginals.round(4), "spreads": each.spreads.round(6)}
            for each in result.trace
        ]
    return json_bytes(data | {"top": top, "model": _model(result.model)}).decode()


def _effects(evidence: Evidence) -> dict[str, Any] | None:
    if evidence.space is not None and evidence.space.width > _MOST_EFFECTS:
        return None
    try:
        effects, names = evidence.effects(0), evidence.variables
    except Exception:  # whatever the analysis trips over, the result is worth saving
        return None
    if max(len(effects.pairs), len(names)) > _MOST_EFFECTS:
        return None
    return {"variables": None if isinstance(names, range) else names, **vars(effects)}


def _model(model: FittedModel | None) -> dict[str, Any] | None:
    if model is None:
        return None
    return {
        "variables": len(model.variables)
        if isinstance(model.variables, range)
        else model.variables,
        "directed": model.structure.directed,
        "edges": model.structure.edges(),
    }


def read(path: str | PathLike[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A file of any version as the fields of a `Result`, and what that would compute."""
    try:
        file = _File.model_validate_json(Path(path).read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        fault = explain(error, "")
        raise InputError(f"{path} is not a result that this release can read: {fault}") from None
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    model = None
    if (saved := file.model) is not None:
        structure = SavedStructure(np.array(saved.edges, np.int64).reshape(-1, 2), saved.directed)
        names = range(saved.variables) if isinstance(saved.variables, int) else saved.variables
        model = FittedModel(structure, names)
    fields = {key: getattr(file, key) for key in (*_COPIED, "config")} | {
        "solutions": [each.solution() for each in file.top],
        "model": model,
        "evidence": file.effects.evidence() if file.effects else Evidence(),
        "drawing": {name: np.array(rows) for name, rows in file.drawing.items()},
        "progress": [(g.generation, g.evaluations, g.seconds, g.value) for g in file.history],
    }
    return fields, {"details": file.details, "trace": [each.snapshot() for each in file.trace]}

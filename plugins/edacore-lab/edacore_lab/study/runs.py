"""One run of a study: what identifies it, and what is kept of it."""

import hashlib
import json
import math
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from numba.core import event
from pydantic import BaseModel

import edacore as eda
from edacore_lab.bisection import finished_run
from edacore_lab.study.clock import ProcessorClock

Outcome = dict[str, Any]

_LONGEST_CURVE = 200
_SHORT = 2.0
_COPIED = (
    *("direction", "value", "violation", "evaluations", "candidates", "generations"),
    *("stop_reason", "seconds"),
)


@dataclass(frozen=True)
class Run:
    table: dict[str, Any]
    overrides: dict[str, Any]
    folder: Path
    # A hash of the files and code that the table only names.
    inputs: str = ""
    # The reference point of a front's hypervolume.
    corner: list[float] | None = None

    @cached_property
    def key(self) -> str:
        return digest([self.table, self.overrides, self.inputs, *(self.corner or ())])

    def config(self) -> eda.Config:
        return eda.load_config(self.table, self.overrides, folder=self.folder)

    def having(self, overrides: Mapping[str, Any]) -> "Run":
        return replace(self, overrides={**self.overrides, **overrides})


def digest(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, default=_identity)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _identity(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return [type(value).__qualname__, list(value)]
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "edges"):
        return list(value.edges())
    if callable(value):
        return eda.shareable(value)
    return str(value) if isinstance(value, Path | range) else type(value).__qualname__


def perform(run: Run) -> Outcome:
    """A failure is an outcome too."""
    try:
        config = run.config()
        result, processor_seconds, cold = _timed(config)
        # The first run in a process also pays for imports, which would skew a short one's time.
        if cold and processor_seconds < _SHORT and not hasattr(config.problem, "objective"):
            result, processor_seconds, _ = _timed(config)
        several = {} if isinstance(result.direction, str) else _front(result, run.corner)
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, eda.EdaError) else f"{type(error).__name__}: "
        return failure(run, f"{kind}{error}")
    assert result.space is not None
    population = result.config["algorithm"].get("population")
    return {
        "seed": config.seed,
        "variables": result.space.width,
        "population": population if isinstance(population, int) else None,
        "target": config.stop.target,
        **{key: getattr(result, key) for key in _COPIED},
        "processor_seconds": processor_seconds,
        **several,
        **result.counters,
        **{f"seconds_{phase}": seconds for phase, seconds in result.timings.items()},
        "curve": _curve(result),
        "x": json.loads(eda.json_bytes(result.solutions[0].plain())),
    }


def _timed(config: eda.Config) -> tuple[eda.Result, float, bool]:
    """The result, its processor seconds, and whether it had to import anything."""
    modules = len(sys.modules)
    # A run on one thread may share its process with others, as in a Dask worker.
    clock = ProcessorClock(time.thread_time if config.threads == 1 else time.process_time)
    with event.install_listener("numba:compiler_lock", clock):
        result = finished_run(config)
    return result, clock.seconds, len(sys.modules) > modules


def _front(result: eda.Result, corner: list[float] | None) -> Outcome:
    """With several objectives, the usual columns describe the first."""
    return {
        "direction": result.direction[0],
        "value": result.value[0],
        "front_size": len(result.front),
        **({"hypervolume": result.hypervolume(corner)} if corner else {}),
        "front": [solution.value for solution in result.front],
    }


def failure(run: Run, message: str) -> Outcome:
    return {"seed": run.overrides["seed"], "stop_reason": "error", "error": message}


def _curve(result: eda.Result) -> list[tuple[int, float]]:
    """The evaluations and value at each change of the best, evenly thinned."""
    changes: list[tuple[int, float]] = []
    for _, evaluations, _, value in result.progress:
        if math.isfinite(value) and (not changes or value != changes[-1][1]):
            changes.append((evaluations, value))
    return changes[:-1][:: 1 + len(changes) // _LONGEST_CURVE] + changes[-1:]

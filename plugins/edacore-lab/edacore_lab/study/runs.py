"""One run of a study: what identifies it, and what is kept of it."""

import json
import math
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event

import edacore as eda
from edacore_lab.adapters.ioh import Ioh
from edacore_lab.bisection import finished_run
from edacore_lab.study.clock import ProcessorClock
from edacore_lab.study.identity import digest

Outcome = dict[str, Any]
# A genome, and what `numbers_of` gives for its evaluation.
Witness = tuple[list[float], list[float]]

_LONGEST_CURVE = 200
_SHORT = 2.0
_COPIED = (
    *("direction", "value", "violation", "evaluations", "candidates", "generations"),
    *("stop_reason", "seconds"),
)


@dataclass(frozen=True)
class Run:
    """A config in the making, with the hashes under which its outcome is stored.

    Attributes:
        corner: the reference point of a front's hypervolume.
        problem: a hash of the problem's data and code.
        setup: a hash of all the rest.
        version: of an objective that is audited; None for any other.
    """

    table: dict[str, Any]
    overrides: dict[str, Any]
    folder: Path
    corner: list[float] | None = None
    problem: str = ""
    setup: str = ""
    version: int | None = None

    @cached_property
    def key(self) -> str:
        return digest([self.problem, self.version, self.setup, self.corner])

    def config(self) -> eda.Config:
        return eda.load_config(self.table, self.overrides, folder=self.folder)

    def having(self, numbers: Mapping[str, float]) -> "Run":
        """The same with these config paths set."""
        overrides, setup = {**self.overrides, **numbers}, digest([self.setup, numbers])
        return replace(self, overrides=overrides, setup=setup)

    def perform(self) -> Outcome:
        return perform(self)

    def failure(self, message: str) -> Outcome:
        """The outcome of this run if it fails with `message`."""
        return {
            "seed": self.overrides["seed"],
            "stop_reason": "error",
            "error": eda.shareable_text(message),
        }


def witness(solution: eda.Solution) -> Witness:
    """What an audit needs to evaluate a solution again and compare."""
    returned = {"value": solution.value, "violation": solution.violation} | solution.labelled
    return solution.stored.tolist(), numbers_of(returned)


def numbers_of(returned: Mapping[str, Any]) -> list[float]:
    """An evaluation's values and violation, and the sums of its constraints and equalities."""
    parts = (returned.get(key, []) for key in ("constraints", "equalities"))
    sums = [np.nansum(np.hstack([0, *(p.values() if isinstance(p, dict) else p)])) for p in parts]
    return list(map(float, [*np.ravel(returned["value"]), returned["violation"], *sums]))


def perform(run: Run) -> Outcome:
    """Make the run, and give what is kept of it. A failure is an outcome too."""
    try:
        config = run.config()
        if logged := isinstance(config.problem, Ioh):
            config = run.having({"problem.log": True}).config()
        result, processor_seconds, cold = _timed(config)
        # The first run in a process also pays for imports, which would skew a short one's time.
        if cold and processor_seconds < _SHORT and not hasattr(config.problem, "objective"):
            result, processor_seconds, _ = _timed(config)
        several = {} if isinstance(result.direction, str) else _front(result, run.corner)
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, eda.EdaError) else f"{type(error).__name__}: "
        return run.failure(f"{kind}{error}")
    assert result.space is not None
    population = result.config["algorithm"].get("population")
    return {
        "seed": config.seed,
        "variables": result.space.width,
        "population": population if isinstance(population, int) else None,
        "target": config.stop.target,
        "budget": _budget(config),
        **{key: getattr(result, key) for key in _COPIED},
        "processor_seconds": processor_seconds,
        **several,
        **result.counters,
        **{f"seconds_{phase}": seconds for phase, seconds in result.timings.items()},
        **({} if run.version is None else {"witness": witness(result.solutions[0])}),
        **({"ioh": result.details["log"]} if logged else {}),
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


def _budget(config: eda.Config) -> str:
    """The limits of a run, in words."""
    stop = config.stop
    limits = {
        "evaluations": stop.max_evaluations,
        "seconds": stop.max_seconds,
        "generations": stop.max_generations,
        "evaluations without progress": stop.stall,
    }
    words = [f"{limit:,.15g} {unit}" for unit, limit in limits.items() if limit is not None]
    return " or ".join(words) or "until it stalls"


def _front(result: eda.Result, corner: list[float] | None) -> Outcome:
    """With several objectives, the usual columns describe the first."""
    return {
        "direction": result.direction[0],
        "directions": ", ".join(result.direction),
        "value": result.value[0],
        "front_size": len(result.front),
        **(
            {"hypervolume": result.hypervolume(corner), "reference_point": corner} if corner else {}
        ),
        "front": [solution.value for solution in result.front],
    }


def _curve(result: eda.Result) -> list[tuple[int, float]]:
    """The evaluations and value at each change of the best, evenly thinned."""
    changes: list[tuple[int, float]] = []
    for _, evaluations, _, value in result.progress:
        if math.isfinite(value) and (not changes or value != changes[-1][1]):
            changes.append((evaluations, value))
    return changes[:-1][:: 1 + len(changes) // _LONGEST_CURVE] + changes[-1:]

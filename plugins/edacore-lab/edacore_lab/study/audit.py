"""Finds whether an objective still gives the values from which a study's stored runs came.

A hash cannot see the data that an objective reads. So the store keeps a few of its values, and
each set of values that it has been seen to give is a version with runs of its own.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import edacore as eda
from edacore import Array
from edacore_lab.bisection import finished_run
from edacore_lab.study.runs import Outcome, Run, Witness, witness

_PROBES = 4
_CHANGES = {"evaluation.cache": False, "evaluation.noisy": False}


class Version(NamedTuple):
    """Values of one version: at random solutions, and at the best solutions of its runs."""

    probes: list[Witness]
    bests: list[Witness]


@dataclass(frozen=True)
class Audit:
    """The task of finding the version of `run`'s problem. It evaluates outside any budget."""

    run: Run
    versions: list[Version]

    @property
    def key(self) -> str:
        return self.run.problem

    def perform(self) -> Outcome:
        """The `version`, which may be a new one, and its `probes` if it had none."""
        try:
            return self._find(self.run.config().problem.build().space)
        except (Exception, SystemExit) as error:  # the runs will report it
            return self.failure(str(error))

    def failure(self, message: str) -> Outcome:
        """Nothing has been confirmed, so no stored value is used."""
        blank = (number for number, each in enumerate(self.versions) if not any(each))
        return {"version": next(blank, len(self.versions)), "probes": []}

    def _find(self, space: eda.Space) -> Outcome:
        # One without values has only failed runs, which stand until they are retried.
        tried = sorted(enumerate(self.versions), key=lambda pair: not any(pair[1]))
        number = next((n for n, each in tried if self._agrees(each, space)), len(self.versions))
        has_probes = number < len(self.versions) and self.versions[number].probes
        return {"version": number, "probes": [] if has_probes else self._evaluate(_PROBES, {})}

    def _agrees(self, version: Version, space: eda.Space) -> bool:
        for witnesses in filter(None, version):
            genomes = np.array([genome for genome, _ in witnesses], space.dtype)
            stored = np.array([values for _, values in witnesses], float)
            draws = partial(self._draws, space, stored.shape[1])
            if not np.array_equal(draws(genomes), stored):
                # Noise leaves the verdict to the probes: under it, a best value is a lucky one.
                return eda.still_agrees(genomes, stored, draws)
        return True

    def _draws(self, space: eda.Space, width: int, genomes: Array) -> Array:
        return np.array([self._draw(solution, width) for solution in space.decode(genomes)])

    def _draw(self, solution: Any, width: int) -> list[float]:
        unmended = {"problem.repair": None} if hasattr(self.run.config().problem, "repair") else {}
        found = self._evaluate(1, {"initial": [solution], **unmended})
        return found[0][1] if found and len(found[0][1]) == width else [np.nan] * width

    def _evaluate(self, count: int, changes: dict[str, Any]) -> list[Witness]:
        """Through a run, so that time limits, workers and commands are dealt with as ever."""
        config = self.run.config()
        stop = {"max_evaluations": count, "max_seconds": config.stop.max_seconds}
        changes = changes | {"algorithm": {"strategy": _RandomProbes()}, "stop": stop}
        try:
            solutions = finished_run(eda.load_config(config, _CHANGES | changes)).solutions
        except eda.ObjectiveError as error:
            solutions = error.result.solutions if error.result else []
        return list(map(witness, solutions))


class _RandomProbes(eda.Strategy):
    objectives = "any"

    def start(self, context: eda.Context) -> None:
        return None

    def step(self, state: None, context: eda.Context) -> eda.Steps[None]:
        yield context.problem.space.random(_PROBES, context.rng)

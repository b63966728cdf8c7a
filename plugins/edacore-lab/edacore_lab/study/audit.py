"""Finds whether an objective still gives the values from which a study's stored runs came.

A hash cannot see the data that an objective reads. So the store keeps a few of its values, and
each set of values that it has been seen to give is a version with runs of its own.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import edacore as eda
from edacore_lab.bisection import finished_run
from edacore_lab.study.runs import Outcome, Run, Witness, numbers_of, witness

_PROBES = 4
_CHANGES = {
    "evaluation.cache": False,
    "evaluation.noisy": False,
    "evaluation.asynchronous": None,
    "evaluation.batch_size": None,
}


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
        disputed = [self._disputed(each, space) for each in self.versions]
        # Exact agreement is cheap to see, so it goes first. A version without values has only
        # failed runs, which stand until they are retried.
        blank = [not any(each) for each in self.versions]
        order = sorted(range(len(blank)), key=lambda n: (blank[n], bool(disputed[n])))
        number = next((n for n in order if self._is_noise(disputed[n], space)), len(order))
        has_probes = number < len(self.versions) and self.versions[number].probes
        return {"version": number, "probes": [] if has_probes else self._probes()}

    def _disputed(self, version: Version, space: eda.Space) -> list[Witness]:
        """The witnesses that a fresh draw does not match exactly.

        Best solutions count only if the probes match, since under noise their values were lucky.
        """
        for witnesses in filter(None, version):
            pairs = zip(witnesses, self._draws(space, witnesses), strict=True)
            if disputed := [stored for stored, fresh in pairs if fresh != stored[1]]:
                return disputed[:_PROBES]
        return []

    def _is_noise(self, disputed: list[Witness], space: eda.Space) -> bool:
        stored = [values for _, values in disputed]
        return not disputed or eda.still_agrees(disputed, stored, partial(self._draws, space))

    def _draws(self, space: eda.Space, witnesses: list[Witness]) -> list[list[float]]:
        genomes = np.array([genome for genome, _ in witnesses], space.dtype)
        changes = {"initial": space.decode(genomes), "evaluation.record": True}
        if getattr(self.run.config().problem, "repair", None):  # they have been repaired already
            changes["problem.repair"] = None
        result = self._evaluate(len(genomes), changes)
        records = result.records() if result and result.records else []
        found = {record["row"]: numbers_of(record) for record in records if "error" not in record}
        return [found.get(row, [np.nan] * len(old)) for row, (_, old) in enumerate(witnesses)]

    def _probes(self) -> list[Witness]:
        result = self._evaluate(_PROBES, {})
        return list(map(witness, result.solutions if result else []))

    def _evaluate(self, count: int, changes: dict[str, Any]) -> eda.Result | None:
        """Through a run, so that time limits, workers and commands are dealt with as ever."""
        config = self.run.config()
        stop = {"max_evaluations": count, "max_seconds": config.stop.max_seconds}
        changes = changes | {"algorithm": {"strategy": _RandomProbes()}, "stop": stop}
        try:
            return finished_run(eda.load_config(config, _CHANGES | changes))
        except eda.ObjectiveError as error:
            result: eda.Result | None = error.result
            return result


class _RandomProbes(eda.Strategy):
    objectives = "any"

    def start(self, context: eda.Context) -> None:
        return None

    def step(self, state: None, context: eda.Context) -> eda.Steps[None]:
        yield context.problem.space.random(_PROBES, context.rng)

"""The permutation flow shop."""

from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Genomes, InputError, InputFile, Permutation, Problem, ProblemSpec
from edacore.kernels import jit, parallel_for
from edacore_problems.readers.flowshops import holds_times, read_times
from edacore_problems.readers.matrices import Matrix, as_times
from edacore_problems.readers.numbers import require_one
from edacore_shared.facts import ProcessingTimes
from edacore_shared.tables.files import extension


class FlowShop(ProblemSpec):
    """Minimise the makespan of jobs that pass all machines in one order, which a solution lists."""

    file: InputFile | None = Field(None, description="Taillard's layout, or the OR-Library's.")
    instance: int = Field(0, ge=0, description="Which of the file's instances, from 0.")
    times: Any = Field(None, description="In place of file: a row a machine, a column a job.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_one("file and times", self.file, self.times)
        if self.instance and self.file is None:
            raise ValueError("instance needs a file")
        return self

    @classmethod
    def recognises(cls, file: Path) -> bool:
        return extension(file) == ".fsp" or holds_times(file)

    def build(self) -> Problem:
        given = Matrix(read_times(self.file, self.instance)) if self.file else as_times(self.times)
        by_machine, jobs = given.values, given.columns
        for machine, job in np.argwhere(by_machine < 0)[:1]:
            raise InputError(f"job {job} has a negative time on machine {machine}, counting from 0")
        times = np.ascontiguousarray(by_machine.T)
        return Problem(
            Permutation(len(times)),
            evaluate=partial(_makespans, times),
            details=(lambda order: {"order": [jobs[job] for job in order]}) if jobs else None,
            facts=(ProcessingTimes(times),),
        )


def _makespans(times: Array, orders: Genomes) -> Array:
    ends = np.zeros((len(orders), times.shape[1]))
    parallel_for(_schedule, len(orders), orders, times, ends, item_ns=times.size)
    return ends[:, -1].copy()


@jit
def _schedule(start: int, stop: int, orders: Genomes, times: Array, ends: Array) -> None:
    """Fill `ends[row, machine]`, which starts at 0, with the time when that machine is done."""
    for row in range(start, stop):
        for place in range(len(times)):
            job, end = np.uint64(orders[row, place]), 0.0
            for machine in range(times.shape[1]):
                end = max(end, ends[row, machine]) + times[job, machine]
                ends[row, machine] = end

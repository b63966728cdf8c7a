"""The permutation flow shop, and Taillard's files (1993)."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Genomes, InputError, InputFile, Permutation, Problem, ProblemSpec
from edacore.kernels import jit, parallel_for
from edacore_problems.ordering.numbers import as_table, read_block, require_one
from edacore_problems.text import Line, extension, lines, require_instance
from edacore_shared.facts import ProcessingTimes

_MOST_JOBS = 10_000
_MOST_MACHINES = 1000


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
        head = " ".join(word for line in islice(lines(file), 1) for word in line.words).lower()
        return extension(file) == ".fsp" or head.startswith("number of jobs, number of machines")

    def build(self) -> Problem:
        by_machine = _read(self.file, self.instance) if self.file else as_table(self.times, "times")
        for machine, job in np.argwhere(by_machine < 0)[:1]:
            raise InputError(f"job {job} has a negative time on machine {machine}, counting from 0")
        times = np.ascontiguousarray(by_machine.T)
        return Problem(
            Permutation(len(times)),
            evaluate=partial(_makespans, times),
            data={"processing-times": times},
            facts=(ProcessingTimes(times),),
        )


def _makespans(times: Array, orders: Genomes) -> Array:
    ends = np.zeros((len(orders), times.shape[1]))
    parallel_for(_schedule, len(orders), orders, times, ends, item_ns=times.size)
    return ends[:, -1].copy()


@jit
def _schedule(start: int, stop: int, orders: Genomes, times: Array, ends: Array) -> None:
    for row in range(start, stop):
        for place in range(len(times)):
            job, end = np.uint64(orders[row, place]), 0.0
            for machine in range(times.shape[1]):
                end = max(end, ends[row, machine]) + times[job, machine]
                ends[row, machine] = end


def _read(file: Path, wanted: int) -> Array:
    content = (line for line in lines(file) if not _is_caption(line))
    instances = [_instance(header, content) for header in content]
    if not instances:
        raise InputError(f"{file} holds no data")
    require_instance(file, wanted, len(instances))
    return instances[wanted]


def _is_caption(line: Line) -> bool:
    return line.words[0].lower() in ("number", "processing") or line.words[0].startswith("#")


def _instance(header: Line, content: Iterator[Line]) -> Array:
    """The header's seed and bounds, if it has them, are not used."""
    if len(header.words) != 5:
        header.expect(2, "jobs and machines, with or without a seed and two bounds")
    jobs = header.integer(0, "the number of jobs", 1, _MOST_JOBS)
    machines = header.integer(1, "the number of machines", 1, _MOST_MACHINES)
    head = list(islice(content, 1))
    words, rows = head[0].words if head else [], chain(head, content)
    stations = [str(machine) for machine in range(machines)]
    if len(header.words) == 2 and len(words) == 2 * machines and words[::2] == stations:
        pairs = read_block(rows, 2 * jobs * machines, "a time", header).reshape(jobs, machines, 2)
        for job in np.flatnonzero((pairs[:, :, 0] != np.arange(machines)).any(axis=1))[:1]:
            raise header.error(f"job {job} does not pass the machines in order: this is a job shop")
        return pairs[:, :, 1].T
    if len(words) == machines != jobs:
        raise head[0].error(
            f"expected a row of {jobs} times for each machine, not one for each job"
        )
    return read_block(rows, jobs * machines, "a time", header).reshape(machines, jobs)

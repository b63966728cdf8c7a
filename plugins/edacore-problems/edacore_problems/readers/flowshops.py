"""Flow shops in the layouts of Taillard (1993) and the OR-Library."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from edacore import Array, InputError
from edacore_problems.readers.numbers import read_block
from edacore_problems.readers.text import (
    Line,
    captioned_instances,
    expect_end,
    head,
    lines,
    require_instance,
)
from edacore_shared.tables.frames import is_numbering

_MOST_JOBS = 10_000
_MOST_MACHINES = 1000


def holds_times(file: Path) -> bool:
    """Whether it has Taillard's caption, or a job that passes all machines in order."""
    rows = head(file)
    if rows and " ".join(rows[0]).lower().startswith("number of jobs, number of machines"):
        return True
    for sizes, job in pairwise(rows):
        if len(sizes) == 2 and "".join(sizes).isdecimal():
            return len(job) > 2 and sizes[1] == f"{len(job) / 2:g}" and is_numbering(job[::2])
    return False


def read_times(file: Path, wanted: int) -> Array:
    """The times of the `wanted` instance, from 0, with a row for each machine."""
    if captioned := captioned_instances(file, "instance"):
        require_instance(file, wanted, len(captioned))
        content = iter(captioned[wanted])
        times = _instance(next(content), content)
        expect_end(content, "jobs")
        return times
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

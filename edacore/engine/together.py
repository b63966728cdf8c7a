"""Runs several generators in step, with their batches joined into one."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from edacore.arrays import Genomes, Steps
from edacore.engine.run import Run

T = TypeVar("T")


def together(all_steps: Sequence[Steps[T]], run: Run) -> Steps[list[T]]:
    """Gives what each returns. They are resumed in their order, so a seed gives one result."""
    results: list[Any] = [None] * len(all_steps)
    asking: dict[int, Genomes] = {}

    def resume(index: int, costs: Any) -> None:
        try:
            asking[index] = all_steps[index].send(costs)
        except StopIteration as end:
            results[index] = end.value
            asking.pop(index, None)

    try:
        for index in range(len(all_steps)):
            resume(index, None)
        while asking:
            joined = np.concatenate(list(asking.values()))
            costs = yield joined
            (own_costs, outputs), start = run.answer, 0
            for index, genomes in list(asking.items()):
                rows = slice(start, start := start + len(genomes))
                genomes[:] = joined[rows]  # as repaired
                run.answer = own_costs[rows], outputs.take(rows)
                resume(index, costs[rows])
        return results
    finally:
        for steps in all_steps:
            steps.close()

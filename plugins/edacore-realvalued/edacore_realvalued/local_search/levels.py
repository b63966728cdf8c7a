"""Evaluations as the vectors that a local model fits."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Outputs, Population, Problem, State

# Levels are cut off here, so that their products stay finite.
_HIGHEST = 1e100


@dataclass
class Gauge(State):
    """Turns evaluations into levels: the cost, and then constraints that hold at or below 0.

    An equality gives two of them, one for each edge of its tolerance.

    Attributes:
        sample: any outputs with the constraints to read, or None if there are none.
        scales: what each level is divided by, so that its units do not matter.
        depths: how far below 0 each constraint can be aimed: an equality only to its middle.
    """

    sample: Outputs | None
    scales: Array
    depths: Array

    @classmethod
    def of(cls, start: Population, probes: Population, problem: Problem) -> "Gauge":
        """One that scales each level by its greatest size among these solutions."""
        sample = start.outputs
        raw = np.vstack([_raw(each, sample, problem) for each in (start, probes)])
        sizes = np.fmax.reduce(np.abs(raw))
        scales, depths = np.where(sizes > 0, sizes, 1.0), np.full(len(sizes), np.inf)
        if sample is not None:
            depths[1 + sample.constraints.shape[1] :] = problem.equality_tolerance
        with np.errstate(over="ignore"):
            return cls(sample, scales, (depths / scales)[1:])

    def read(self, measured: Population, problem: Problem) -> Array:
        """A row of levels for each solution, which is all NaN if it failed."""
        with np.errstate(over="ignore"):
            levels = _raw(measured, self.sample, problem) / self.scales
        return np.asarray(np.minimum(np.maximum(levels, -_HIGHEST), _HIGHEST))


def _raw(measured: Population, sample: Outputs | None, problem: Problem) -> Array:
    if sample is None:
        raw = measured.costs[:, None].copy()
    else:
        assert measured.outputs is not None
        outputs = Outputs(measured.outputs.table_in(sample.columns), sample.columns)
        edges = [side * outputs.equalities - problem.equality_tolerance for side in (1, -1)]
        raw = np.column_stack([problem.sign * outputs.values, outputs.constraints, *edges])
    raw[(measured.costs == np.inf) | ~(raw < np.inf).all(axis=1)] = np.nan
    return np.asarray(np.maximum(raw, np.finfo(float).min))

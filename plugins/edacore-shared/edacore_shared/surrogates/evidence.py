"""The run's evaluations, in the form that surrogates are fitted to."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Genomes, Population

# Beyond this and its inverse, squares and differences of values would overflow or vanish.
_LARGEST = 1e100


class Evidence(NamedTuple):
    """A row for each evaluation, oldest first.

    Attributes:
        genomes: canonical ones.
        objectives: a column for each, to be minimised. NaN where the evaluation failed.
        constraints: a column for each inequality and then each equality; NaN where unknown.
        violations: 0 where feasible, and infinite for a failure.
        equalities: how many of the constraints are equalities.
    """

    genomes: Genomes
    objectives: Array
    constraints: Array
    violations: Array
    equalities: int

    @classmethod
    def of(cls, evaluated: Population, context: Context) -> "Evidence":
        outputs = evaluated.outputs
        assert outputs is not None
        values = outputs.values.reshape(len(evaluated), context.problem.objectives)
        failed = ~np.isfinite(values).all(axis=1) | ~np.isfinite(outputs.violations)
        objectives = np.where(failed[:, None], np.nan, values * context.problem.signs)
        return cls(
            context.space.canonical(evaluated.genomes),
            _tamed(objectives),
            _tamed(np.hstack([outputs.constraints, outputs.equalities])),
            np.where(failed, np.inf, outputs.violations),
            outputs.equalities.shape[1],
        )

    @property
    def size(self) -> int:
        return len(self.genomes)

    @property
    def worked(self) -> Array:
        """Which evaluations did not fail."""
        return self.violations < np.inf

    @property
    def flat(self) -> bool:
        """Whether most rows tie for best, as under a flat penalty, which no model can leave."""
        best = self.order()[0]
        ties = (self.objectives == self.objectives[best]).all(axis=1)
        return bool(2 * (ties & (self.violations == self.violations[best])).sum() > self.size)

    def order(self) -> Array:
        """The rows from best to worst: by violation, and then by the first objective."""
        return np.lexsort((self.objectives[:, 0], self.violations))

    def take(self, rows: Array | slice) -> "Evidence":
        genomes, objectives, constraints, violations = (each[rows] for each in self[:4])
        return Evidence(genomes, objectives, constraints, violations, self.equalities)


def _tamed(values: Array) -> Array:
    """The values in the same order, with extreme sizes put on a logarithmic scale."""
    sizes = np.abs(values)
    if not (extreme := (sizes > _LARGEST) | ((sizes < 1 / _LARGEST) & (sizes > 0))).any():
        return values
    bounds = sizes[extreme].clip(1 / _LARGEST, _LARGEST)
    logs = np.log(np.minimum(sizes[extreme], np.finfo(float).max) / bounds)
    sizes[extreme] = bounds * (1 + np.abs(logs)) ** np.sign(logs)
    return np.asarray(np.copysign(sizes, values))


def keys_of(genomes: Genomes) -> list[bytes]:
    """Each row's bytes."""
    rows = np.ascontiguousarray(genomes).view(f"V{genomes.shape[1] * genomes.itemsize}")
    keys: list[bytes] = rows.ravel().tolist()
    return keys

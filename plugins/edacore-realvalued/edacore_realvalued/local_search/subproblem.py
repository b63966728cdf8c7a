"""The best step within local models of the objective and the constraints."""

from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore_realvalued.kernels.quadratic_program import Minimum, minimize_quadratic

# In a restoration, the weight of the step's squared length beside the squared violations.
_RELUCTANCE = 1e-4
# It takes on at most this many violated constraints more than there are variables.
_MOST_ELASTIC = 50
# So many integers are rounded one by one, to the better side. Any others go to the nearer side.
_MOST_BRANCHES = 12


class Region(NamedTuple):
    """The bounds on a step. `grains` is the length of 1 in an integer, and 0 for a real."""

    lower: Array
    upper: Array
    grains: Array

    def held(self, variables: Array, values: Array | float) -> "Region":
        """The region with these variables fixed."""
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[variables] = upper[variables] = values
        return Region(lower, upper, self.grains)


class Subproblem(NamedTuple):
    """Minimise `d @ hessian @ d / 2 + gradient @ d`, where `levels + jacobian @ d <= 0`."""

    hessian: Array
    gradient: Array
    jacobian: Array
    levels: Array

    def solve(self, region: Region) -> Minimum | None:
        """The best step that it finds in whole grains, or None if none meets the constraints."""
        integers = np.flatnonzero(region.grains)
        if (relaxed := self._relaxed(region)) is None or not len(integers):
            return relaxed
        staying = self._relaxed(region.held(integers, 0.0))
        found = [step for step in (staying, self._dive(relaxed, region, integers)) if step]
        return min(found, key=self._value, default=None)

    def restoration(self, region: Region, norms: Array) -> Array:
        """The step that most reduces the squared violations, each in units of its `norms`.

        This is the elastic mode: each violated constraint gets a slack variable.
        """
        size, levels = len(self.gradient), self.levels / norms
        violated = np.argsort(-levels, kind="stable")[: (levels > 0).sum()]
        elastic, ignored = np.split(violated, [size + _MOST_ELASTIC])
        slacks, zeros = np.zeros((len(levels), len(elastic))), np.zeros(len(elastic))
        slacks[elastic, np.arange(len(elastic))], levels[ignored] = -1, -np.inf
        hessian = np.diag(np.append(np.full(size, _RELUCTANCE), zeros + 1))
        jacobian = np.hstack([self.jacobian / norms[:, None], slacks])
        wider = Region(*map(np.append, region, (zeros, zeros + np.inf, zeros)))
        step = Subproblem(hessian, np.zeros(len(hessian)), jacobian, levels).solve(wider)
        return step.point[:size] if step else np.zeros(size)

    def _relaxed(self, region: Region) -> Minimum | None:
        identity = np.eye(len(self.gradient))
        rows = np.concatenate([self.jacobian, identity, -identity])
        limits = np.concatenate([-self.levels, region.upper, -region.lower])
        if (step := minimize_quadratic(self.hessian, self.gradient, rows, limits)) is None:
            return None
        point = np.minimum(np.maximum(step.point, region.lower), region.upper)
        return Minimum(point, step.multipliers[: len(self.levels)])

    def _dive(self, step: Minimum, region: Region, integers: Array) -> Minimum | None:
        """Fix the least whole integer at its better neighbour, solve again, and so on."""
        grains = region.grains[integers]
        for _ in range(_MOST_BRANCHES):
            counts = step.point[integers] / grains
            fractions = np.abs(counts - np.rint(counts))
            if fractions[worst := fractions.argmax()] < 1e-6:
                break
            sides = (np.floor(counts[worst]) + np.arange(2)) * grains[worst]
            regions = [region.held(integers[worst], side) for side in sides]
            branches = [(found, each) for each in regions if (found := self._relaxed(each))]
            if not branches:
                return None
            step, region = min(branches, key=lambda branch: self._value(branch[0]))
        return self._relaxed(region.held(integers, np.rint(step.point[integers] / grains) * grains))

    def _value(self, step: Minimum) -> float:
        return float(times(times(self.hessian, step.point) / 2 + self.gradient, step.point))


def times(matrix: Array, vector: Array) -> Array:
    """`matrix @ vector`. Unlike BLAS, it rounds alike on any number of threads."""
    return np.asarray((matrix * vector).sum(axis=-1))


def length(vectors: Array) -> Array:
    """The Euclidean length of a vector, or of each row."""
    return np.asarray(np.sqrt(times(vectors, vectors)))

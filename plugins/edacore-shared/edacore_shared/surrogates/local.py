"""Gaussian processes of the objectives and constraints, fitted around one solution."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes, Problem
from edacore_shared.surrogates.covariance import Tuning, squares
from edacore_shared.surrogates.evidence import Evidence, keys_of
from edacore_shared.surrogates.features import Features
from edacore_shared.surrogates.gaussian_process import GaussianProcess

# The constraints that are violated most often get a model each, and the others share one.
_MOST_CONSTRAINTS = 8
# A model rests on this many evaluations for each coefficient of a quadratic, within limits.
_PER_COEFFICIENT, _FEWEST, _MOST = 1.4, 12, 300
# It takes more where values are noisy, discrete or traded against each other, and symbols are slow.
_FEWEST_IF_HARD, _MOST_WITH_SYMBOLS = 60, 150


class Frame:
    """Coordinates in which `centre` is 0, and a row of `axes` or `unit` moves have length 1."""

    def __init__(self, features: Features, centre: Genomes, axes: Array, unit: float = 1) -> None:
        self.features, self.centre, self.axes, self.unit = features, centre, axes, unit
        self.origin = features.numbers(centre)[0]
        self._symbols, self._inverse = features.symbols(centre), np.linalg.inv(axes)

    def points(self, genomes: Genomes) -> Array:
        """The coordinates of canonical genomes: numbers, and then symbols."""
        numbers = (self.features.numbers(genomes) - self.origin) @ self._inverse
        if not self.features.blocks:
            return np.asarray(numbers)
        return np.hstack([numbers, (self.features.symbols(genomes) - self._symbols) / self.unit])

    def shifted(self, genomes: Genomes, steps: Array) -> Genomes:
        """The canonical genomes that are nearest to these, with their numbers moved by `steps`."""
        features = self.features
        moved = features.with_numbers(genomes, features.numbers(genomes) + steps @ self.axes)
        return features.space.canonical(moved)


class Limit(NamedTuple):
    """A modelled constraint: at most 0 or, given a `tolerance`, within that of 0."""

    process: GaussianProcess
    # A typical size of its values, which makes violations comparable.
    scale: float
    tolerance: float | None = None


@dataclass
class LocalSurrogate:
    """Models in a frame that is scaled so that the `near` evaluations lie about 1 from its centre.

    Attributes:
        points: the coordinates of `near`.
        radius: the length that was 1 in the frame that it was given.
    """

    frame: Frame
    near: Evidence
    points: Array
    radius: float
    objectives: list[GaussianProcess]
    limits: list[Limit]

    @classmethod
    def fit(
        cls,
        evidence: Evidence,
        frame: Frame,
        count: int,
        problem: Problem,
        tunings: dict[str, Tuning],
    ) -> "LocalSurrogate":
        """Fit to the `count` nearest evaluations, and the nearest that did not fail.

        `tunings` carries the covariances from fit to fit.
        """
        features, points = frame.features, frame.points(evidence.genomes)
        lengths = squares(points)
        rows = np.argsort(lengths, kind="stable")
        rows = rows[: max(count, evidence.worked[rows].argmax() + 1)]
        if not problem.noisy:  # an exact repeat would pass for proof that nothing is rough
            rows = np.array(
                [*dict(zip(keys_of(evidence.genomes[rows]), rows, strict=True)).values()]
            )
        scale = float(np.sqrt(lengths[rows].mean())) or 1.0
        near, points = evidence.take(rows), points[rows] / scale

        def process(name: str, values: Array) -> GaussianProcess:
            if name not in tunings:
                tunings[name] = Tuning.new(features.latitudes)
            known = ~np.isnan(values)
            return GaussianProcess.fit(points[known], values[known], features.groups, tunings[name])

        objectives = [process(f"objective {i}", each) for i, each in enumerate(near.objectives.T)]
        limits = [
            Limit(process(name, values), float(np.nanmean(np.abs(values))) or 1.0, band)
            for name, (values, band) in _binding(near, problem.equality_tolerance).items()
        ]
        frame = Frame(features, frame.centre, frame.axes * scale, frame.unit * scale)
        return cls(frame, near, points, 1 / scale, objectives, limits)


def neighbourhood_size(features: Features, problem: Problem) -> int:
    """How many evaluations a local model rests on."""
    width = len(features.groups)
    plain = features.continuous and problem.objectives == 1 and not problem.noisy
    wanted = max(
        _PER_COEFFICIENT * (width + 1) * (width + 2) / 2, _FEWEST if plain else _FEWEST_IF_HARD
    )
    return int(min(wanted, _MOST_WITH_SYMBOLS if features.blocks else _MOST))


def _binding(near: Evidence, tolerance: float) -> dict[str, tuple[Array, float | None]]:
    """By name, the values and any tolerance of each constraint that is broken nearby."""
    binding: dict[str, tuple[Array, float | None]] = {}
    if not near.worked.all():
        binding["failures"] = np.where(near.worked, -1.0, 1.0), None
    if not (width := near.constraints.shape[1]):
        return binding
    equal = np.arange(width) >= width - near.equalities
    excess = np.where(equal, np.abs(near.constraints) - tolerance, near.constraints)
    broken = (excess > 0).sum(axis=0)
    columns = np.argsort(-broken, kind="stable")[: np.count_nonzero(broken)]
    for column in columns[:_MOST_CONSTRAINTS].tolist():
        band = tolerance if equal[column] else None
        binding[f"constraint {column}"] = near.constraints[:, column], band
    if len(rest := columns[_MOST_CONSTRAINTS:]):
        shares = excess[:, rest] / np.nanmean(np.abs(excess[:, rest]), axis=0)
        binding["other constraints"] = np.fmax.reduce(shares, axis=1), None
    return binding

"""A normal distribution over real and whole numbers within bounds."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edacore import Array, Law, Proposal, Variables, require_memory

# Mixed into the correlations, and the least deviation in roundings of the mean, so that a
# distribution that has collapsed still has a density.
_JITTER, _LEAST_ROUNDINGS, _TINIEST = 1e-12, 4, 1e-150
_erfc = np.vectorize(math.erfc, otypes=[float])


@dataclass
class Gaussian(Law):
    """A draw beyond `lows` or `highs` is moved onto that bound. Empty `correlations` are none.

    The reals come first. Each `whole` number is then normal given all before it, and rounded.
    Where `log_scale[1]` is not 0, what is rounded is `exp(log_scale[0] + log_scale[1] * code)`.
    """

    mean: Array
    deviations: Array
    correlations: Array
    lows: Array
    highs: Array
    whole: Array
    log_scale: Array

    @classmethod
    def over(
        cls,
        variables: Variables,
        indices: Array,
        mean: Array,
        deviations: Array,
        correlations: Array | None = None,
    ) -> "Gaussian":
        """The distribution of these variables."""
        log_scale = np.zeros((2, variables.size))
        for member in variables.members:
            if member.is_logarithmic and member.space.family == "integer":
                log_scale[0, member.variables], log_scale[1, member.variables] = member.scale()
        least = np.maximum(_LEAST_ROUNDINGS * np.spacing(np.abs(mean)), _TINIEST)
        correlations = np.empty((0, 0)) if correlations is None else correlations.copy()
        if correlations.size:
            correlations *= 1 - _JITTER * len(mean)
            np.fill_diagonal(correlations, 1)
        ranges = variables.lows[indices], variables.highs[indices], variables.whole[indices]
        return cls(
            mean, np.maximum(deviations, least), correlations, *ranges, log_scale[:, indices]
        )

    @classmethod
    def of_factor(
        cls, variables: Variables, indices: Array, mean: Array, factor: Array
    ) -> "Gaussian":
        """That of `mean` plus a row of independent standard normals times `factor`."""
        deviations = np.linalg.norm(factor, axis=0)
        unit = factor / np.where(deviations, deviations, 1)
        return cls.over(variables, indices, mean, deviations, unit.T @ unit)

    def normal(self) -> tuple[Array, Array]:
        require_memory(24.0 * len(self.mean) ** 2, "the covariance matrix")
        correlations = self.correlations if self.correlations.size else np.eye(len(self.mean))
        return self.mean, correlations * np.outer(self.deviations, self.deviations)

    def log_prob(self, rows: Array) -> Array:
        reals, (factor, _) = self._reals, self._factors
        noise = _whitened(self._standard(rows[:, reals], reals), factor)
        logs = _log_density(noise, factor, self.deviations[reals])
        return np.asarray(logs + self._wholes_in_turn(rows.copy(), noise, None)[0])

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        rows, reals = np.tile(fixed, (count, 1)), self._reals
        is_given = ~np.isnan(fixed[reals])
        given, free = reals[is_given], reals[~is_given]
        # With the given ones first, a triangular factor draws the rest given those.
        factor = self._factor(np.concatenate([given, free]))
        corner = None if factor is None else factor[: len(given), : len(given)]
        known = _whitened(self._standard(fixed[None, given], given), corner)
        log_evidence = float(_log_density(known, corner, self.deviations[given])[0])
        noise = np.hstack([known.repeat(count, axis=0), rng.standard_normal((count, len(free)))])
        standard = (noise if factor is None else noise @ factor.T)[:, len(given) :]
        points = self.mean[free] + self.deviations[free] * standard
        rows[:, free] = points
        noise = _whitened(self._standard(rows[:, reals], reals), self._factors[0])
        logs, log_bound = self._wholes_in_turn(rows, noise, rng)
        rows[:, free] = points.clip(self.lows[free], self.highs[free])
        return Proposal(rows, log_evidence + logs, log_evidence + log_bound)

    def _wholes_in_turn(
        self, rows: Array, real_noise: Array, rng: np.random.Generator | None
    ) -> tuple[Array, float]:
        """Draw the whole numbers that are NaN. Gives the others' log-probabilities and a bound."""
        logs, log_bound, factor = np.zeros(len(rows)), 0.0, self._factors[1]
        noise = np.hstack([real_noise, np.zeros((len(rows), self.whole.sum()))])
        for place, v in enumerate(np.flatnonzero(self.whole).tolist(), len(self._reals)):
            centres, spread = np.full(len(rows), self.mean[v]), self.deviations[v]
            if factor is not None:
                centres += spread * (noise[:, :place] @ factor[place, :place])
                spread *= factor[place, place]
            is_free = bool(np.isnan(rows[0, v]))
            if is_free and rng is not None:
                rows[:, v] = centres + spread * rng.standard_normal(len(rows))
            rows[:, v], lower, upper = self._cell(rows[:, v], v)
            lower, upper = (lower - centres) / spread, (upper - centres) / spread
            noise[:, place] = np.clip(0, lower, upper)
            if not is_free:
                logs += _log_mass(lower, upper)
                half = (upper[:1] - lower[:1]) / 2
                log_bound += float(_log_mass(-half, half)[0]) * (factor is not None)
                log_bound += float(_log_mass(lower[:1], upper[:1])[0]) * (factor is None)
        return logs, log_bound

    def _cell(self, points: Array, v: int) -> tuple[Array, Array, Array]:
        """The code that each point is rounded to, and the ends of the range of such points."""
        (origin, unit), low, high = self.log_scale[:, v], self.lows[v], self.highs[v]
        codes = np.rint(points).clip(low, high)
        lower, upper = codes - 0.5, codes + 0.5
        if unit:
            numbers = np.rint(np.exp(origin + unit * points.clip(low, high)))
            lower, upper = ((np.log(numbers + half) - origin) / unit for half in (-0.5, 0.5))
            codes = np.floor((lower + upper) / 2 + 0.5)
        return codes, np.where(lower < low, -np.inf, lower), np.where(upper > high, np.inf, upper)

    def _standard(self, points: Array, indices: Array) -> Array:
        return np.asarray((points - self.mean[indices]) / self.deviations[indices])

    def _factor(self, indices: Array) -> Array | None:
        if not self.correlations.size:
            return None
        return np.linalg.cholesky(self.correlations[np.ix_(indices, indices)])

    @cached_property
    def _reals(self) -> Array:
        return np.flatnonzero(~self.whole)

    @cached_property
    def _factors(self) -> tuple[Array | None, Array | None]:
        """The Cholesky factor of the reals, and that of the reals and then the whole numbers."""
        both, count = self._factor(np.argsort(self.whole, kind="stable")), len(self._reals)
        return None if both is None else both[:count, :count], both


def _whitened(standard: Array, factor: Array | None) -> Array:
    return standard if factor is None else np.linalg.solve(factor, standard.T).T


def _log_density(noise: Array, factor: Array | None, deviations: Array) -> Array:
    scales = deviations if factor is None else deviations * factor.diagonal()
    return np.asarray(-(noise**2).sum(axis=1) / 2 - np.log(scales * math.sqrt(2 * math.pi)).sum())


def _log_mass(lower: Array, upper: Array) -> Array:
    """Of a standard normal between these ends, from the nearer tail so that no digits are lost."""
    near, far = np.where(upper < -lower, (-upper, -lower), (lower, upper)) / math.sqrt(2)
    return np.asarray(np.log((_erfc(near) - _erfc(far)) / 2))

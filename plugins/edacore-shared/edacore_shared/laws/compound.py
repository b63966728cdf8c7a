"""Laws that are made of others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edacore import Array, EdaError, Law, LogProbability, Proposal, Variables, implements
from edacore_shared.laws.network import pick


@dataclass
class Mixture(Law):
    """One of the `parts`, chosen by `shares`."""

    shares: Array
    parts: list[Law]

    def log_prob(self, rows: Array) -> Array:
        logs = np.array([part.log_prob(rows) for part in self.parts])
        return np.asarray(np.logaddexp.reduce(logs + np.log(self.shares)[:, None]))

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        """A part is chosen the more often, the likelier it may make the fixed values."""
        rows, log_weights = np.tile(fixed, (count, 1)), np.empty(count)
        bounds = np.log(self.shares)
        if not np.isnan(fixed).all():
            bounds += [part.propose(fixed, 1, rng).log_bound for part in self.parts]
        if (log_bound := float(np.logaddexp.reduce(bounds))) == -np.inf:
            return Proposal.exact(rows, log_bound)
        chosen = pick(np.exp(bounds - log_bound), count, rng)
        for index in np.unique(chosen):
            own = self.parts[index].propose(fixed, int((mask := chosen == index).sum()), rng)
            rows[mask], log_weights[mask] = own.rows, own.log_weights - own.log_bound + log_bound
        return Proposal(rows, log_weights, log_bound)

    def marginals(self) -> dict[int, Array]:
        each = [part.marginals() for part in self.parts]
        shared = [variable for variable in each[0] if all(variable in own for own in each)]
        return {v: self.shares @ np.array([own[v] for own in each]) for v in shared}


def mixture(shares: Array, parts: list[Law]) -> Law:
    """Without the parts that have no share; a single part stands for itself."""
    kept = [part for part, share in zip(parts, shares, strict=True) if share > 0]
    return Mixture(shares[shares > 0] / shares.sum(), kept) if len(kept) > 1 else kept[0]


@dataclass
class Factor(Law):
    """A law of these `variables` of a longer row.

    It counts only in rows in which each variable of its `gates` has one of the listed codes.
    """

    law: Law
    variables: Array
    gates: tuple[tuple[int, Array], ...] = ()

    def log_prob(self, rows: Array) -> Array:
        return np.where(self.active(rows), self.law.log_prob(rows[:, self.variables]), 0)

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        return self.law.propose(fixed[self.variables], count, rng)

    def active(self, rows: Array) -> Array:
        """A mask of the rows in which it counts."""
        opened = [np.isin(rows[:, variable], codes) for variable, codes in self.gates]
        return np.asarray(np.all([np.ones(len(rows), bool), *opened], axis=0))


@dataclass
class Product(Law):
    """Independent factors, which together hold each variable once."""

    factors: list[Factor]

    def log_prob(self, rows: Array) -> Array:
        return np.asarray(sum(factor.log_prob(rows) for factor in self.factors))

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        """A value that is fixed says that its factor is active."""
        asked = [each for each in self.factors if not np.isnan(fixed[each.variables]).all()]
        fixed = fixed.copy()
        for variable, codes in (gate for each in asked for gate in each.gates):
            if len(codes) == 1 and np.isnan(fixed[variable]):
                fixed[variable] = codes[0]
        rows, log_weights, log_bound = np.empty((count, len(fixed))), np.zeros(count), 0.0
        for factor in self.factors:
            own = factor.propose(fixed, count, rng)
            rows[:, factor.variables] = own.rows
            log_weights, log_bound = log_weights + own.log_weights, log_bound + own.log_bound
        for factor in asked:
            log_weights[~factor.active(rows)] = -np.inf
        return Proposal(rows, log_weights, log_bound)

    def marginals(self) -> dict[int, Array]:
        return {
            int(factor.variables[variable]): chances
            for factor in self.factors
            for variable, chances in ({} if factor.gates else factor.law.marginals()).items()
        }

    def normal(self) -> tuple[Array, Array] | None:
        normals = [(each.variables, own) for each in self.factors if (own := each.law.normal())]
        if not normals:
            return None
        mean = np.full(sum(len(factor.variables) for factor in self.factors), np.nan)
        for variables, own in normals:
            mean[variables] = own[0]
        covariance = 0 * np.add.outer(mean, mean)
        for variables, own in normals:
            covariance[np.ix_(variables, variables)] = own[1]
        return mean, covariance

    def check(self, variables: Variables) -> None:
        held = np.sort(np.concatenate([factor.variables for factor in self.factors]))
        if not np.array_equal(held, np.arange(variables.size)):
            raise ValueError("its factors do not hold each variable once")


def product(factors: list[Factor]) -> Law:
    """Without the factors that hold no variable; one that holds them all stands for itself."""
    kept = [factor for factor in factors if len(factor.variables)]
    whole = len(kept) == 1 and (np.diff(kept[0].variables) > 0).all()
    return kept[0].law if whole else Product(kept)


@dataclass
class Bins(Law):
    """Reals that are uniform within bins, with a law of `codes` that chooses the bins.

    Bin `b` of variable `v` runs from `lows[v, b]` to `highs[v, b]`. An empty one is never chosen.
    """

    codes: Law
    lows: Array
    highs: Array

    def log_prob(self, rows: Array) -> Array:
        codes, logs = self._locate(rows)
        return np.asarray(self.codes.log_prob(codes) + logs.sum(axis=1))

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        (codes, logs), free = self._locate(fixed[None]), np.isnan(fixed)
        own = self.codes.propose(np.where(free, np.nan, codes[0]), count, rng)
        bins, density = (np.arange(len(fixed)), own.rows.astype(np.int64)), logs[0, ~free].sum()
        rows = np.where(free, rng.uniform(self.lows[bins], self.highs[bins]), fixed)
        return Proposal(rows, own.log_weights + density, own.log_bound + density)

    def _locate(self, rows: Array) -> tuple[Array, Array]:
        """Each number's bin, and the logarithm of the density within that."""
        codes, logs = np.zeros(rows.shape), np.full(rows.shape, -np.inf)
        for code, (lows, highs) in enumerate(zip(self.lows.T, self.highs.T, strict=True)):
            inside = (lows <= rows) & (rows <= highs) & (lows < highs)
            codes[inside], logs = code, np.where(inside, -np.log(np.abs(highs - lows)), logs)
        return codes, logs


@dataclass
class Listed(Law):
    """One of these `rows`, each as likely as the others."""

    rows: Array

    def log_prob(self, rows: Array) -> Array:
        return np.log([(self.rows == row).all(axis=1).mean() for row in rows])

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        fitting = ((self.rows == fixed) | np.isnan(fixed)).all(axis=1)
        return Proposal.exact(self.rows[pick(fitting, count, rng)], np.log(fitting.mean()))


@dataclass
class Sampled(Law):
    """A plugin's own `distribution` of genomes of this `dtype`, conditioned by rejection."""

    distribution: Any
    dtype: str

    def log_prob(self, rows: Array) -> Array:
        if not implements(type(self.distribution), LogProbability):
            raise EdaError("this model can be sampled, but gives no probabilities")
        return np.asarray(self.distribution.log_prob(rows.astype(self.dtype)))

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        rows = self.distribution.sample(count, rng)
        return Proposal(rows, np.log(((rows == fixed) | np.isnan(fixed)).all(axis=1) + 0.0), 0.0)

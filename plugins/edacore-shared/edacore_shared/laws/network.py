"""A Bayesian network over discrete variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edacore import Array, Law, Proposal, require_memory
from edacore_shared.laws.elimination import Factor, eliminate, marginals_of


@dataclass
class Network(Law):
    """`chances[v][tuple(x[parents[v]])]` holds the probabilities of the values of `v`."""

    order: Array
    parents: list[Array]
    chances: list[Array]

    @classmethod
    def independent(cls, chances: list[Array]) -> "Network":
        """The network without edges."""
        return cls(np.arange(len(chances)), [np.empty(0, np.int64)] * len(chances), chances)

    @classmethod
    def counted(
        cls, codes: Array, alphabet: Array, order: Array, parents: list[Array], prior: float
    ) -> "Network":
        """The frequencies in `codes`, as if `prior` more rows were spread over each table."""
        chances = []
        for variable, own in enumerate(parents):
            family = [*own, variable]
            require_memory(16.0 * alphabet[family].prod(dtype=float), "a conditional table")
            counts = np.full(alphabet[family], prior / alphabet[family].prod())
            np.add.at(counts, tuple(codes[:, family].T), 1)
            counts += counts.sum(axis=-1, keepdims=True) == 0
            chances.append(counts / counts.sum(axis=-1, keepdims=True))
        return cls(order, parents, chances)

    def edges(self) -> Array:
        children = np.arange(len(self.order)).repeat([len(own) for own in self.parents])
        return np.column_stack([np.concatenate(self.parents), children]).astype(np.int64)

    def tables(self) -> tuple[Array, list[Array], list[Array]]:
        return self.order, self.parents, self.chances

    def log_prob(self, rows: Array) -> Array:
        codes = rows.astype(np.int64)
        logs = np.zeros(len(rows))
        for variable, table in enumerate(self.chances):
            logs += np.log(table[(*codes[:, self.parents[variable]].T, codes[:, variable])])
        return logs

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        """Exact by variable elimination; in too dense a network, by likelihood weighting."""
        given = {v: int(fixed[v]) for v in np.flatnonzero(~np.isnan(fixed)).tolist()}
        codes = np.zeros((count, len(fixed)), np.int64, order="F")
        codes[:, list(given)] = list(given.values())
        drawn = self._ancestors(given)
        solved = eliminate([self._factor(variable, given) for variable in sorted(drawn)])
        if solved is None:
            drawn, log_bound = set(), 0.0
        else:
            steps, log_bound = solved
            for variable, others, table in reversed(steps):
                codes[:, variable] = pick(table[tuple(codes[:, others].T)], count, rng)
        log_weights = np.full(count, log_bound)
        for variable in self.order.tolist():
            if variable in drawn:
                continue
            table = self.chances[variable]
            chances = table[tuple(codes[:, self.parents[variable]].T)]
            if variable in given:
                log_weights += np.log(chances[..., given[variable]])
                log_bound += np.log(table[..., given[variable]].max())
            else:
                codes[:, variable] = pick(chances, count, rng)
        return Proposal(codes.astype(float), log_weights, log_bound)

    def marginals(self) -> dict[int, Array]:
        return self._marginals

    @cached_property
    def _marginals(self) -> dict[int, Array]:
        solved = eliminate([self._factor(variable, {}) for variable in range(len(self.order))])
        return {} if solved is None else marginals_of(solved[0])

    def _factor(self, variable: int, given: dict[int, int]) -> Factor:
        family = [*self.parents[variable].tolist(), variable]
        table = self.chances[variable][tuple(given.get(v, slice(None)) for v in family)]
        return Factor([v for v in family if v not in given], np.asarray(table))

    def _ancestors(self, given: dict[int, int]) -> set[int]:
        """These variables and their ancestors, on which alone the evidence bears directly."""
        found = set(given)
        for variable in self.order[::-1].tolist() if given else ():
            if variable in found:
                found.update(self.parents[variable].tolist())
        return found


def pick(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` indices into the last axis, each by its own row of weights or all by one."""
    totals = weights.cumsum(axis=-1)
    points = rng.random(count) * totals[..., -1]
    if totals.ndim == 1:
        return np.asarray(np.searchsorted(totals[:-1], points, "right"))
    return np.asarray((totals[:, :-1] <= points[:, None]).sum(axis=1))

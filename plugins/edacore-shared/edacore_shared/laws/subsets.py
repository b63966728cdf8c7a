"""A law of subsets."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Law, Proposal, require_memory
from edacore_shared.laws.network import pick

_MOST_ROUNDS, _TOLERANCE = 30, 0.01


@dataclass
class WeightedItems(Law):
    """A size by `sizes`, and then a set of that size in proportion to its items' joint odds.

    This is conditional Poisson sampling. A row has a 0 or 1 for each item.
    """

    log_odds: Array
    sizes: Array

    @classmethod
    def matching(cls, shares: Array, sizes: Array) -> "WeightedItems":
        """One in which the items are chosen about this often, if the sizes allow that."""
        wanted = _logit(shares)
        law = cls(wanted, sizes)
        for _ in range(_MOST_ROUNDS):
            gaps = wanted - _logit(law._shares())
            if np.abs(gaps := gaps - gaps.mean()).max() < _TOLERANCE:
                break
            law = cls(law.log_odds + gaps / 2, sizes)
        return law

    def log_prob(self, rows: Array) -> Array:
        return np.asarray(rows @ self.log_odds + self._by_size()[rows.sum(axis=1).astype(int)])

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        rows, free = np.tile(np.nan_to_num(fixed), (count, 1)), np.flatnonzero(np.isnan(fixed))
        sums, taken = self._sums(self.log_odds[free]), int(np.nansum(fixed))
        by_size = self._by_size()[taken:]
        logs = by_size + sums[-1, : len(by_size)] + np.nan_to_num(fixed) @ self.log_odds
        if (log_evidence := float(np.logaddexp.reduce(logs))) == -np.inf:
            return Proposal.exact(rows, log_evidence)
        left = pick(np.exp(logs - log_evidence), count, rng)
        for place in range(len(free) - 1, -1, -1):
            chosen = rng.random(count) >= np.exp(sums[place, left] - sums[place + 1, left])
            rows[:, free[place]], left = chosen, left - chosen
        return Proposal.exact(rows, log_evidence)

    def marginals(self) -> dict[int, Array]:
        shares = self._shares()
        return dict(enumerate(np.column_stack([1 - shares, shares])))

    def _shares(self) -> Array:
        """Follows the chances of how many are left to choose, as `propose` goes down the items."""
        sums, left, shares = self._sums(self.log_odds), self.sizes, np.empty(len(self.log_odds))
        possible = np.where(np.isfinite(sums), sums, 0)
        for item in range(len(shares) - 1, -1, -1):
            chosen = left * -np.expm1(sums[item] - possible[item + 1])
            shares[item], left = chosen.sum(), left - chosen + np.append(chosen[1:], 0)
        return shares

    def _by_size(self) -> Array:
        """For each size, what turns a set's joint log-odds into its log-probability."""
        return np.asarray(np.log(self.sizes) - self._sums(self.log_odds)[-1])

    def _sums(self, log_odds: Array) -> Array:
        """`[i, k]` is the logarithm of the summed odds of all sets of k among the first i items."""
        require_memory(24.0 * len(log_odds) * len(self.sizes), "a model of these subsets")
        sums = np.full((len(log_odds) + 1, len(self.sizes)), -np.inf)
        sums[:, 0] = 0
        for size in range(1, len(self.sizes)):
            sums[1:, size] = np.logaddexp.accumulate(log_odds + sums[:-1, size - 1])
        return sums


def _logit(shares: Array) -> Array:
    shares = shares.clip(1e-12, 1 - 1e-12)
    return np.asarray(np.log(shares / (1 - shares)))

"""Ways to vary solutions of any space, and the bandit that chooses among them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edacore import Array, Genomes, Mixed, Permutation, Space, State, Subset

# A bandit remembers about this many trials, and gives this part of them whatever has worked.
_MEMORY, _EXPLORATION = 400, 0.2
# A call to vary rows costs far more than a row does, so a batch is made in at most so many parts.
_MOST_PARTS = 4


@dataclass
class Bandit(State):
    """Fading sums of each arm's trials and rewards. Arms are played by their mean rewards."""

    trials: Array
    rewards: Array

    @classmethod
    def of(cls, arms: int) -> "Bandit":
        return cls(np.zeros(arms), np.zeros(arms))

    def credit(self, arm: int, reward: float) -> None:
        """Enter a trial with a reward from 0 to 1."""
        self.trials[arm] += 1
        self.rewards[arm] += reward

    def parts(
        self, count: int, weights: Array, rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        """Split `count` trials into pairs of an arm and its number. `weights` is the usual mix."""
        if (total := self.trials.sum()) > 2 * _MEMORY:
            self.trials *= _MEMORY / total
            self.rewards *= _MEMORY / total
        usual = (self.rewards.sum() + 1) / (self.trials.sum() + 1)
        merits = weights * ((self.rewards + usual * 4) / (self.trials + 4)) ** 2
        chances = (
            1 - _EXPLORATION
        ) * merits / merits.sum() + _EXPLORATION * weights / weights.sum()
        parts = min(count, _MOST_PARTS)
        arms = chances.cumsum()[:-1].searchsorted(rng.random(parts), "right")
        return ((arm, (count + part) // parts) for part, arm in enumerate(arms.tolist()))


def transplanted(space: Space, before: Genomes, after: Genomes, hosts: Genomes) -> Genomes:
    """Each host with the change that led from `before` to `after`. It may need repair."""
    grafts = np.where(before != after, after, hosts)
    if isinstance(space, Mixed):
        for name, member, columns in space.columns():
            if member.has_invariant:
                parts = (space.part(each, name) for each in (before, after, hosts))
                grafts[:, columns] = transplanted(member, *parts)
    elif isinstance(space, Permutation) and space.family == "permutation":
        rows = np.arange(len(hosts))[:, None]
        grafts = hosts[rows, before.argsort(axis=1)[rows, after]]
    elif isinstance(space, Subset):
        grafts[:] = space.items
        for graft, old, new, host in zip(grafts, before, after, hosts, strict=True):
            old, new = set(old.tolist()), set(new.tolist())
            items = [*sorted(new - old), *sorted(set(host.tolist()) - (old ^ new))]
            items = [item for item in items if item < space.items][: space.width]
            graft[: len(items)] = items
    return grafts

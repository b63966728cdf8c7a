"""Under noise, re-evaluates promising solutions, so that a lucky draw is not reported."""

from dataclasses import dataclass

import numpy as np

from edacore.population import Array, Costs, Genomes, Population, Steps, is_feasible
from edacore.spaces.base import Space
from edacore.state import State

SHARE = 0.1
_CONTENDERS = 8
_LEAST_ROUND = 4
_STANDARD_ERRORS = 2.0
# Beyond this lie infeasible and infinite values, whose squares would overflow.
_LARGEST_DRAW = 1e150


@dataclass
class Race(State):
    """Contenders and their fresh draws. The draw that nominated one is biased, and is left out."""

    genomes: list[Genomes]
    draws: list[Array]  # each contender's count, mean and sum of squared deviations
    nominee: Population
    credit: float = 0.0

    @classmethod
    def empty(cls, space: Space) -> "Race":
        return cls([], [], Population(space.empty(), np.empty(0)))

    def observe(self, genomes: Genomes, costs: Costs) -> None:
        self.credit += SHARE * len(costs)
        best = Population(genomes, costs).take(costs.argmin(0, keepdims=True))
        self.nominee = self.nominee.join(best).best(1)

    def due(self) -> int:
        return int(self.credit) if self.credit >= _LEAST_ROUND else 0

    def run(self, evaluations: int) -> Steps[None]:
        """Spend evaluations on the contenders that may yet prove the best."""
        self._enter(self.nominee)
        size = max(_LEAST_ROUND, evaluations // 8)
        while evaluations > 0 and self.genomes:
            hopeful = np.argsort(self._bounds(-_STANDARD_ERRORS), kind="stable")[:2]
            chosen = np.resize(hopeful, min(size, evaluations))
            costs = yield np.array([self.genomes[index] for index in chosen])
            evaluations -= len(chosen)
            for index in sorted(set(chosen.tolist()), reverse=True):
                self._update(index, costs[chosen == index])
        self.nominee, self.credit = self.nominee.best(0), 0.0

    def ranked(self) -> list[tuple[Genomes, float, int]]:
        """Genomes with their mean cost and number of draws, the most surely good first."""
        order = np.argsort(self._bounds(_STANDARD_ERRORS), kind="stable")
        ranked = [(self.genomes[i], float(self.draws[i][1]), int(self.draws[i][0])) for i in order]
        return [each for each in ranked if each[2] > 0]

    def _enter(self, nominee: Population) -> None:
        for genome in nominee.genomes[is_feasible(nominee.costs)]:
            if not any(np.array_equal(genome, other) for other in self.genomes):
                if len(self.genomes) == _CONTENDERS:
                    self._drop(int(self._bounds(_STANDARD_ERRORS).argmax()))
                self.genomes.append(genome)
                self.draws.append(np.zeros(3))

    def _drop(self, index: int) -> None:
        del self.genomes[index], self.draws[index]

    def _update(self, index: int, costs: Costs) -> None:
        costs = costs[costs < np.inf]
        if not (np.abs(costs) < _LARGEST_DRAW).all():
            self._drop(index)
            return
        draws = self.draws[index]
        for cost in costs:  # Welford's update
            deviation = cost - draws[1]
            draws[0] += 1
            draws[1] += deviation / draws[0]
            draws[2] += deviation * (cost - draws[1])

    def _bounds(self, standard_errors: float) -> Array:
        counts, means, squares = np.reshape(self.draws, (-1, 3)).T
        spread = np.sqrt(squares.sum() / max(1, np.maximum(counts - 1, 0).sum()))
        bounds = means + standard_errors * spread / np.sqrt(np.maximum(counts, 1))
        return np.where(counts > 0, bounds, standard_errors * np.inf)

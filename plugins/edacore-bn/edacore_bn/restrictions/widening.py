"""Limits on pairs that start tight, and widen during a run."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from edacore import (
    Array,
    Context,
    Discrete,
    DistanceMatrix,
    Distances,
    Genomes,
    Graph,
    Population,
    Restriction,
    State,
)
from edacore_bn.kernels.entropies import Entropies

# The variables whose dependencies on all others are measured.
_SCOUTS = 16
# They go out in each of so many first generations, and then once in as many.
_SCOUTING_PERIOD = 4
_WITNESSES = 2
# A far partner counts if it tells this many times as much as the best one within reach.
_ADVANTAGE = 2.0
# Idle generations that mean being stuck: so many, and this part of all so far.
_PATIENCE = 5
_PATIENT_SHARE = 0.25
# Or the largest population has grown so many times over without an improvement.
_FRUITLESS_GROWTH = 4


@dataclass
class _Reach(State):
    """The rung of the limit, and how the largest population so far is faring."""

    rung: int = 0
    size: int = 0
    reviews: int = 0
    best: float = math.inf
    idle: int = 0
    # When the run last improved, and the largest size then or at a later widening.
    improved_at: int = -1
    fruitful_size: int = 0

    def follow(self, size: int, best: float, improved_at: int) -> None:
        if size > self.size:
            self.size, self.reviews, self.best = size, 0, math.inf
        self.reviews += 1
        self.idle = 0 if best < self.best else self.idle + 1
        self.best = min(best, self.best)
        if improved_at > self.improved_at:
            self.improved_at, self.fruitful_size = improved_at, size

    @property
    def is_stuck(self) -> bool:
        patience = max(_PATIENCE, _PATIENT_SHARE * self.reviews)
        return self.idle >= patience or self.size >= _FRUITLESS_GROWTH * self.fruitful_size


class Widening(Restriction):
    """A limit that widens if the run is stuck, or the selected depend on what lies beyond it."""

    @abstractmethod
    def first_limit(self, context: Context) -> tuple[Graph | None, Distances]:
        """The pairs allowed at first, and the distances by which more are added."""

    def current_limit(self, context: Context) -> Graph | None:
        def find() -> Graph | None:
            first, distances = self.first_limit(context)
            rung = self._reach(context).rung
            return within_rung(distances, rung) if rung else first

        return context.derived(self._key(context), find)

    def widen_if_due(self, selected: Population, context: Context) -> None:
        reach, narrow = self._reach(context), self.current_limit(context)
        assert context.deme is not None
        # Small populations beside a larger one get stuck whatever the limit.
        if narrow is None or context.deme.size < reach.size:
            return
        reach.follow(context.deme.size, float(selected.costs.min()), context.improved_at)
        due = reach.reviews < _SCOUTING_PERIOD or reach.reviews % _SCOUTING_PERIOD == 0
        due &= isinstance(context.space, Discrete)
        pairs = _far_partners(selected.genomes, narrow, context.rng) if due else []
        if not reach.is_stuck and not _excludes(narrow, pairs):
            return
        _, distances = self.first_limit(context)
        graph: Graph | None = narrow
        while graph is not None and (
            len(graph.neighbours) <= len(narrow.neighbours) or _excludes(graph, pairs)
        ):
            reach.rung += 1
            graph = within_rung(distances, reach.rung)
        reach.idle, reach.fruitful_size = 0, reach.size
        context.count("widenings", 1)
        context.forget()

    def _reach(self, context: Context) -> _Reach:
        reach: _Reach = context.saved.setdefault(self._key(context), _Reach())
        return reach

    def _key(self, context: Context) -> str:
        return f"limit {[each is self for each in context.algorithm.restriction].index(True)}"


def _excludes(graph: Graph, pairs: list[tuple[int, int]]) -> bool:
    return sum(v not in _near(graph, u) for u, v in pairs) >= _WITNESSES


def within_rung(distances: Distances, rung: int) -> Graph | None:
    """From rung 1 on: paths of up to 2, 3, 5, 8, ... steps, or 8, 16, ... pairs a variable.

    None once a rung holds no more than the one before it.
    """
    if isinstance(distances, DistanceMatrix):
        matrix = distances.matrix()
        if (position := len(matrix) * (1 + (4 << rung))) >= matrix.size:
            return None
        limit = np.partition(matrix, position, axis=None)[position]
        return distances.within(np.nextafter(limit, 0) if limit == matrix.max() else limit)
    graph = distances.within(_steps(rung))
    before = len(distances.within(_steps(rung - 1)).neighbours) if rung > 1 else -1
    return graph if len(graph.neighbours) > before else None


def _steps(rung: int) -> int:
    return round(1.618 ** (rung + 2) / math.sqrt(5))


def _far_partners(
    genomes: Genomes, allowed: Graph, rng: np.random.Generator
) -> list[tuple[int, int]]:
    rows, size = genomes.shape
    scouts, entropies = rng.permutation(size)[:_SCOUTS], Entropies(genomes)
    joint = entropies.of_pairs(scouts.repeat(size), np.tile(np.arange(size), len(scouts)))
    shared = rows * (entropies.single[scouts, None] + entropies.single - joint.reshape(-1, size))
    shared[np.arange(len(scouts)), scouts] = 0
    # What chance seldom gives the best of so many pairs, even among duplicated solutions.
    chance = 2 * math.log(size * _SCOUTS) + float(genomes.max()) ** 2
    return [
        (scout, int(row.argmax()))
        for scout, row, most in zip(
            scouts.tolist(), shared, shared.max(axis=1).tolist(), strict=True
        )
        if most > chance and most > _ADVANTAGE * row[_near(allowed, scout)].max(initial=0)
    ]


def _near(graph: Graph, variable: int) -> Array:
    return graph.neighbours[graph.starts[variable] : graph.starts[variable + 1]]

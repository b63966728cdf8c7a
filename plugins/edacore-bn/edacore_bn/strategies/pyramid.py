"""Strategies that start waves of random solutions: with a pyramid to climb, or without."""

from dataclasses import dataclass, field
from typing import ClassVar, cast

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    Costs,
    DemeState,
    Distribution,
    Genomes,
    LinkageSets,
    Population,
    Problem,
    Space,
    State,
    Steps,
    Strategy,
)
from edacore.kernels import inline, jit
from edacore_bn.local_search.start import random_genomes
from edacore_bn.samplers.optimal_mixing import Mixing

# A level forgets its oldest solutions beyond these limits.
_MOST_ROWS = 4096
_MOST_BYTES = 2**23
_TYPICAL_HEIGHT = 8
# Later waves are this part of all before them, so that learning keeps its share of the time.
_GROWTH = 16
# The size of population that a surrogate reckons with, and so the most that it surveys.
_SURROGATE_SIZE = 5000


class Wave(DemeState):
    """To a surrogate a wave is a generation, and the best so far is all that outlives it."""


@dataclass
class Level(State):
    """The solutions that have risen so high, and their model."""

    population: Population
    distribution: Distribution | None = None


@dataclass
class Ascent(State):
    """The state of a run: the best so far, the solutions and waves started, and the levels."""

    best: Population
    started: int = 0
    waves: int = 0
    levels: list[Level] = field(default_factory=list)


class Multistart(Strategy):
    """Local search from waves of random solutions, and from the best so far."""

    uses: ClassVar[dict[str, str | None]] = {"local_search": None, "surrogate": "none"}

    wave: int = Field(16, ge=1, le=1024, description="The size to which waves quadruple at first.")

    def start(self, context: Context) -> Ascent:
        return Ascent(Population(context.space.empty(), np.empty(0)))

    def step(self, state: Ascent, context: Context) -> Steps[None]:
        yield from self._launch(state, context.take_arrivals(), context)

    def _launch(self, state: Ascent, arrivals: Population, context: Context) -> Steps[Population]:
        """A wave after local search. It includes the best so far only if that has improved."""
        context.phase("sample")
        if context.algorithm.surrogate is not None:
            context.deme = Wave(_SURROGATE_SIZE, state.best, age=state.waves)
        state.waves += 1
        waves = min(state.started // (_GROWTH * self.wave), _GROWTH)
        count = min(3 * state.started + 1, self.wave * max(1, waves))
        state.started += count
        seeds = arrivals.best(count)
        old = state.best if context.algorithm.local_search else state.best.best(0)
        drawn = random_genomes(count - len(seeds), context)
        wave = yield from context.develop(np.concatenate([old.genomes, seeds.genomes, drawn]))
        settled = len(old) if len(old) and wave.costs[0] >= old.costs[0] else 0
        state.best = wave.join(state.best).join(seeds).best(1)
        return Population(wave.genomes[settled:], wave.costs[settled:])


class Pyramid(Multistart):
    """New solutions mix with each level in turn, and join the next whenever they improve.

    After P3, the parameter-less population pyramid of Goldman and Punch, but climbed in waves.
    """

    uses: ClassVar[dict[str, str | None]] = {
        "model": "linkage-tree",
        "sampler": "optimal-mixing",
        "local_search": "none",
        "surrogate": "none",
    }
    needs = (Mixing,)

    def memory(self, problem: Problem, population: int) -> float:
        return super().memory(problem, self.wave + _TYPICAL_HEIGHT * _room(problem.space) // 2)

    def step(self, state: Ascent, context: Context) -> Steps[None]:
        arrivals = context.take_arrivals()
        wave = yield from self._launch(state, arrivals, context)
        if not state.levels:
            state.levels.append(Level(wave.best(0)))
        if len(arrivals) > 1:  # the best has started the wave, and joins once it has climbed
            others = np.arange(len(arrivals)) != arrivals.costs.argmin()
            _admit(state.levels[0], arrivals, others, context)
        mixer = cast(Mixing, context.algorithm.sampler)
        rising, height = np.ones(len(wave), bool), 0
        while height < len(state.levels) or rising.any():
            if height == len(state.levels):
                state.levels.append(Level(wave.best(0)))
            level, before = state.levels[height], wave.costs.copy()
            _admit(level, wave, rising, context)
            if level.distribution is not None:
                context.phase("sample")
                # The lowest level has the most solutions, so its model shows the linkage best.
                context.distribution = state.levels[0].distribution
                sets = cast(LinkageSets, level.distribution)
                yield from mixer.mix(sets, wave, level.population, context)
            rising, height = wave.costs < before, height + 1
        state.best = wave.join(state.best).best(1)


def _room(space: Space) -> int:
    return min(_MOST_ROWS, max(32, _MOST_BYTES // (space.width * space.dtype.itemsize)))


def _admit(level: Level, wave: Population, rising: Array, context: Context) -> None:
    known = level.population
    if not _keep_novel(wave.genomes, wave.costs, known.genomes, known.costs, rising):
        return
    room = _room(context.space)
    known = known.join(wave.take(rising.nonzero()[0]))
    level.population = known = Population(known.genomes[-room:], known.costs[-room:])
    if len(known) > 1:
        context.phase("learn")
        level.distribution = context.algorithm.model.learn(known, level.distribution, context)


@jit(_nrt=False)
def _keep_novel(
    genomes: Genomes, costs: Costs, known: Genomes, known_costs: Costs, chosen: Array
) -> int:
    """Strike out the chosen rows that are known or repeated, and count the rest."""
    count = 0
    for row in range(len(costs)):
        for other in range(len(known_costs) if chosen[row] else 0):
            if known_costs[other] == costs[row] and _equal(known[other], genomes[row]):
                chosen[row] = False
        for other in range(row if chosen[row] else 0):
            if chosen[other] and _equal(genomes[other], genomes[row]):
                chosen[row] = False
        count += chosen[row]
    return count


@inline
def _equal(first: Array, second: Array) -> bool:
    i = 0
    while i < len(first) and first[i] == second[i]:
        i += 1
    return i == len(first)

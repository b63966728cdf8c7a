"""MOSES (Looks, 2006): demes of knob settings around exemplars, each searched by hBOA."""

from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Categorical,
    Context,
    Distribution,
    Genomes,
    Population,
    Problem,
    State,
    Steps,
    Strategy,
    Unfit,
    compose,
)
from edacore_gp.kernels.trees import best_first, sizes_of
from edacore_gp.models.base import language
from edacore_gp.spaces.programs import programs
from edacore_gp.strategies.moses.knobs import knobs_for
from edacore_gp.strategies.moses.model import KnobModel
from edacore_gp.strategies.moses.template import Template

_LEAST_POPULATION = 20
_MOST_EXEMPLARS = 256
_MOST_REMEMBERED = 4096


@dataclass
class KnobDeme(State):
    """`programs` holds what each row of `settings` stands for."""

    exemplar: Array
    template: Template
    settings: Array
    programs: Population
    distribution: Distribution | None = None
    idle: int = 0


@dataclass
class Metapopulation(State):
    """Reduced programs that await a deme, and checksums of those that have been promoted."""

    exemplars: Population
    seen: Array
    deme: KnobDeme | None = None


class Moses(Strategy):
    """Builds knobs around a reduced exemplar, searches their settings, and promotes the best.

    `population` is a deme's size; by default it follows the number of knobs.
    """

    spaces = ("program",)
    uses = {"population": "auto", "local_search": "none"}

    optimizer: str | dict[str, Any] = Field(
        "hboa",
        description="The preset or table whose parts search a deme.",
    )
    knobs: int = Field(256, ge=1, le=4096, description="The most knobs in a deme.")
    per_knob: float = Field(
        2.0, gt=0, le=100, description="A deme's automatic size, for each knob."
    )
    distance: int = Field(3, ge=1, le=64, description="The most knobs turned in a first sample.")
    patience: int = Field(2, ge=1, description="Generations without a better best that end a deme.")
    promoted: int = Field(8, ge=1, le=256, description="A deme's best that become exemplars.")
    greed: float = Field(0.3, gt=0, le=1, description="The chance that the best exemplar is next.")

    def check(self, problem: Problem) -> None:
        if programs(problem.space).grammar is not None:
            raise Unfit("moses builds knobs from a set of functions, and cannot follow a grammar")
        inner = compose(self.optimizer, Problem(Categorical([3, 3])))
        parts = {key for key, _ in inner.components()} - {"strategy", "metric", "restriction"}
        if parts != {"selection", "model", "sampler", "replacement"}:
            raise Unfit("optimizer must consist of a selection, model, sampler and replacement")

    def start(self, context: Context) -> Metapopulation:
        return Metapopulation(Population(context.space.empty(), np.empty(0)), np.empty(0, np.int64))

    def step(self, state: Metapopulation, context: Context) -> Steps[None]:
        if state.deme is None:
            state.deme = yield from self._open(state, context)
        else:
            yield from self._breed(state.deme, context)
        deme = state.deme
        if deme.idle >= self.patience or not len(deme.template.alphabet):
            found, state.deme = deme.programs.take(best_first(deme.programs)), None
            yield from self._promote(found.genomes[found.costs < np.inf], state, context)

    def _open(self, state: Metapopulation, context: Context) -> Steps[KnobDeme]:
        space, rng = programs(context.space), context.rng
        state.exemplars = state.exemplars.join(context.take_arrivals())
        if not len(state.exemplars):
            drawn = space.random(_LEAST_POPULATION, rng)
            state.exemplars = yield from context.develop(drawn[[sizes_of(drawn).argmin()]])
        context.phase("learn")
        order = best_first(state.exemplars)[:_MOST_EXEMPLARS]
        rank = (rng.geometric(self.greed) - 1) % len(order)
        exemplar = state.exemplars.genomes[order[rank]]
        state.exemplars = state.exemplars.take(np.delete(order, rank))
        template = Template.of(knobs_for(space, rng).around(exemplar), self.knobs, rng)
        context.count("demes", 1)
        settings = self._near_exemplar(template.alphabet, context)
        scored = yield from _scored(template, settings, context)
        return KnobDeme(exemplar, template, settings, scored)

    def _near_exemplar(self, alphabet: Array, context: Context) -> Array:
        size, rng = context.algorithm.population, context.rng
        size = (
            max(_LEAST_POPULATION, int(self.per_knob * len(alphabet))) if size == "auto" else size
        )
        settings = np.zeros((size, len(alphabet)), np.uint8)
        distances = rng.integers(1, self.distance + 1, size)
        for turn in range(self.distance if len(alphabet) else 0):
            rows = np.flatnonzero(distances > turn)
            knobs = rng.integers(len(alphabet), size=len(rows))
            settings[rows, knobs] = rng.integers(1, alphabet[knobs])
        return settings

    def _inner(self, deme: KnobDeme, context: Context) -> Context:
        """The context of a deme's optimizer, which is kept for what its parts have derived."""
        last: dict[bytes, Context] = context.derived("knob context", dict)
        if (key := deme.template.alphabet.tobytes()) not in last:
            problem = Problem(Categorical(deme.template.alphabet))
            last.clear()
            last[key] = context.child(problem, self.optimizer, name="knobs")
        return last[key]

    def _breed(self, deme: KnobDeme, context: Context) -> Steps[None]:
        inner = self._inner(deme, context)
        parts, size = inner.algorithm, len(deme.settings)
        context.phase("learn")
        members = Population(deme.settings, _ranks(deme.programs))
        selected = parts.selection.select(members, inner)
        deme.distribution = parts.model.learn(selected, deme.distribution, inner)
        context.distribution = KnobModel(
            *language(context), deme.template, deme.distribution, deme.exemplar
        )
        context.phase("sample")
        count = parts.replacement.offspring_count(size)
        settings = parts.sampler.sample(deme.distribution, count, members, inner)
        scored = yield from _scored(deme.template, settings, context)
        context.phase("replace")
        deme.idle = 0 if scored.costs.min() < deme.programs.costs.min() else deme.idle + 1
        pool = deme.programs.join(scored)
        ranks = _ranks(pool)
        members, offspring = (
            Population(deme.settings, ranks[:size].copy()),
            Population(settings, ranks[size:]),
        )
        members = parts.replacement.replace(members, offspring, inner)
        # Ranks are distinct, so they tell which programs survived.
        deme.settings, deme.programs = (
            members.genomes,
            pool.take(best_first(pool)[members.costs.astype(int)]),
        )

    def _promote(self, ranked: Genomes, state: Metapopulation, context: Context) -> Steps[None]:
        context.phase("replace")
        knobs = knobs_for(programs(context.space), context.rng)
        new: list[Array] = []
        distinct = {genome.tobytes(): genome for genome in ranked}
        for genome in list(distinct.values())[: 4 * self.promoted]:
            for reduced in knobs.reduced(genome) if len(new) < self.promoted else ():
                if (checksum := crc32(reduced.tobytes())) not in state.seen:
                    state.seen = np.append(state.seen[-_MOST_REMEMBERED:], checksum)
                    new.append(reduced)
        if new:
            state.exemplars = state.exemplars.join((yield from context.develop(np.array(new))))


def _scored(template: Template, settings: Array, context: Context) -> Steps[Population]:
    """Each distinct program is evaluated once. Settings that give none rank worst, unevaluated."""
    context.phase("sample")
    genomes, valid = template.programs(settings, programs(context.space).tables)
    first: dict[bytes, int] = {}
    rows = np.flatnonzero(valid)
    twins = [first.setdefault(genomes[row].tobytes(), row) for row in rows.tolist()]
    distinct, twin_of = np.unique(np.array(twins, np.int64), return_inverse=True)
    costs = np.full(len(genomes), np.inf)
    if len(rows):
        developed = yield from context.develop(genomes[distinct])
        genomes[rows], costs[rows] = developed.genomes[twin_of], developed.costs[twin_of]
    return Population(genomes, costs)


def _ranks(population: Population) -> Array:
    return np.argsort(best_first(population)).astype(float)

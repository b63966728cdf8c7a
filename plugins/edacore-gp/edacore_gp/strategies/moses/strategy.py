"""MOSES (Looks, 2006): demes of knob settings around exemplars, each searched by hBOA."""

from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Categorical,
    Context,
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
from edacore_gp.spaces.programs import programs
from edacore_gp.strategies.moses.deme import KnobDeme
from edacore_gp.strategies.moses.knobs import knobs_for
from edacore_gp.strategies.moses.template import Template

_LEAST_POPULATION = 20
_MOST_EXEMPLARS = 256
_MOST_REMEMBERED = 4096
# A wide deme doubles from the first size, while its programs take no more than so many numbers.
_FIRST_WIDE_SIZE, _MOST_WIDE_NUMBERS = 256, 2**22
# It opens once the run has stalled for about as long as so many of its generations.
_WIDE_WAIT, _WIDE_PATIENCE = 20, 8


@dataclass
class Metapopulation(State):
    """Reduced programs that await a deme, checksums of those promoted so far, and the demes.

    `widened_at` is the number of evaluations at which the last wide deme was still at work.
    """

    exemplars: Population
    seen: Array
    demes: list[KnobDeme] = field(default_factory=list)
    opened: int = 0
    wide_size: int = _FIRST_WIDE_SIZE
    widened_at: int = 0


class Moses(Strategy):
    """Builds knobs around a reduced exemplar, searches their settings, and promotes the best.

    When the run stalls, a wide deme draws all symbols of the best program's shape afresh, which
    lets the model find knobs that gain only together. `population` is a deme's size; by default
    it follows the number of knobs, and each wide deme is twice as large as the last.
    """

    spaces = ("program",)
    uses = {"population": "auto", "local_search": "none"}

    optimizer: str | dict[str, Any] = Field(
        "hboa", description="The preset or table whose parts search a deme."
    )
    demes: int = Field(2, ge=1, le=256, description="The demes at work side by side.")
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
        state.exemplars = state.exemplars.join(context.take_arrivals())
        if not len(state.exemplars) and not state.demes:
            drawn = context.space.random(_LEAST_POPULATION, context.rng)
            state.exemplars = yield from context.develop(drawn[[sizes_of(drawn).argmin()]])
        context.phase("learn")
        if any(deme.name == "wide" for deme in state.demes):
            state.widened_at = context.budget.spent
        waited = context.budget.spent - max(context.improved_at, state.widened_at)
        if waited >= _WIDE_WAIT * state.wide_size and len(context.best):
            state.demes.append(self._wide(state, context))
        while len(state.exemplars) and len(state.demes) < self.demes:
            state.demes.append(self._near(state, context))
        yield from context.together(*(self._advance(deme, context) for deme in state.demes))
        ended = [deme for deme in state.demes if deme.ended]
        state.demes = [deme for deme in state.demes if not deme.ended]
        for deme in ended:
            context.end_child(deme.name)
            context.derived("knob problems", dict[str, Problem]).pop(deme.name, None)
            assert deme.programs is not None
            found = deme.programs.take(best_first(deme.programs))
            yield from self._promote(found.genomes[found.costs < np.inf], state, context)

    def _advance(self, deme: KnobDeme, context: Context) -> Steps[None]:
        if deme.programs is None:
            context.count("demes", 1)
            return deme.found(context)
        # A child that is given the same problem again keeps what its parts have derived.
        problems: dict[str, Problem] = context.derived("knob problems", dict)
        if deme.name not in problems:
            problems[deme.name] = Problem(Categorical(deme.template.alphabet))
        return deme.breed(
            context.child(problems[deme.name], self.optimizer, name=deme.name), context
        )

    def _wide(self, state: Metapopulation, context: Context) -> KnobDeme:
        """A deme of random settings of the knobs that keep the best program's shape."""
        exemplar, size, rng = context.best.genomes[0], context.algorithm.population, context.rng
        root = knobs_for(programs(context.space), rng).around(exemplar)
        template = Template.of(root, self.knobs, rng, keep_shape=True)
        shape = state.wide_size if size == "auto" else size, len(template.alphabet)
        settings = rng.integers(template.alphabet, size=shape).astype(np.uint8)
        state.widened_at = context.budget.spent
        if 2 * state.wide_size * context.space.width <= _MOST_WIDE_NUMBERS:
            state.wide_size *= 2
        return KnobDeme("wide", exemplar, template, settings, max(self.patience, _WIDE_PATIENCE))

    def _near(self, state: Metapopulation, context: Context) -> KnobDeme:
        """A deme of settings near an exemplar, which it takes from those that wait."""
        order, rng = best_first(state.exemplars)[:_MOST_EXEMPLARS], context.rng
        rank = (rng.geometric(self.greed) - 1) % len(order)
        exemplar = state.exemplars.genomes[order[rank]]
        state.exemplars = state.exemplars.take(np.delete(order, rank))
        root = knobs_for(programs(context.space), rng).around(exemplar)
        template, state.opened = Template.of(root, self.knobs, rng), state.opened + 1
        settings = self._first_settings(template.alphabet, context)
        return KnobDeme(f"deme {state.opened}", exemplar, template, settings, self.patience)

    def _first_settings(self, alphabet: Array, context: Context) -> Array:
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

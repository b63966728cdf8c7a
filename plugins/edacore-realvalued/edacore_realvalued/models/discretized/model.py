"""Codes the selected solutions by bins, and lets any discrete model learn the codes."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import cast

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Categorical,
    Context,
    Distribution,
    ExactSampling,
    Genomes,
    Law,
    LinkageSets,
    Model,
    Population,
    Problem,
    Unfit,
    Variables,
    implements,
    placeholder,
    require_memory,
)
from edacore.kernels import Word, jit, parallel_for, random_key, uniform
from edacore_realvalued.layout import Layout, layout_of
from edacore_realvalued.models.discretized.mutation import Donors
from edacore_shared.analysis.analyst import law_of
from edacore_shared.laws.compound import Bins


@dataclass
class Binned(Distribution):
    """Bin `b` of variable `v` runs from `lows[v, b]` to `highs[v, b]`."""

    codes: Distribution
    lows: Array
    highs: Array
    layout: Layout
    age: int
    spent: bool
    donors: Donors | None = None

    @property
    def directed(self) -> bool:
        return self.codes.directed

    @property
    def collapsed(self) -> bool:
        return self.spent

    def edges(self) -> Array:
        return self.codes.edges()

    @placeholder
    def linkage_sets(self) -> list[Array]:
        """Those of the discrete model, if that offers them."""
        return cast(LinkageSets, self.codes).linkage_sets()

    def as_law(self, variables: Variables) -> Law | None:
        """Without any mutation. None once a bin that has a chance has no width."""
        size, bins = self.lows.shape
        codes = law_of(self.codes, Variables(Categorical(bins, size=size)))
        if codes is None or variables.whole.any() or (network := codes.tables()) is None:
            return None
        for table, empty in zip(network[2], self.highs <= self.lows, strict=True):
            if table[..., empty[: table.shape[-1]]].any():
                return None
        return Bins(codes, self.lows, self.highs)

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        codes = np.ascontiguousarray(self.codes.sample(count, rng), np.uint8)
        points, bins = np.empty(codes.shape), (self.lows, self.highs)
        parallel_for(_place, count, codes, *bins, random_key(rng), points, item_ns=len(self.lows))
        if self.donors is None:
            return self.layout.clipped(points)
        return self.donors.mutants(codes, points, self.layout, rng)


class Discretized(Model[Binned]):
    """A discrete model over bins of real variables. A subclass says where the `intervals` lie."""

    spaces = ("real",)

    model: Model = Field(
        default="univariate",
        validate_default=True,
        description="The discrete model that learns the bins' codes.",
    )
    bins: int = Field(16, ge=2, le=256, description="The most bins of one variable.")
    mutation: bool = Field(
        False,
        description="Take a selected value from the bin and mutate it, instead of a uniform one.",
    )

    @abstractmethod
    def intervals(
        self, values: Array, low: Array, high: Array, age: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The bins' ascending lower and upper ends. Those of no width are dropped.

        These matrices, and `values`, which is sorted, have a row for each variable.
        """

    def _coded(self, problem: Problem, cardinalities: Array | None = None) -> Problem:
        sizes = [self.bins] * problem.space.width if cardinalities is None else cardinalities
        return Problem(Categorical(sizes), distances=problem.distances)

    def check(self, problem: Problem) -> None:
        width = problem.space.width
        require_memory(16 * self.bins * width, f"the bins of {width:,} variables")
        exact = any(implements(each, ExactSampling) for each in self.model.offering_types())
        if not exact or "categorical" not in (self.model.spaces or ("categorical",)):
            raise Unfit('model must work on a categorical space and offer "exact-sampling"')
        self.model.check(self._coded(problem))

    def population(self, problem: Problem) -> int:
        # With fewer, a model of many variables spends its time on chance dependencies.
        least = 32 + int(10 * problem.space.width**0.5)
        return max(8 * self.bins, least, self.model.population(self._coded(problem)))

    def memory(self, problem: Problem, population: int) -> float:
        own = 120 * population * problem.space.width
        return own + self.model.memory(self._coded(problem), population)

    def learn(self, selected: Population, previous: Binned | None, context: Context) -> Binned:
        old, layout = previous, layout_of(context)
        rows, age = selected.genomes, old.age + 1 if old else 0
        columns = np.ascontiguousarray(rows.T)
        ordered = np.sort(columns)
        ends = self.intervals(ordered, layout.low, layout.high, age, context.rng)
        lows, highs = np.array(ends, np.float64, order="C")
        codes, sizes = np.zeros(columns.shape, np.uint8), np.empty(len(columns), int)
        parallel_for(_code, len(sizes), columns, lows, highs, sizes, codes, item_ns=len(rows))
        inner = self._inner(sizes, context)
        # What an incremental model remembers holds only while the codes keep their meaning.
        kept = old.codes if old and np.array_equal(old.lows, lows) else self.model.prior(inner)
        learned = self.model.learn(Population(codes.T.copy(), selected.costs), kept, inner)
        spent = layout.has_collapsed(ordered[:, -1] - ordered[:, 0], rows[0], selected.costs)
        new = Binned(learned, lows, highs, layout, age, spent)
        if self.mutation:
            new.donors = Donors.of(rows, codes, self.bins, old.donors if old else None, context)
        return new

    def _inner(self, sizes: Array, context: Context) -> Context:
        """The discrete model's context. What it has derived is kept while the sizes stay."""
        latest: dict[bytes, Context] = context.derived("coded context", dict)
        if (key := sizes.tobytes()) not in latest:
            latest.clear()
            latest[key] = context.child(self._coded(context.problem, sizes), name="bins")
        latest[key].deme = context.deme
        return latest[key]


@jit
def _code(
    start: int, stop: int, columns: Array, lows: Array, highs: Array, sizes: Array, codes: Array
) -> None:
    """Move the bins that have a width to the front, count them, and find each value's."""
    for v in range(start, stop):
        size = 0
        for place in range(lows.shape[1]):
            low, high = lows[v, place], highs[v, place]
            if low < high:
                lows[v, size], highs[v, size] = low, high
                for row in range(columns.shape[1] if size else 0):
                    codes[v, row] += columns[v, row] >= low
                size += 1
        sizes[v] = max(size, 1)


@jit
def _place(
    start: int, stop: int, codes: Array, lows: Array, highs: Array, key: Word, points: Array
) -> None:
    """Fill these rows of `points` with a uniform value from each coded bin."""
    for row in range(start, stop):
        for v in range(len(lows)):
            low, high = lows[v, codes[row, v]], highs[v, codes[row, v]]
            points[row, v] = low + (high - low) * uniform(key, row * len(lows) + v)

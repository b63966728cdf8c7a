"""Extended compact genetic programming (Sastry and Goldberg)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Categorical,
    Component,
    Context,
    Distribution,
    Genomes,
    Model,
    Population,
    Problem,
    compose,
)
from edacore_gp.kernels.growth import grow, rule_shares, tabulated
from edacore_gp.kernels.positions import Positions
from edacore_gp.kernels.trees import census
from edacore_gp.models.base import ProgramDistribution, ProgramModel, language, number_ranges, tally
from edacore_gp.spaces.programs import programs

# What the string models can hold. A rarer rule is drawn from its position's own frequencies.
_MOST_VALUES = 256
_LEAVES = 0.8


@dataclass
class NodeProduct(ProgramDistribution):
    """`strings` has a variable for each of the `positions`; `meanings` turns its values into rules.

    The value that means -1 says that the program has no node there.
    """

    strings: Distribution
    positions: Positions
    meanings: Array
    counts: Array
    numbers: Array

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        grammar = self.grammar
        wishes = self.meanings[np.arange(len(self.positions)), self.strings.sample(count, rng)]
        weights = np.vstack([self.counts, rule_shares(grammar, _LEAVES)])
        automaton = tabulated(grammar, weights, self.positions)
        automaton.numbers[: len(self.numbers)] = self.numbers
        return grow(grammar, automaton, count, rng, wishes=np.ascontiguousarray(wishes))

    @property
    def directed(self) -> bool:
        return self.strings.directed

    def names(self) -> list[str]:
        return self.labelled(self.positions, self.counts)

    def edges(self) -> Array:
        return self.strings.edges()


class Ecgp(ProgramModel[NodeProduct]):
    """A model of strings, by default ECGA's marginal product, over the nodes of the tree."""

    model: Model = Field(
        "marginal-product", validate_default=True, description="A model of categorical strings."
    )
    places: int = Field(255, ge=1, le=4096, description="The most nodes modelled, commonest first.")

    def parts(self) -> Iterator[Component]:
        yield self  # the borrowed model never sees the program space

    def check(self, problem: Problem) -> None:
        table = {"model": self.model, "strategy": "single"}
        compose(table, Problem(Categorical([3, 3])))

    def population(self, problem: Problem) -> int:
        return 256

    def memory(self, problem: Problem, population: int) -> float:
        return 8 * population * (3 * self.places + 8 * programs(problem.space).max_size)

    def learn(
        self, selected: Population, previous: NodeProduct | None, context: Context
    ) -> NodeProduct:
        grammar = programs(context.space).tables
        nodes = census(selected.genomes, grammar)
        positions, rows = Positions.root(grammar).grown(nodes)
        if len(positions) > self.places:
            # A parent is at least as common as its arguments, and wins a tie by coming first.
            kept = np.zeros(len(positions), np.bool_)
            kept[np.argsort(-np.bincount(rows), kind="stable")[: self.places]] = True
            positions, nodes = positions.only(kept), nodes.where(kept[rows])
            rows = kept.cumsum()[rows[kept[rows]]] - 1
        counts = tally(rows, nodes.rule, (len(positions), len(grammar.rules)))
        meanings, alphabet, codes = _recoded(counts, len(selected))
        inner = Problem(Categorical(alphabet))
        strings = np.tile(codes[:, -1].astype(np.uint8), (len(selected), 1))
        strings[nodes.program, rows] = codes[rows, nodes.rule]
        borrowed = context.child(
            inner, compose({"model": self.model}, inner, root="model"), name="node product"
        )
        learned = self.model.learn(Population(strings, selected.costs), None, borrowed)
        unseen = tabulated(grammar, counts).numbers
        numbers = number_ranges(rows * len(grammar.rules) + nodes.rule, nodes, unseen)
        return NodeProduct(*language(context), learned, positions, meanings, counts, numbers)


def _recoded(counts: Array, programs: int) -> tuple[Array, Array, Array]:
    """Number what occurs at each position, so that no table is charged for what does not.

    Returns each value's rule, the number of values, and each rule's value; absence comes last.
    """
    rules = counts.shape[1]
    counts = np.column_stack([counts, programs - counts.sum(axis=1)])
    meanings = np.argsort(-counts, axis=1, kind="stable")
    codes = np.minimum(np.argsort(meanings, axis=1), _MOST_VALUES - 1)
    meanings[meanings == rules] = -1
    meanings[:, _MOST_VALUES - 1 :] = -1
    return meanings, np.minimum(np.count_nonzero(counts, axis=1), _MOST_VALUES), codes

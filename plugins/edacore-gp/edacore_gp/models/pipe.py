"""Probabilistic incremental program evolution (Salustowicz and Schmidhuber, 1997)."""

import math
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from edacore import Array, Context, Population, Problem
from edacore.kernels import jit
from edacore_gp.kernels.growth import Automaton, normalised, rule_shares, tabulated
from edacore_gp.kernels.positions import Positions
from edacore_gp.kernels.trees import HEAD, SYMBOL, Census, best_first, census
from edacore_gp.models.base import AutomatonDistribution, ProgramModel, language
from edacore_gp.spaces.programs import programs
from edacore_gp.spaces.symbols import CONSTANT, OP

_MOST_INCREMENTS = 2**20


@dataclass
class PrototypeTree(AutomatonDistribution):
    """A row of probabilities and a constant for each position, and a last for any other position.

    A position's constant is NaN until a program has left one there.
    """

    positions: Positions
    probabilities: Array
    constants: Array
    draws_constant: Array
    constant_threshold: float
    elite: Population

    def automaton(self) -> Automaton:
        grammar = self.grammar
        automaton = tabulated(grammar, self.probabilities, self.positions)
        likely = self.draws_constant & (self.probabilities > self.constant_threshold)
        cells = (likely & ~np.isnan(self.constants)[:, None]).ravel().nonzero()[0]
        automaton.numbers[cells, 0] = self.constants[cells // len(grammar.rules)]
        automaton.numbers[cells, 1] = 0
        return automaton

    def names(self) -> list[str]:
        return self.labelled(self.positions, self.probabilities[:-1])

    def edges(self) -> Array:
        return self.positions.edges()

    def grown(self, nodes: Census) -> tuple["PrototypeTree", Array]:
        """A copy that has a position for each of the nodes, and those positions."""
        positions, rows = self.positions.grown(nodes)
        return self._with(
            positions, np.minimum(np.arange(len(positions) + 1), len(self.positions))
        ), rows

    def pruned(self, threshold: float) -> "PrototypeTree":
        """Without the subtrees that a node's nearly certain symbol takes no argument from."""
        grammar, certain = self.grammar, self.probabilities[:-1] > threshold
        if not certain.any():
            return self
        # Under a grammar, a node is certain only if each of its nonterminals is.
        settled = certain.sum(axis=1) == grammar.least_sizes.shape[1]
        arities = np.where(settled, (certain * grammar.rule_arities).max(axis=1), grammar.max_arity)
        unused = self.positions.below[np.arange(grammar.max_arity) >= arities[:, None]]
        kept = ~self.positions.with_descendants(np.isin(np.arange(len(self.positions)), unused))
        return self._with(self.positions.only(kept), np.flatnonzero(np.append(kept, True)))

    def _with(self, positions: Positions, rows: Array) -> "PrototypeTree":
        probabilities, constants = self.probabilities.take(rows, axis=0), self.constants[rows]
        return replace(self, positions=positions, probabilities=probabilities, constants=constants)


class Pipe(ProgramModel[PrototypeTree]):
    """A probabilistic prototype tree, moved towards each generation's best program."""

    leaves: float = Field(0.6, gt=0, lt=1, description="A new node's chance of a terminal.")
    rate: float = Field(0.01, gt=0, lt=1, description="The learning rate.")
    increment: float = Field(0.1, gt=0, le=1, description="One increment, as a part of the rate.")
    epsilon: float = Field(1e-6, gt=0, description="The larger, the less fitness sways the rate.")
    elitism: float = Field(0.01, ge=0, lt=1, description="The chance of learning from the elite.")
    mutation: float = Field(0.4, ge=0, le=1, description="The overall chance of a mutation.")
    mutation_rate: float = Field(0.4, ge=0, lt=1, description="How far one moves a probability.")
    constant_threshold: float = Field(
        0.3, ge=0, le=1, description="Above this chance of a constant, a node repeats its own."
    )
    prune_threshold: float = Field(
        0.999999, ge=0.5, le=1, description="Above this chance of a symbol, unused subtrees go."
    )

    def population(self, problem: Problem) -> int:
        return 10

    def prior(self, context: Context) -> PrototypeTree:
        grammar = programs(context.space).tables
        return PrototypeTree(
            *language(context),
            positions=Positions.root(grammar),
            probabilities=np.tile(rule_shares(grammar, self.leaves), (2, 1)),
            constants=np.full(2, np.nan),
            draws_constant=grammar.symbols[grammar.rules[:, SYMBOL], OP] == CONSTANT,
            constant_threshold=self.constant_threshold,
            elite=Population(grammar.blank(0), np.empty(0)),
        )

    def learn(
        self, selected: Population, previous: PrototypeTree | None, context: Context
    ) -> PrototypeTree:
        tree = previous or self.prior(context)
        best = _best(selected)
        nodes = census(best.genomes, tree.grammar)
        tree, rows = tree.grown(nodes)
        if not len(tree.elite) or best.costs[0] <= tree.elite.costs[0]:
            tree.elite = _best(tree.elite.join(best))
        merit = self._merit(best.costs[0], tree.elite.costs[0], context)
        self._adapt(tree, nodes, rows, merit)
        self._mutate(tree, rows, context.rng)
        while context.rng.random() < self.elitism:
            nodes = census(tree.elite.genomes, tree.grammar)
            tree, rows = tree.grown(nodes)
            self._adapt(tree, nodes, rows, 1.0)
        return tree.pruned(self.prune_threshold)

    def _merit(self, best: float, elite: float, context: Context) -> float:
        """The paper's ratio of fitnesses, which it takes to be at least 0 and best at 0."""
        if not context.is_feasible(np.array([best, elite])).all():
            return float(best == elite < math.inf)
        problem = context.problem
        zero = min(elite, 0 if problem.optimum is None else problem.sign * problem.optimum)
        # Halved, so that no difference overflows.
        return (self.epsilon / 2 + (elite / 2 - zero / 2)) / (
            self.epsilon / 2 + (best / 2 - zero / 2)
        )

    def _adapt(self, tree: PrototypeTree, nodes: Census, rows: Array, merit: float) -> None:
        step, gain = self.increment * self.rate, self.rate * merit
        _reinforce(tree.probabilities, rows, nodes.rule, tree.grammar.rules, step, gain)
        constant = tree.draws_constant[nodes.rule]
        tree.constants[rows[constant]] = nodes.number[constant]

    def _mutate(self, tree: PrototypeTree, rows: Array, rng: np.random.Generator) -> None:
        probabilities = tree.probabilities[rows]
        chance = self.mutation / (probabilities.shape[1] * math.sqrt(len(rows)))
        mutated = rng.random(probabilities.shape) < chance
        probabilities += mutated * self.mutation_rate * (1 - probabilities)
        tree.probabilities[rows] = normalised(probabilities, tree.grammar)


def _best(population: Population) -> Population:
    return population.take(best_first(population)[:1])


@jit(_nrt=False)
def _reinforce(
    probabilities: Array, rows: Array, used: Array, rules: Array, step: float, gain: float
) -> None:
    """Give a program `gain` of the probability that it lacks, in equal increments at all nodes.

    Each increment takes `step` of what a node's other rules have. Their number is bisected.
    """
    chance = 1.0
    for node in range(len(rows)):
        chance *= probabilities[rows[node], used[node]]
    target, too_few, enough = chance + (1 - chance) * gain, -1, _MOST_INCREMENTS
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        kept, chance = math.pow(1 - step, middle), 1.0
        for node in range(len(rows)):
            chance *= 1 - kept * (1 - probabilities[rows[node], used[node]])
        too_few, enough = (middle, enough) if chance < target else (too_few, middle)
    kept = math.pow(1 - step, enough)
    for node in range(len(rows)):
        for rule in range(len(rules)):
            if rules[rule, HEAD] == rules[used[node], HEAD]:
                probabilities[rows[node], rule] *= kept
        probabilities[rows[node], used[node]] += 1 - kept

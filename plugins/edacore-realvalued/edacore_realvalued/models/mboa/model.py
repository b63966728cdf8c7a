"""mBOA: a decision tree for each variable, with normal kernels in the leaves of the real ones."""

import math

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Model, Population, Problem, Unfit
from edacore.kernels import parallel_for
from edacore_realvalued.layout import Layout, candidate_pairs, layout_of
from edacore_realvalued.models.mboa.forest import Forest
from edacore_realvalued.models.mboa.questions import questions_about
from edacore_realvalued.models.mboa.trees import SMALLEST_LEAF, TESTED, Rules, Trees, grow

_MOST_CATEGORIES = 256


class Mboa(Model[Forest]):
    """Decision trees over discrete and real variables, with kernels in their leaves.

    Ocenasek, Kern, Hansen and Koumoutsakos (2004).
    """

    spaces = ("real", "integer", "mixed")
    uses = {"restriction": "none"}

    penalty: float = Field(
        1.0, ge=0, le=1e3, description="For each parameter, in units of log(solutions) / 2."
    )
    max_leaves: int = Field(32, ge=1, le=4096, description="The most leaves of one tree.")
    variance_scaling: bool = Field(
        True, description="Widen the kernels while many offspring enter the population."
    )

    def check(self, problem: Problem) -> None:
        layout = Layout.of(problem.space)
        for column in np.flatnonzero(layout.nominal & (layout.high >= _MOST_CATEGORIES))[:1]:
            name = problem.space.variables[column]
            raise Unfit(f"{name} has more than {_MOST_CATEGORIES} unordered values")

    def population(self, problem: Problem) -> int:
        return 100

    def memory(self, problem: Problem, population: int) -> float:
        return problem.space.width * (64.0 * population + 256 * self.max_leaves)

    def learn(self, selected: Population, previous: Forest | None, context: Context) -> Forest:
        layout, columns = layout_of(context), np.array(selected.genomes.T, np.float64, order="C")
        # A fresh order keeps the network acyclic. Discrete variables lead, as they test exactly.
        order = np.argsort(context.rng.random(len(columns)) - layout.discrete)
        trees = self._grown(columns, order, context)
        costs = (context.deme.population if context.deme else selected).costs.copy()
        widening = 1.0
        if self.variance_scaling and previous and context.deme:
            widening = _widening(previous, costs, context)
        spent = layout.has_collapsed(np.ptp(columns, axis=1), columns[:, 0], selected.costs)
        return Forest(layout, order, *trees, widening, costs, spent)

    def _grown(self, columns: Array, order: Array, context: Context) -> Trees:
        (size, rows), graph = columns.shape, candidate_pairs(context)
        questions, counts = questions_about(columns, layout_of(context)), np.arange(rows + 1)
        entropies = counts * np.log(np.maximum(counts, 1))
        rules = Rules(graph.starts, graph.neighbours, order.argsort(), self.penalty, entropies)
        leaves = max(1, min(self.max_leaves, rows // SMALLEST_LEAF))
        nodes = np.zeros((size, 2 * leaves - 1, 4), int)
        nodes[:, :, TESTED] = -1
        trees = Trees(nodes, np.zeros(nodes.shape[:2]), np.empty_like(columns))
        item_ns = 10 * rows + len(graph.neighbours) / size * (50 + rows / 4)
        parallel_for(grow, size, columns, questions, rules, trees, item_ns=item_ns)
        return trees


def _widening(previous: Forest, costs: Costs, context: Context) -> float:
    """A success rule: the factor holds still when a set part of the offspring succeed."""
    offspring = context.algorithm.replacement.offspring_count(len(costs))
    successes = min(offspring, int(np.isin(costs, previous.costs, invert=True).sum()))
    aim = 0.05 + 0.3 / math.sqrt(context.space.width)
    change = 4 / len(costs) * (successes - (offspring - successes) * aim / (1 - aim))
    return min(max(previous.widening * math.exp(change), 1e-12), float(len(costs)))

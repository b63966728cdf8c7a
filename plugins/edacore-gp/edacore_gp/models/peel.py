"""Program evolution with explicit learning (Shan, McKay, Abbass and Essam, 2003)."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from edacore import Array, Context, Population, Problem
from edacore_gp.kernels.growth import Automaton, normalised, rule_shares, tabulated
from edacore_gp.kernels.positions import Positions
from edacore_gp.kernels.trees import census
from edacore_gp.models.base import AutomatonDistribution, ProgramModel, language, tally
from edacore_gp.spaces.programs import programs

# With more, most first programs are too small to differ, and the pheromone settles on a constant.
_LEAVES = 0.3


@dataclass
class RuleTable(AutomatonDistribution):
    """Pheromone on rules: `general` by depth, and `refined` for `positions`.

    A position without pheromone only leads to refined ones, and follows the rules of its depth.
    """

    general: Array
    positions: Positions
    refined: Array
    exploration: float

    def chances(self, pheromone: Array) -> Array:
        even = self.exploration * rule_shares(self.grammar, _LEAVES)
        return even + (1 - self.exploration) * normalised(pheromone, self.grammar)

    def automaton(self) -> Automaton:
        weights = self.chances(np.vstack([self._by_position(), self.general]))
        return tabulated(self.grammar, weights, self.positions)

    def names(self) -> list[str]:
        return self.labelled(self.positions, self._by_position())

    def edges(self) -> Array:
        return self.positions.edges()

    def _by_position(self) -> Array:
        own = self.refined.any(axis=1, keepdims=True)
        return np.where(own, self.refined, self.general[self.positions.depths])


class Peel(ProgramModel[RuleTable]):
    """Rules by depth, refined to single locations where the selected programs differ from them."""

    evaporation: float = Field(0.3, gt=0, le=1, description="The pheromone lost in a generation.")
    exploration: float = Field(0.05, gt=0, le=1, description="The weight of even chances.")
    splits: int = Field(8, ge=0, description="The most locations refined in a generation.")
    least_pheromone: float = Field(
        0.05, gt=0, le=1, description="A location with less loses its own rules. The root has 1."
    )

    def population(self, problem: Problem) -> int:
        return 500

    def prior(self, context: Context) -> RuleTable:
        grammar = programs(context.space).tables
        general = np.tile(rule_shares(grammar, _LEAVES), (grammar.max_depth, 1))
        positions, refined = Positions.root(grammar), np.zeros_like(general[:1])
        return RuleTable(*language(context), general, positions, refined, self.exploration)

    def learn(
        self, selected: Population, previous: RuleTable | None, context: Context
    ) -> RuleTable:
        table = previous or self.prior(context)
        nodes = census(selected.genomes, table.grammar)
        positions, rows = table.positions.grown(nodes)
        counts = tally(rows, nodes.rule, (len(positions), table.general.shape[1]))
        refined = self._split(table, positions, counts, len(selected))
        own, deposit = refined.sum(axis=1) > 0, self.evaporation / len(selected)
        refined = (1 - self.evaporation) * refined + deposit * counts * own[:, None]
        others = nodes.where(~own[rows])
        general = (1 - self.evaporation) * table.general
        general += deposit * tally(others.depth, others.rule, general.shape)
        own = refined.sum(axis=1) >= self.least_pheromone
        kept = positions.with_ancestors(own)
        refined = (refined * own[:, None])[kept]
        return replace(table, general=general, positions=positions.only(kept), refined=refined)

    def _split(self, table: RuleTable, positions: Positions, counts: Array, selected: int) -> Array:
        """Refine the busy locations whose use of rules their depth's rules explain worst."""
        refined = np.zeros_like(counts)
        refined[: len(table.refined)] = table.refined
        inherited = table.chances(table.general)[positions.depths]
        traffic = counts.sum(axis=1) / selected
        ratios = np.where(counts > 0, normalised(counts, table.grammar) / inherited, 1)
        # The log-likelihood that own rules would gain, less a nat for each rule that they use.
        gains = (counts * np.log(ratios)).sum(axis=1) - np.count_nonzero(counts, axis=1)
        gains[refined.any(axis=1) | (traffic < self.least_pheromone)] = 0
        new = np.argsort(-gains, kind="stable")[: min(self.splits, np.count_nonzero(gains > 0))]
        refined[new] = inherited[new] * (traffic[new] / inherited[new].sum(axis=1))[:, None]
        return refined

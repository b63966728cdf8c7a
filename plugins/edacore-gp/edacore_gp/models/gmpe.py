"""Grammar model-based program evolution (Shan, McKay, Baxter, Abbass, Essam and Nguyen, 2004)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from edacore import Array, Context, Population, Problem
from edacore.kernels import jit
from edacore_gp.kernels.growth import Automaton, rule_shares
from edacore_gp.kernels.hashing import VACANT, VALUE, hash_table, hashed, slot_of
from edacore_gp.kernels.merging import ARGUMENTS, RULE, STATE, merged
from edacore_gp.kernels.trees import HEAD, SYMBOL, Census, Grammar, census
from edacore_gp.models.base import AutomatonDistribution, ProgramModel, language, number_ranges
from edacore_gp.spaces.programs import programs

_LEAVES = 0.6


@dataclass
class InducedGrammar(AutomatonDistribution):
    """Rows of `productions`, with their chances and their numbers' ranges.

    State 0 is the start. Any state may instead use a rule of the space's own grammar.
    """

    productions: Array
    chances: Array
    numbers: Array
    exploration: float

    def automaton(self) -> Automaton:
        grammar, states = self.grammar, self.productions[:, STATE].max() + 2
        rules = np.tile(np.arange(len(grammar.rules)), states)
        own = np.full((len(rules), self.productions.shape[1]), states - 1)
        own[:, STATE], own[:, RULE] = np.arange(states).repeat(len(grammar.rules)), rules
        weights = self.exploration * rule_shares(grammar, _LEAVES)[rules]
        weights = np.append((1 - self.exploration) * self.chances, weights)
        numbers = np.vstack([self.numbers, grammar.numbers[grammar.rules[rules, SYMBOL]]])
        rows = np.vstack([self.productions, own])
        rows = rows[order := np.argsort(rows[:, STATE], kind="stable")]
        first = np.searchsorted(rows[:, STATE], np.arange(states + 1))
        below = rows[:, ARGUMENTS:].copy()
        return Automaton(first, rows[:, RULE].copy(), weights[order], below, numbers[order])

    def names(self) -> list[str]:
        """Each state's number, and the symbols that it starts with, likeliest first."""
        order = np.argsort(-self.chances, kind="stable")
        symbols: list[list[str]] = [[] for _ in range(self.productions[:, STATE].max() + 1)]
        spelt = self.spelt(self.productions[order, RULE])
        for state, name in zip(self.productions[order, STATE].tolist(), spelt, strict=True):
            symbols[state].append(name)
        return [f"<{state}>: {' '.join(dict.fromkeys(each))}" for state, each in enumerate(symbols)]

    def edges(self) -> Array:
        rows, columns = np.nonzero(self.productions[:, ARGUMENTS:] >= 0)
        pairs = self.productions[rows, STATE], self.productions[rows, ARGUMENTS + columns]
        return np.unique(np.column_stack(pairs), axis=0)


class Gmpe(ProgramModel[InducedGrammar]):
    """A stochastic grammar of the selected programs, generalised by merging nonterminals.

    A merge is kept if it shortens the message that states the grammar and then the programs.
    """

    attempts: float = Field(
        4.0, ge=0, le=100, description="Merges tried, for each production of the first grammar."
    )
    exploration: float = Field(
        0.02, gt=0, le=1, description="The chance that a node follows the space's own grammar."
    )

    def population(self, problem: Problem) -> int:
        return 60

    def learn(
        self, selected: Population, previous: InducedGrammar | None, context: Context
    ) -> InducedGrammar:
        grammar = programs(context.space).tables
        nodes = census(selected.genomes, grammar)
        productions, used = specific_grammar(nodes, grammar)
        attempts, heads = round(self.attempts * len(productions)), grammar.rules[:, HEAD].copy()
        productions, used = merged(productions, used, heads, attempts, context.rng)
        counts, states = np.bincount(used), productions[:, STATE]
        numbers = number_ranges(used, nodes, np.zeros((len(productions), 2)))
        chances = counts / np.bincount(states, counts)[states]
        return InducedGrammar(*language(context), productions, chances, numbers, self.exploration)


def specific_grammar(nodes: Census, grammar: Grammar) -> tuple[Array, Array]:
    """Productions that derive just these programs, and the one that each node uses.

    Each distinct subtree has a state of its own, but whole programs share state 0.
    """
    productions = np.full((len(nodes.rule), ARGUMENTS + grammar.max_arity), -1)
    used, table = np.empty(len(nodes.rule), np.int64), hash_table(len(nodes.rule))
    count = _list_subtrees(nodes.rule, nodes.size, nodes.depth, table, productions, used)
    return productions[:count], used


@jit(_nrt=False)
def _list_subtrees(
    rules: Array, sizes: Array, depths: Array, table: Array, productions: Array, used: Array
) -> int:
    """Give each distinct subtree a production, found by its hash. Returns their number."""
    count = 0
    for node in range(len(rules) - 1, -1, -1):
        key, child = hashed(hashed(1, min(depths[node], 1)), rules[node]), node + 1
        while child < node + sizes[node]:
            key, child = hashed(key, used[child]), child + sizes[child]
        slot = slot_of(table, key)
        if table[slot, VALUE] == VACANT:
            new, child, column = productions[count], node + 1, ARGUMENTS
            new[RULE], new[STATE] = rules[node], count + 1 if depths[node] else 0
            while child < node + sizes[node]:
                new[column], child, column = used[child] + 1, child + sizes[child], column + 1
            table[slot, VALUE], count = count, count + 1
        used[node] = table[slot, VALUE]
    return count

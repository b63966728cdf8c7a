"""Programs as users sample, score and save them."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from edacore import Analyst, Array, Distribution, Law, Proposal, Variables
from edacore_gp.kernels.growth import Automaton, grow, normalised, rule_shares, tabulated
from edacore_gp.kernels.trees import BODY, HEAD, SYMBOL, Grammar, census
from edacore_gp.spaces.programs import programs

# A law that is fitted to good programs draws this part anew, with this weight on even chances.
_NOVELTY, _SMOOTHING, _LEAVES = 0.5, 0.1, 0.5


@dataclass
class GrownPrograms(Law):
    """One of the `kept` programs or, with the chance `novelty`, one that an automaton grows.

    That one has at most one of `depths`, each as likely. A program's probability is that of its
    tree of symbols, whatever its constants. `language` and `automaton` hold the fields of
    a `Grammar` and an `Automaton`.
    """

    language: tuple[Any, ...]
    automaton: tuple[Array, ...]
    depths: Array
    kept: Array
    novelty: float

    @classmethod
    def of(cls, grammar: Grammar, automaton: Automaton) -> "GrownPrograms":
        """An automaton's programs, within the grammar's own limits."""
        depths = np.array([grammar.max_depth])
        return cls(tuple(grammar), tuple(automaton), depths, grammar.blank(0), 1.0)

    def propose(self, fixed: Array, count: int, rng: np.random.Generator) -> Proposal:
        grammar, new = Grammar(*self.language), rng.random(count) < self.novelty
        rows, depths = grammar.blank(count), rng.choice(self.depths, new.sum())
        rows[new] = grow(grammar, Automaton(*self.automaton), len(depths), rng, depths)
        rows[~new] = rng.choice(self.kept, count - len(depths))
        return Proposal.exact(rows, 0.0)

    def log_prob(self, rows: Array) -> Array:
        grammar, automaton = Grammar(*self.language), Automaton(*self.automaton)
        shapes, logs = self.kept[:, : grammar.max_size], np.empty(len(rows))
        for index, row in enumerate(rows):
            grown = _log_chances(row, grammar, automaton, self.depths.tolist())
            same = (shapes == row[: grammar.max_size]).all(axis=1).sum() / max(1, len(shapes))
            new = np.logaddexp.reduce(grown) + np.log(self.novelty / len(grown))
            logs[index] = np.logaddexp(new, np.log((1 - self.novelty) * same))
        return logs

    def check(self, variables: Variables) -> None:
        grammar, (first, rules, weights, states, numbers) = (
            programs(variables.space).tables,
            self.automaton,
        )
        if not all(map(np.array_equal, self.language, list[Any](grammar))):
            raise ValueError("its grammar is not that of its space")
        self.language, count, last = tuple(grammar), len(rules), slice(first[-2], None)
        fitting = (
            (first.ndim, first[0], first[-1]) == (1, 0, count)
            and (np.diff(first) >= 0).all()
            and rules.shape == weights.shape == (count,)
            and (states.shape, numbers.shape) == ((count, grammar.max_arity), (count, 2))
            and all(each.dtype == np.int64 for each in (first, rules, states, self.depths))
            and np.isin(rules, range(len(grammar.rules))).all()
            and np.isin(states, range(-1, len(first) - 1)).all()
            and (states[grammar.rules[rules, BODY:] >= 0] >= 0).all()
            and np.isfinite(weights).all()
            and len(set(rules[last][weights[last] > 0])) == len(grammar.rules)
            and np.isin(self.depths, range(grammar.least_depth, grammar.max_depth + 1)).all()
            and self.kept.shape[1:] == (variables.size,)
        )
        if not fitting:
            raise ValueError("its automaton does not fit its grammar")
        for program in self.kept:
            _check_tree(program[: grammar.max_size], grammar)


class ProgramAnalyst(Analyst):
    """Gives programs a law."""

    spaces = ("program",)

    def law_of(self, distribution: Distribution, variables: Variables) -> Law | None:
        return distribution.as_law(variables)

    def fit(self, rows: Array, variables: Variables) -> Law:
        """The programs themselves, and new ones that use the rules at each depth as they do."""
        grammar = programs(variables.space).tables
        nodes, counts = census(rows, grammar), np.zeros((grammar.max_depth, len(grammar.rules)))
        np.add.at(counts, (nodes.depth, nodes.rule), 1)
        shares = (1 - _SMOOTHING) * normalised(counts, grammar)
        automaton = tabulated(grammar, shares + _SMOOTHING * rule_shares(grammar, _LEAVES))
        depths = np.array([grammar.max_depth])
        return GrownPrograms(tuple(grammar), tuple(automaton), depths, rows, _NOVELTY)


def _check_tree(symbols: Array, grammar: Grammar) -> None:
    size = int((symbols >= 0).sum())
    if size and np.isin(symbols[:size], range(len(grammar.symbols))).all():
        arities = np.zeros(len(grammar.symbols), np.int64)
        arities[grammar.rules[:, SYMBOL]] = grammar.rule_arities
        wanted = 1 + (arities[symbols[:size].astype(np.int64)] - 1).cumsum()
        if wanted[-1] == 0 and wanted[:-1].all():
            return
    raise ValueError("it keeps a program that is no tree")


def _log_chances(
    genome: Array, grammar: Grammar, automaton: Automaton, depths: list[int]
) -> list[float]:
    """For each limit of depth, the log-probability that `grow` makes this tree, in any way."""
    sizes, fallback = census(genome[None], grammar).size, len(automaton.first) - 2

    @cache
    def subtree(node: int, state: int, head: int, levels: int, room: int) -> float:
        """`room` is the most nodes that it may have."""
        for source in (state, fallback):
            own = np.arange(automaton.first[source], automaton.first[source + 1])
            rules = automaton.rules[own]
            fits = (grammar.rules[rules, HEAD] == head) & (
                grammar.rule_sizes[levels, rules] <= room
            )
            if len(own := own[fits & (automaton.weights[own] > 0)]):
                break
        total, logs = automaton.weights[own].sum(), [-math.inf]
        for production in own[grammar.rules[automaton.rules[own], SYMBOL] == genome[node]]:
            rule = automaton.rules[production]
            log = math.log(automaton.weights[production] / total)
            child, spare = node + 1, room - grammar.rule_sizes[levels, rule]
            for below, body in zip(
                automaton.states[production], grammar.rules[rule, BODY:], strict=True
            ):
                if body >= 0 and log > -math.inf:
                    spare += grammar.least_sizes[levels - 1, body]
                    log += subtree(child, below, body, levels - 1, spare)
                    child, spare = child + sizes[child], spare - sizes[child]
            logs.append(log)
        return float(np.logaddexp.reduce(logs))

    return [subtree(0, 0, 0, levels, grammar.max_size) for levels in depths]

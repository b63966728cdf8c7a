"""Clause weighting for weighted partial MAX-SAT."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes, Problem
from edacore.kernels import Word, inline, jit
from edacore_bn.kernels.bags import bag_draw, bag_set, bag_size, new_bag
from edacore_bn.kernels.sweep import copy_row
from edacore_bn.local_search.walk import Walk
from edacore_shared.facts import Clauses

# An average soft clause's first weight, and that of a hard one.
_SOFT_UNIT, _HARD_UNIT = 100, 300
_RAISES_PER_EASING = 10
_SAMPLED = 16


class _Formula(NamedTuple):
    """A literal is twice its variable plus the value that makes it true."""

    starts: Array
    variables: Array
    literal_starts: Array
    clauses: Array  # those of each literal
    is_hard: Array
    costs: Array  # 0 if hard
    units: Array


class _Search(NamedTuple):
    x: Array
    weights: Array
    trues: Array
    keepers: Array  # the exclusive or of each clause's true variables
    gains: Array
    flipped_at: Array
    unsatisfied: Array
    gaining: Array
    heavy: Array
    broken: Array  # one number: the unsatisfied hard clauses


class ClauseWeighting(Walk[_Formula]):
    """Flips greedily under weights that grow on the clauses left unsatisfied in local optima.

    Weights rise by steps, and after every tenth rise all the raised ones fall by a step.
    """

    spaces = ("binary",)
    needs = (Clauses,)

    def prepare(self, problem: Problem) -> tuple[_Formula, int]:
        given = problem.fact(Clauses)
        starts, signed, soft = given.starts, given.literals, np.isfinite(given.weights)
        exact = given.exact_weights
        costs = np.where(soft, given.weights, 0) if exact is None else exact
        variables, lengths = np.abs(signed).astype(np.int64) - 1, np.diff(starts)
        # An empty clause is lost whatever the search does.
        costs, soft, lengths = (each[lengths > 0] for each in (costs, soft, lengths))
        starts, literals = np.unique(starts), 2 * variables + (signed > 0)
        order = np.argsort(literals, kind="stable")
        bounds = np.searchsorted(literals[order], np.arange(2 * problem.space.width + 1))
        clauses = np.arange(len(costs), dtype=np.uint32).repeat(lengths)[order]
        units = np.full(len(costs), _HARD_UNIT)
        if costs[soft].any():
            units[soft] = np.ceil(_SOFT_UNIT * (costs[soft] / costs[soft].mean()))
        formula = _Formula(
            starts, variables.astype(np.uint32), bounds, clauses, ~soft, costs, units
        )
        return formula, max(len(variables), problem.space.width)

    def walk(self, genomes: Genomes, prepared: _Formula, allowance: int, key: Word) -> int:
        size, count = genomes.shape[1], len(prepared.costs)
        weights, (trues, keepers) = np.zeros(count, np.int64), np.zeros((2, count), np.uint32)
        gains, flipped_at = np.zeros((2, size), np.int64)
        sets = new_bag(count), new_bag(size), new_bag(count), np.zeros(1, np.int64)
        search = _Search(genomes[0].copy(), weights, trues, keepers, gains, flipped_at, *sets)
        return _search(genomes[0], prepared, search, allowance, key)


@jit(_nrt=False)
def _search(best: Array, formula: _Formula, search: _Search, allowance: int, key: Word) -> int:
    """Walk from `search.x`, keep the best local optimum in `best`, and return the reads."""
    _start(formula, search)
    reads, raises = len(formula.variables), 0
    record = search.broken[0], _soft_cost(formula, search)
    while True:
        over = reads >= allowance or bag_size(search.unsatisfied) == 0
        stuck = bag_size(search.gaining) == 0
        if (over or stuck) and search.broken[0] <= record[0]:
            standing = search.broken[0], _soft_cost(formula, search)
            if standing < record:
                record = standing
                copy_row(search.x, best)
        if over:
            return reads
        if stuck:
            raises += 1
            reads += _reweigh(formula, search, raises % _RAISES_PER_EASING == 0)
        else:
            variable = _choose(search, key, reads)
            search.flipped_at[variable] = reads
            reads += _SAMPLED + _flip(formula, search, variable)


@inline
def _start(formula: _Formula, search: _Search) -> None:
    for variable in range(len(search.x)):
        for clause in formula.clauses[_places(formula, 2 * variable + search.x[variable])]:
            search.trues[clause] += 1
            search.keepers[clause] ^= variable
    for clause in range(len(search.weights)):
        _add_weight(formula, search, clause, formula.units[clause])
        if search.trues[clause] == 0:
            _book(formula, search, clause, 1)


@inline
def _places(formula: _Formula, literal: Word) -> slice:
    return slice(formula.literal_starts[literal], formula.literal_starts[literal + 1])


@inline
def _gain(search: _Search, variable: Word, amount: Word) -> None:
    search.gains[variable] += amount
    bag_set(search.gaining, variable, search.gains[variable] > 0)


@inline
def _gain_all(formula: _Formula, search: _Search, clause: Word, amount: Word) -> Word:
    variables = formula.variables[formula.starts[clause] : formula.starts[clause + 1]]
    for variable in variables:
        _gain(search, np.int64(variable), amount)
    return len(variables)


@inline
def _book(formula: _Formula, search: _Search, clause: Word, change: int) -> None:
    """Enter a clause as unsatisfied (1) or as satisfied again (-1)."""
    bag_set(search.unsatisfied, clause, change > 0)
    search.broken[0] += change * formula.is_hard[clause]


@inline
def _soft_cost(formula: _Formula, search: _Search) -> Word:
    """Summed afresh, as a running total would lose small weights to each large one that passes."""
    total: Word = 0
    for position in range(bag_size(search.unsatisfied)):
        total += formula.costs[np.uint64(search.unsatisfied[0, position])]
    return total


@inline
def _add_weight(formula: _Formula, search: _Search, clause: Word, amount: Word) -> None:
    search.weights[clause] += amount
    bag_set(search.heavy, clause, search.weights[clause] > formula.units[clause])
    if search.trues[clause] == 0:
        _gain_all(formula, search, clause, amount)
    elif search.trues[clause] == 1:
        _gain(search, np.int64(search.keepers[clause]), -amount)


@inline
def _reweigh(formula: _Formula, search: _Search, ease: bool) -> Word:
    """Soft clauses wait while a hard one is broken. Returns the clauses visited."""
    eased = bag_size(search.heavy) if ease else 0
    for position in range(eased - 1, -1, -1):
        clause = np.int64(search.heavy[0, position])
        _add_weight(formula, search, clause, -formula.units[clause])
    for position in range(bag_size(search.unsatisfied)):
        clause = np.int64(search.unsatisfied[0, position])
        if search.broken[0] == 0 or formula.is_hard[clause]:
            _add_weight(formula, search, clause, formula.units[clause])
    return eased + bag_size(search.unsatisfied)


@inline
def _choose(search: _Search, key: Word, counter: int) -> Word:
    """The best of some gaining variables; among equals the one left alone for longest."""
    count, best = bag_size(search.gaining), np.int64(search.gaining[0, 0])
    for i in range(min(count, _SAMPLED)):
        variable = np.int64(search.gaining[0, i])
        if count > _SAMPLED:
            variable = bag_draw(search.gaining, key, counter + i)
        lead = search.gains[variable] - search.gains[best]
        if lead > 0 or (lead == 0 and search.flipped_at[variable] < search.flipped_at[best]):
            best = variable
    return best


@inline
def _flip(formula: _Formula, search: _Search, variable: Word) -> Word:
    search.x[variable] ^= 1
    literal, reads, own = 2 * variable + search.x[variable], 0, -search.gains[variable]
    for change in (1, -1):
        clauses = formula.clauses[_places(formula, literal ^ (change < 0))]
        reads += len(clauses)
        for index in clauses:
            clause, before = np.int64(index), np.int64(search.keepers[index])
            fewer = search.trues[index] - (change < 0)
            search.trues[index] += change
            search.keepers[index] ^= variable
            if fewer == 0:
                reads += _gain_all(formula, search, clause, -change * search.weights[index])
                _book(formula, search, clause, -change)
            elif fewer == 1:
                keeper = before if change > 0 else before ^ variable
                _gain(search, keeper, change * search.weights[index])
    _gain(search, variable, own - search.gains[variable])
    return reads

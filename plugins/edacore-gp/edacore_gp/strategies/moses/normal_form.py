"""Reduces programs, so that MOSES builds one deme for programs that differ only in spelling."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edacore_gp.spaces import symbols as s
from edacore_gp.spaces.symbols import Symbol
from edacore_gp.spaces.syntax import Nodes, fold

_COMMUTATIVE = (s.ADD, s.MUL, s.MINIMUM, s.MAXIMUM, s.AND, s.OR, s.NAND, s.NOR, s.XOR)


class Junction(NamedTuple):
    """A conjunction or disjunction. A literal is an input's number from 1, negative if negated.

    An empty conjunction is true, and an empty disjunction false.
    """

    conjunctive: bool
    literals: tuple[int, ...] = ()
    parts: tuple["Junction", ...] = ()

    def negated(self) -> "Junction":
        literals = tuple(-literal for literal in self.literals)
        return Junction(not self.conjunctive, literals, tuple(p.negated() for p in self.parts))


def as_junction(nodes: Nodes) -> Junction:
    """A program of and, or and not, with its negations pushed down to the inputs."""

    def combine(symbol: Symbol, _: float, arguments: list[Junction]) -> Junction:
        if symbol.op == s.VARIABLE:
            return Junction(True, (int(symbol.operand) + 1,))
        if symbol.op == s.NOT:
            return arguments[0].negated()
        return _flattened(symbol.op == s.AND, (), arguments)

    return fold(nodes, combine)


def elegant(formula: Junction) -> Junction:
    """After Holman's elegant normal form: levels alternate, no literal repeats or contradicts
    what its surroundings settle, and a literal that all parts share stands outside them."""
    while (simpler := _simplified(formula, frozenset())) != formula:
        formula = simpler
    return formula


def _flattened(conjunctive: bool, given: Iterable[int], members: Iterable[Junction]) -> Junction:
    literals, parts = set(given), set[Junction]()
    for member in members:
        if member.conjunctive == conjunctive or (len(member.literals), member.parts) == (1, ()):
            literals.update(member.literals)
            parts.update(member.parts)
        elif not member.literals and not member.parts:
            return member
        else:
            parts.add(member)
    if not literals and len(parts) == 1:
        return parts.pop()
    lone = len(literals) == 1 and not parts
    return Junction(conjunctive or lone, tuple(sorted(literals)), tuple(sorted(parts)))


def _simplified(formula: Junction, true: frozenset[int]) -> Junction:
    conjunctive, sign = formula.conjunctive, 1 if formula.conjunctive else -1
    literals = {literal for literal in formula.literals if sign * literal not in true}
    if any(-sign * literal in true or -literal in literals for literal in literals):
        return Junction(not conjunctive)
    # A part matters only where the literals beside it have not decided the junction.
    inner = true | {sign * literal for literal in literals}
    formula = _flattened(conjunctive, literals, (_simplified(p, inner) for p in formula.parts))
    parts = [part for part in formula.parts if not any(_absorbs(p, part) for p in formula.parts)]
    shared = set.intersection(*(set(part.literals) for part in parts)) if len(parts) > 1 else set()
    if shared:
        kind = formula.conjunctive
        rests = [_flattened(not kind, set(p.literals) - shared, p.parts) for p in parts]
        parts = [_flattened(not kind, shared, [_flattened(kind, (), rests)])]
    return _flattened(formula.conjunctive, formula.literals, parts)


def _absorbs(part: Junction, other: Junction) -> bool:
    members, others = {*part.literals, *part.parts}, {*other.literals, *other.parts}
    return members < others


def ordered(nodes: Nodes, constant: Symbol | None) -> Nodes:
    """For any other functions: constants folded, double negations gone, operands in order."""

    def combine(symbol: Symbol, number: float, arguments: list[Nodes]) -> Nodes:
        if constant and symbol.op < s.OWN and {each[0][0] for each in arguments} == {constant}:
            with np.errstate(all="ignore"):
                value = float(symbol.function(*(each[0][1] for each in arguments)))
            if np.isfinite(value):
                return [(constant, value)]
        if symbol.op == s.NEGATIVE and arguments[0][0][0] == symbol:
            return arguments[0][1:]
        if symbol.op in _COMMUTATIVE:
            arguments.sort(key=lambda each: [(known.name, value) for known, value in each])
        return [(symbol, number), *(node for each in arguments for node in each)]

    return fold(nodes, combine)

"""Representation building: the knobs that MOSES sets around an exemplar."""

from functools import reduce

import numpy as np

from edacore import Array, Genomes
from edacore_gp.kernels.trees import OFFSET, SCALE, numbers_of
from edacore_gp.spaces.program import Program
from edacore_gp.spaces.programs import Programs
from edacore_gp.spaces.symbols import CONSTANT, CONSTANT_NAME, VARIABLE, Symbol
from edacore_gp.spaces.syntax import fold
from edacore_gp.strategies.moses.normal_form import Junction, as_junction, elegant, ordered
from edacore_gp.strategies.moses.template import DROP, MOST_SETTINGS, PASS, Slot, Template

# A junction gets knobs for at most this many inputs, drawn afresh for each.
_MOST_LITERALS = 24
_STEPS = (2, 0.5, -1, 1.1, 0.9)


class LogicKnobs:
    """For programs of and, or and not: a junction may gain, lose or negate literals and pairs."""

    def __init__(self, space: Programs, rng: np.random.Generator) -> None:
        self.space, self.rng = space, rng
        self.negation = space.codes["not"], 0.0

    def reduced(self, genome: Array) -> Genomes:
        """The normal form; or no row, if that is a constant or beyond the limits."""
        formula = self._formula(genome)
        if not formula.literals and not formula.parts:
            return self.space.empty()
        template = Template.of(self._plain(formula), 0, self.rng)
        genomes, valid = template.programs(np.empty((1, 0), np.uint8), self.space.tables)
        reduced: Genomes = genomes[valid]
        return reduced

    def around(self, genome: Array) -> Slot:
        """The root of a template whose first settings give this program."""
        formula = self._formula(genome)
        return self._decorated(Junction(not formula.conjunctive, (), (formula,)), set())

    def _formula(self, genome: Array) -> Junction:
        return elegant(as_junction(Program(self.space, genome).nodes))

    def _plain(self, formula: Junction) -> Slot:
        members = [*map(self._literal, formula.literals), *map(self._plain, formula.parts)]
        return self._joined(formula.conjunctive, members)

    def _decorated(self, formula: Junction, settled: set[int]) -> Slot:
        kind, settled = formula.conjunctive, settled | set(map(abs, formula.literals))
        free = [number for number in range(1, len(self.space.inputs) + 1) if number not in settled]
        members = [
            self._joined(not kind, [self._literal(literal, "present"), *self._absent(free)])
            for literal in formula.literals
        ]
        members += [
            Slot([(PASS, 0), (DROP, 0)], (self._decorated(part, settled),))
            for part in formula.parts
        ]
        members += self._absent(free)
        for _ in range(min(len(free), _MOST_LITERALS) if len(free) > 1 else 0):
            pair = self.rng.choice(free, 2, replace=False) * self.rng.choice([-1, 1], 2)
            part = self._plain(Junction(not kind, tuple(pair.tolist())))
            members.append(Slot([(DROP, 0), (PASS, 0)], (part,)))
        if free:
            members.append(self._joined(not kind, self._absent(free)))
        return self._joined(kind, members or [Slot([(DROP, 0)])])

    def _absent(self, free: list[int]) -> list[Slot]:
        chosen = free if len(free) <= _MOST_LITERALS else self.rng.permutation(free).tolist()
        return [self._literal(number, "absent") for number in chosen[:_MOST_LITERALS]]

    def _literal(self, literal: int, knob: str | None = None) -> Slot:
        leaf = Slot([(self.space.codes[self.space.inputs[abs(literal) - 1]], 1.0)])
        signs = [(PASS, 0.0), self.negation][:: 1 if literal > 0 else -1]
        settings = {None: signs[:1], "present": [*signs, (DROP, 0)], "absent": [(DROP, 0), *signs]}
        return Slot(settings[knob], (leaf,))

    def _joined(self, conjunctive: bool, members: list[Slot]) -> Slot:
        settings = [(self.space.codes["and" if conjunctive else "or"], 0.0)]
        return reduce(lambda left, right: Slot(settings, (left, right)), members)


class SymbolKnobs:
    """For any other functions: a node may change, go, or gain a function above it."""

    def __init__(self, space: Programs, rng: np.random.Generator) -> None:
        self.space, self.rng = space, rng
        self.arities = np.array([symbol.arity for symbol in space.symbols])

    def reduced(self, genome: Array) -> Genomes:
        """One row: the program with its constants folded and its operands in order."""
        codes = self.space.codes
        constant = self.space.symbols[codes[CONSTANT_NAME]] if CONSTANT_NAME in codes else None
        nodes = ordered(Program(self.space, genome).nodes, constant)
        reduced = self.space.tables.blank(1)
        reduced[0, : len(nodes)] = [codes[symbol.name] for symbol, _ in nodes]
        numbers_of(reduced)[0, : len(nodes)] = [number for _, number in nodes]
        reduced[0, [SCALE, OFFSET]] = genome[[SCALE, OFFSET]]
        return reduced

    def around(self, genome: Array) -> Slot:
        """The root of a template whose first settings give this program."""
        return fold(Program(self.space, genome).nodes, self._decorated)

    def _decorated(self, symbol: Symbol, number: float, arguments: list[Slot]) -> Slot:
        code = self.space.codes[symbol.name]
        settings = [(code, number), *[(PASS, 0.0)] * (symbol.arity == 1)]
        if symbol.op == CONSTANT or (symbol.op == VARIABLE and self.space.coefficients):
            settings += [
                (code, number * step) for step in self.rng.choice(_STEPS, 3, replace=False)
            ]
        settings += [each for each in self._some(symbol.arity) if each[0] != code]
        if symbol.arity == 2:
            spared = self.rng.integers(2)
            arguments[1 - spared] = Slot([(PASS, 0), (DROP, 0)], (arguments[1 - spared],))
        slot = Slot(settings, tuple(arguments), len(settings))
        if unary := self._some(1):
            slot = Slot([(PASS, 0), *unary], (slot,))
        if binary := self._some(2):
            pair = slot, Slot([(DROP, 0), *self._some(0)])
            slot = Slot(binary, pair[:: self.rng.choice([-1, 1])])
        return slot

    def _some(self, arity: int) -> list[tuple[int, float]]:
        codes = self.rng.permutation(np.flatnonzero(self.arities == arity))[: MOST_SETTINGS - 1]
        middle, spread = self.space.tables.numbers[codes].T
        numbers = middle + spread * self.rng.uniform(-1, 1, len(codes))
        return list(zip(codes.tolist(), numbers.tolist(), strict=True))


def knobs_for(space: Programs, rng: np.random.Generator) -> LogicKnobs | SymbolKnobs:
    """The reduction and the knobs that suit the space's functions."""
    others = {symbol.name for symbol in space.symbols if symbol.op != VARIABLE}
    logical = others == {"and", "or", "not"} and not space.coefficients
    return (LogicKnobs if logical else SymbolKnobs)(space, rng)

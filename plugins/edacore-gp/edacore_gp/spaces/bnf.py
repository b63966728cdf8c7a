"""Reads a grammar in Backus-Naur form as rules of one symbol each."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from edacore import InputError
from edacore_gp.spaces.symbols import Symbol, literal
from edacore_gp.spaces.syntax import Term, read

MOST_RULES = 20_000
_NONTERMINAL = re.compile(r"<([^<>\s|][^<>|]*)>")
_HEAD = re.compile(rf"\s*{_NONTERMINAL.pattern}\s*::=(.*)")
_STAND_IN = "_nonterminal_"


class Rule(NamedTuple):
    """`head` derives `symbol` applied to what the `body` derives. The start is nonterminal 0."""

    head: int
    symbol: Symbol
    body: tuple[int, ...]


def read_bnf(text: str, known: Mapping[str, Symbol]) -> list[Rule]:
    """Raises `InputError` on a symbol that is neither defined nor `known`."""
    written = _with_operators_in_place(_definitions(text), known)
    builder = _Builder(list(written), known)
    for head, (name, alternatives) in enumerate(written.items()):
        for alternative in alternatives:
            try:
                builder.add(head, builder.parse(alternative))
            except InputError as error:
                raise InputError(f"<{name}> ::= {alternative[:80]}: {error}") from None
    rules = builder.without_renamings()
    finite = _finite(rules)
    if endless := [name for head, name in enumerate(written) if head not in finite]:
        raise InputError(f"no finite derivation for {', '.join(f'<{name}>' for name in endless)}")
    return rules


def mentions(text: str, name: str) -> bool:
    """Whether the name occurs outside comments and nonterminals."""
    return name in re.findall(r"\w+", re.sub(f"#.*|{_NONTERMINAL.pattern}", " ", text))


def _definitions(text: str) -> dict[str, list[str]]:
    bodies: dict[str, str] = {}
    name = None
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        line = re.sub("[\"']", "", line.partition("#")[0])
        if head := _HEAD.fullmatch(line):
            name = head[1]
            bodies[name] = f"{bodies[name]} | {head[2]}" if name in bodies else head[2]
        elif name is not None and "::=" not in line:
            bodies[name] += f" {line}"
        elif line.strip():
            raise InputError(f'line {number}: expected "<name> ::= ...", not "{line.strip()[:60]}"')
    if not bodies:
        raise InputError("it has no rules")
    for name, body in bodies.items():
        for used in _NONTERMINAL.findall(body):
            if used not in bodies:
                raise InputError(f"<{used}> is used by <{name}> but never defined")
        if not all(part.strip() for part in body.split("|")):
            raise InputError(f"<{name}> has an empty alternative")
    return {name: [part.strip() for part in body.split("|")] for name, body in bodies.items()}


def _with_operators_in_place(
    written: dict[str, list[str]], known: Mapping[str, Symbol]
) -> dict[str, list[str]]:
    """Writes out nonterminals such as <op> ::= + | -, which stand for no subtree."""
    operators = {
        name: alternatives
        for name, alternatives in written.items()
        if all(each in known and known[each].arity for each in alternatives)
    }
    if (start := next(iter(written))) in operators:
        raise InputError(f"the first rule, <{start}>, must derive whole programs")

    def spelled_out(alternative: str) -> Iterator[str]:
        pieces = [
            operators.get(piece, [f"<{piece}>"]) if index % 2 else [piece]
            for index, piece in enumerate(_NONTERMINAL.split(alternative))
        ]
        if math.prod(map(len, pieces)) > MOST_RULES:
            raise InputError(f'"{alternative[:60]}" stands for over {MOST_RULES:,} rules')
        return (" ".join(filter(None, map(str.strip, each))) for each in itertools.product(*pieces))

    return {
        name: [each for alternative in alternatives for each in spelled_out(alternative)]
        for name, alternatives in written.items()
        if name not in operators
    }


class _Builder:
    def __init__(self, names: list[str], known: Mapping[str, Symbol]) -> None:
        self.numbers = {name: number for number, name in enumerate(names)}
        self.known = known
        self.rules: list[Rule] = []
        self.renamings: dict[int, list[int]] = {}
        self.nested: dict[Term, int] = {}

    def parse(self, alternative: str) -> Term:
        text = _NONTERMINAL.sub(lambda found: f" {_STAND_IN}{self.numbers[found[1]]} ", alternative)
        try:
            return read(text)
        except InputError:
            raise InputError("an alternative must be one whole expression") from None

    def add(self, head: int, term: Term) -> None:
        if term.name.startswith(_STAND_IN) and not term.arguments:
            self.renamings.setdefault(head, []).append(self._nonterminal(term))
            return
        if term.name.startswith(_STAND_IN):
            raise InputError("a nonterminal that is called must list only names of functions")
        symbol = self.known.get(term.name) if term.name else literal(term.value)
        if symbol is None:
            raise InputError(f'"{term.name}" is undefined: it is no variable and no function')
        if symbol.arity != len(term.arguments):
            raise InputError(f'"{term.name}" takes {symbol.arity} argument(s)')
        self.rules.append(Rule(head, symbol, tuple(map(self._nonterminal, term.arguments))))
        _limit(len(self.rules))

    def _nonterminal(self, term: Term) -> int:
        if term.name.startswith(_STAND_IN) and not term.arguments:
            return int(term.name.removeprefix(_STAND_IN))
        if term not in self.nested:
            self.nested[term] = len(self.numbers) + len(self.nested)
            self.add(self.nested[term], term)
        return self.nested[term]

    def without_renamings(self) -> list[Rule]:
        """A rule <a> ::= <b> gives way to copies of the rules of <b>."""
        own: dict[int, list[Rule]] = {}
        for rule in self.rules:
            own.setdefault(rule.head, []).append(rule)
        rules = list(self.rules)
        for head in self.renamings:
            reached = [head]
            for each in reached:
                reached += sorted(set(self.renamings.get(each, [])).difference(reached))
            rules += [rule._replace(head=head) for n in reached[1:] for rule in own.get(n, [])]
            _limit(len(rules))
        return list(dict.fromkeys(rules))


def _limit(count: int) -> None:
    if count > MOST_RULES:
        raise InputError(f"the limit is {MOST_RULES:,} rules")


def _finite(rules: list[Rule]) -> set[int]:
    finite: set[int] = set()
    while more := {rule.head for rule in rules if finite.issuperset(rule.body)} - finite:
        finite |= more
    return finite

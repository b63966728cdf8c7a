"""Formulas as text, in Python's syntax. Text is parsed and never executed."""

import ast
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from edacore import InputError
from edacore_gp.spaces.symbols import CONSTANT, LITERAL, NEGATIVE, VARIABLE, Symbol, number_text

T = TypeVar("T")
# A program in prefix order. Each symbol has a number: a variable's coefficient, or its own value.
Nodes = Sequence[tuple[Symbol, float]]

_LONGEST_TEXT = 200_000
_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(4, 9)
_INFIX = {"or": 1, "and": 2, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "**": _POWER}
_NOT = 3
_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
    ast.USub: "negative",
}


def fold(nodes: Nodes, combine: Callable[[Symbol, float, list[T]], T]) -> T:
    """Combine each node with the results of its arguments, from the leaves up."""
    stack: list[T] = []
    for symbol, value in reversed(nodes):
        stack.append(combine(symbol, value, [stack.pop() for _ in range(symbol.arity)]))
    return stack[0]


class _Text(NamedTuple):
    text: str
    binding: int
    is_number: bool = False

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def write(nodes: Nodes, scale: float, offset: float, merge_signs: bool) -> str:
    """`merge_signs` writes a + -2*x as a - 2*x, which is another tree of equal value."""

    def combine(symbol: Symbol, value: float, arguments: list[_Text]) -> _Text:
        if symbol.op == VARIABLE:
            return _times(value, _Text(symbol.name, _ATOM))
        if symbol.op in (CONSTANT, LITERAL):
            return _number(value)
        if symbol.name in _INFIX:
            return _infix(symbol.name, arguments[0], arguments[1], merge_signs)
        if symbol.name == "not":
            return _Text(f"not {arguments[0].within(_NOT)}", _NOT)
        if symbol.op == NEGATIVE and not arguments[0].is_number:
            return _times(-1, arguments[0])
        return _Text(f"{symbol.name}({', '.join(each.text for each in arguments)})", _ATOM)

    if scale == 0 or (len(nodes) == 1 and nodes[0][0].op == VARIABLE and nodes[0][1] == 0):
        return number_text(offset)
    body = _times(scale, fold(nodes, combine))
    return (_infix("+", body, _number(offset), True) if offset else body).text


def _number(value: float) -> _Text:
    return _Text(number_text(value), _SIGNED if value < 0 else _ATOM, True)


def _times(factor: float, term: _Text) -> _Text:
    if factor == 1:
        return term
    if factor == -1:
        return _Text(f"-{term.within(_POWER)}", _SIGNED)
    return _Text(f"{number_text(factor)}*{term.within(_POWER)}", _PRODUCT)


def _infix(name: str, left: _Text, right: _Text, merge_signs: bool) -> _Text:
    binding = _INFIX[name]
    if merge_signs and binding == _SUM and right.binding > _SUM and right.text.startswith("-"):
        name, right = "+" if name == "-" else "-", _Text(right.text[1:], right.binding)
    first = left.within(_ATOM if binding == _POWER else binding)
    # Python chains "and" and "or" from the left too, so equal binding needs no brackets there.
    gap = " " if binding <= _SUM else ""
    return _Text(f"{first}{gap}{name}{gap}{right.within(binding + 1)}", binding)


class Term(NamedTuple):
    """Parsed text: a name with its arguments, or a number, whose name is empty."""

    name: str
    arguments: tuple["Term", ...] = ()
    value: float = 1.0


def read(text: str) -> Term:
    """Parse a formula. Raises `InputError` if it is none."""
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"a formula may have {_LONGEST_TEXT:,} characters at most")
    try:
        return _term(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise InputError(
            f'"{text[:80]}" is not a formula of names, numbers, calls and + - * / ** and or not'
        ) from None


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Constant(value=int(number) | float(number)) if math.isfinite(number):
            return Term("", (), float(number))
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            return Term("", (), -_term(operand).value)
        case ast.Name(id=name):
            return Term(name)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return Term(name, tuple(map(_term, arguments)))
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return Term(_OPERATORS[type(op)], (_term(operand),))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return Term(_OPERATORS[type(op)], (_term(left), _term(right)))
        case ast.BoolOp(op=op, values=[first, *others]):
            chain = _term(first)
            for other in others:
                chain = Term(_OPERATORS[type(op)], (chain, _term(other)))
            return chain
    raise ValueError


def split_factor(term: Term) -> tuple[float, Term]:
    """A leading number and what it multiplies."""
    match term:
        case Term("*", (Term("", (), factor), rest)):
            return factor, rest
        case Term("negative", (rest,)):
            return -1.0, rest
    return 1.0, term


def split_offset(term: Term) -> tuple[float, Term]:
    """A trailing number and what it is added to."""
    match term:
        case Term("+" | "-" as sign, (rest, Term("", (), offset))):
            return (offset if sign == "+" else -offset), rest
    return 0.0, term

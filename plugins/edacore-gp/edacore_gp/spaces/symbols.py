"""What a node of a program can be."""

import inspect
import keyword
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# The interpreter's operations. Leaves come first.
VARIABLE, CONSTANT, LITERAL = range(3)
ADD, SUB, MUL, DIV, POW, MINIMUM, MAXIMUM = range(3, 10)
NEGATIVE, ABS, SQUARE, SQRT, EXP, LOG, SIN, COS, TANH = range(10, 19)
LESS, AND, OR, NOT, NAND, NOR, XOR, WHERE, OWN = range(19, 28)

# The columns of the table by which kernels know the symbols.
OP, ARITY, COLUMN = range(3)
MOST_ARGUMENTS = 8
CONSTANT_NAME = "const"


class Symbol(NamedTuple):
    """A function or a leaf: its name, the interpreter's operation, and NumPy's function."""

    name: str
    op: int
    arity: int = 0
    function: Any = None
    # A variable's position among the inputs, or a literal's value.
    operand: float = 0


def _nand(a: Any, b: Any) -> Any:
    return np.logical_not(np.logical_and(a, b))


def _nor(a: Any, b: Any) -> Any:
    return np.logical_not(np.logical_or(a, b))


BUILT_IN = {
    symbol.name: symbol
    for symbol in (
        Symbol("+", ADD, 2, np.add),
        Symbol("-", SUB, 2, np.subtract),
        Symbol("*", MUL, 2, np.multiply),
        Symbol("/", DIV, 2, np.divide),
        Symbol("**", POW, 2, np.power),
        Symbol("minimum", MINIMUM, 2, np.minimum),
        Symbol("maximum", MAXIMUM, 2, np.maximum),
        Symbol("negative", NEGATIVE, 1, np.negative),
        Symbol("abs", ABS, 1, np.abs),
        Symbol("square", SQUARE, 1, np.square),
        Symbol("sqrt", SQRT, 1, np.sqrt),
        Symbol("exp", EXP, 1, np.exp),
        Symbol("log", LOG, 1, np.log),
        Symbol("sin", SIN, 1, np.sin),
        Symbol("cos", COS, 1, np.cos),
        Symbol("tanh", TANH, 1, np.tanh),
        Symbol("less", LESS, 2, np.less),
        Symbol("and", AND, 2, np.logical_and),
        Symbol("or", OR, 2, np.logical_or),
        Symbol("not", NOT, 1, np.logical_not),
        Symbol("nand", NAND, 2, _nand),
        Symbol("nor", NOR, 2, _nor),
        Symbol("xor", XOR, 2, np.logical_xor),
        Symbol("where", WHERE, 3, np.where),
    )
}


def is_name(text: str) -> bool:
    """Whether a formula can hold this text as a name of the user's."""
    plain = text.isidentifier() and unicodedata.normalize("NFKC", text) == text
    return plain and not keyword.iskeyword(text) and text not in (*BUILT_IN, CONSTANT_NAME)


def own_symbol(function: Callable[..., Any]) -> Symbol:
    """A user's function, whose arity is its number of required arguments."""
    name = getattr(function, "__name__", "")
    if name in BUILT_IN and BUILT_IN[name].function is function:
        return BUILT_IN[name]
    if not is_name(name):
        raise ValueError(f"{function!r} needs a name of its own: define it with def")
    if isinstance(function, np.ufunc):
        return Symbol(name, OWN, function.nin, function)
    parameters = inspect.signature(function).parameters.values()
    arity = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
    if arity > MOST_ARGUMENTS or any(p.kind == p.VAR_POSITIONAL for p in parameters):
        raise ValueError(f"{name} must take a fixed number of arguments, {MOST_ARGUMENTS} at most")
    return Symbol(name, OWN, arity, function)


def number_text(value: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def literal(value: float) -> Symbol:
    """A leaf for a fixed number in a grammar."""
    return Symbol(number_text(value), LITERAL, operand=value)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_gp import Programs
from edacore_gp.kernels.trees import census, numbers_of
from edacore_gp.spaces.symbols import BUILT_IN

GRAMMAR = """
# Sums of products, in which only y occurs under a function.
<sum>  ::= <term> | <sum> <sign> <term>
<sign> ::= "+" | "-"
<term> ::= const * x
         | x ** 2
         | <wave>(<term2>) * <term>
<wave> ::= sin | cos
<term2> ::= y | (2 * y)
"""
SEEDS = st.integers(0, 2**32)


def in_grammar(nodes):
    """The same language, written out by hand."""
    names = [symbol.name for symbol, _ in nodes]

    def take(*wanted):
        found = names[: len(wanted)] == list(wanted)
        del names[: len(wanted) * found]
        return found

    def term():
        if take("*", "const", "x") or take("**", "x", "2"):
            return True
        waves = take("*", "sin") or take("*", "cos")
        return waves and (take("y") or take("*", "2", "y")) and term()

    def total():
        return total() and term() if take("+") or take("-") else term()

    return total() and not names


@pytest.mark.parametrize("preset", ["auto", "pipe", "ecgp", "sggp", "peel", "gmpe"])
def test_every_sample_is_in_the_grammar_and_within_the_limits(preset):
    space = Programs([], ["x", "y"], constants=(1, 3), grammar=GRAMMAR, max_size=21, max_depth=6)
    seen = []

    def objective(program):
        seen.append(program)
        return -program.size + abs(program(0.3, 0.4))

    eda.minimize(objective, space, algorithm=preset, seed=0, max_evaluations=1200)
    assert all(in_grammar(each.nodes) for each in seen)
    assert 15 < max(each.size for each in seen) <= 21
    assert census(space.encode(seen), space.tables).depth.max() == 5


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ("<e> ::= x | <e> + <t>", "<t> is used by <e> but never defined"),
        ("<e> ::= x | foo(<e>)", '"foo" is undefined'),
        ("<e> ::= x | z", '"z" is undefined'),
        ("<e> ::= x | const", "give constants="),
        ("<e> ::= x | <a>\n<a> ::= sin(<b>)\n<b> ::= <a>", "no finite derivation for <a>, <b>"),
        ("<e> ::= <e>", "no finite derivation for <e>"),
        ("<e> ::= x | sin(x, x)", "takes 1 argument"),
        ("<e> ::= x | <e> +", "one whole expression"),
        ("<e> ::= x |", "empty alternative"),
        ("e = x", "line 1"),
        ("<e> ::= __import__('os').getcwd()", "one whole expression"),
        ("<e> ::= " + "sin(" * 12 + "x" + ")" * 12, "no program fits"),
    ],
)
def test_a_faulty_grammar_is_refused_by_name(grammar, message):
    with pytest.raises(eda.ConfigError, match=message):
        Programs(grammar=grammar)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"functions": ["plus"]}, 'unknown function "plus"'),
        ({"functions": [lambda a: a]}, "needs a name"),
        ({"functions": ["+", "+"]}, "given twice"),
        ({"inputs": ["a b"]}, "must be a Python name"),
        ({"functions": ["+"], "inputs": []}, "needs leaves"),
        ({"constants": (1, 0)}, "low not above high"),
        ({"functions": ["+"], "grammar": "<e> ::= x"}, "does not use it"),
        ({"max_size": 10**9}, "max_size"),
    ],
)
def test_a_faulty_space_is_refused(options, message):
    with pytest.raises(eda.ConfigError, match=message):
        Programs(**options)


@pytest.mark.parametrize("text", ["x +", "y", "x*x", "2", "sin(x, x)", "x + x + x + x", "x.real"])
def test_a_formula_outside_the_space_is_refused(text):
    with pytest.raises(eda.InputError):
        Programs(["+", "sin"], max_size=5).parse(text)


def test_a_formula_outside_the_grammar_is_refused():
    space = Programs([], ["x", "y"], constants=(1, 3), grammar=GRAMMAR)
    assert str(space.parse("sin(2*y) * (1.5*x) + x**2")) == "sin(2*y)*(1.5*x) + x**2"
    with pytest.raises(eda.InputError, match="not in the grammar"):
        space.parse("sin(x) * (1.5*x)")


@given(SEEDS)
def test_text_gives_the_same_genome_back(seed):
    space = Programs(list(BUILT_IN), ["x", "größe"], constants=(-2, 2))
    genomes = space.random(20, np.random.default_rng(seed))
    assert np.array_equal(space.encode([str(each) for each in space.decode(genomes)]), genomes)


@given(SEEDS)
def test_text_with_coefficients_is_the_same_function_in_numpy_and_on_reading(seed):
    rng = np.random.default_rng(seed)
    functions = ["+", "-", "*", "/", "negative", "sin", "square"]
    space = Programs(functions, ["x", "y"], constants=(-2, 2), coefficients=(1, 1))
    genomes, (x, y) = space.random(20, rng), rng.uniform(1, 2, (2, 5))
    numbers_of(genomes)[:] *= rng.choice([1, -1, 2.5, -0.3], numbers_of(genomes).shape)
    genomes[:, -2:] = rng.choice([1, -1, 0, -2.5], (20, 2))
    for program in space.decode(genomes):
        if np.isfinite(values := program.with_numpy([x, y])).all():
            assert np.allclose(eval(str(program), vars(np) | {"x": x, "y": y}), values)
            assert np.allclose(space.parse(str(program)).with_numpy([x, y]), values)


def test_own_functions_take_and_give_any_values():
    def twice(text):
        return text + text

    def joined(left, right):
        return left + right

    def objective(program):
        text = program("a", b="b")
        return sum(p != q for p, q in zip(text, "abab", strict=False)) + abs(len(text) - 4)

    space = Programs([twice, joined], ["a", "b"], max_size=4)
    result = eda.minimize(objective, space, seed=0, target=0)
    assert str(result.x) == "twice(joined(a, b))"
    with pytest.raises(TypeError, match=r"\(a, b\)"):
        result.x("a")


def test_sympy_has_the_same_values():
    sympy = pytest.importorskip("sympy")
    space = Programs(list(BUILT_IN), ["x", "E"], constants=(0.5, 2), max_size=7)
    point = {sympy.Symbol("x"): 0.7, sympy.Symbol("E"): 1.3}
    programs = space.decode(space.random(150, np.random.default_rng(0)))
    logic = {"and", "or", "not", "nand", "nor", "xor", "where", "less"}
    checked = 0
    for program in programs:
        if np.isfinite(value := program(0.7, 1.3)) and not logic & {
            s.name for s, _ in program.nodes
        }:
            assert float(program.to_sympy().subs(point)) == pytest.approx(value)
            checked += 1
    assert checked > 30
    assert str(space.parse("not x or E").to_sympy()) == "E | ~x"
    assert space.parse("where(less(x, E), 3, 2)").to_sympy().subs(point) == 3

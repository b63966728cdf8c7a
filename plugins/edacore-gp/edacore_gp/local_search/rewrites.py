"""Simpler programs that may have the same values as a given one. A fit then decides."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from edacore import Array, Genomes
from edacore_gp.kernels.interpreter import outputs
from edacore_gp.kernels.trees import census, numbers_of
from edacore_gp.spaces.programs import Programs
from edacore_gp.spaces.symbols import COLUMN, CONSTANT_NAME, OP, VARIABLE

# A subtree gives way only to those that start within so many nodes of it.
_FURTHEST_HOIST = 32
_MOST_WAVES = 8
_MOST_PAIRS = 128
_SWAPS = ("sin", "cos"), ("cos", "sin"), ("+", "-"), ("-", "+")


def simpler(genome: Array, space: Programs, columns: Array) -> Iterator[Genomes]:
    """Batches of programs with fewer nodes, or as many but fewer inputs; the likeliest first."""
    spans = census(genome[None], space.tables).size
    # A row for each node: its symbol and its number.
    nodes = np.column_stack([genome[: len(spans)], numbers_of(genome)[: len(spans)]])
    yield _genomes(_hoisted(nodes, spans, 0), space)
    yield _genomes(_with_monomials(nodes, spans, space, columns), space)
    yield _genomes(_cancelled(nodes, space), space)
    yield _genomes(_without_phases(nodes, spans, space), space)


def _genomes(variants: Iterator[Array], space: Programs) -> Genomes:
    """Those of these lists of nodes that are programs of the space."""
    listed = list(variants)
    genomes = space.tables.blank(len(listed))
    for genome, nodes in zip(genomes, listed, strict=True):
        genome[: len(nodes)], numbers_of(genome)[: len(nodes)] = nodes.T
    valid: Genomes = genomes[census(genomes, space.tables).valid]
    return valid


def _hoisted(nodes: Array, spans: Array, top: int) -> Iterator[Array]:
    """A subtree at or under `top` gives way to a subtree of its own."""
    for node, span in enumerate(spans[top : top + spans[top]], top):
        for inner in range(node + 1, node + min(span, _FURTHEST_HOIST)):
            yield nodes[np.r_[:node, inner : inner + spans[inner], node + span : len(nodes)]]


def _inputs(nodes: Array, space: Programs) -> Array:
    """The indices of the nodes that are inputs."""
    return np.flatnonzero(space.tables.symbols[nodes[:, 0].astype(int), OP] == VARIABLE)


def _with_monomials(nodes: Array, spans: Array, space: Programs, columns: Array) -> Iterator[Array]:
    """A subtree gives way to the product of whole powers of its inputs that is most like it.

    That may be a constant, as for exp(2e-17*x).
    """
    for node in np.flatnonzero(spans > 1):
        subtree, genome = nodes[node : node + spans[node]], space.tables.blank(1)[0]
        genome[: len(subtree)], numbers_of(genome)[: len(subtree)] = subtree.T
        codes = np.unique(subtree[_inputs(subtree, space), 0]).astype(int)
        values = outputs(genome, space.tables.symbols, columns)
        inputs = columns[space.tables.symbols[codes, COLUMN]].T
        usable = np.isfinite(values) & (values != 0) & inputs.all(axis=1)
        values, inputs = values[usable], inputs[usable]
        design = np.column_stack([np.log(np.abs(inputs)), np.ones(len(values))])
        powers = np.rint(np.linalg.lstsq(design, np.log(np.abs(values)), rcond=None)[0][:-1])
        if len(values) and np.abs(powers).sum() < len(subtree):
            with np.errstate(all="ignore"):
                factor = np.median(values / (inputs**powers).prod(axis=1))
            monomial = _monomial(factor, codes, powers.astype(int), space)
            if len(monomial) < len(subtree) and (monomial[:, 0] >= 0).all():
                yield np.vstack([nodes[:node], monomial, nodes[node + len(subtree) :]])


def _monomial(factor: float, codes: Array, powers: Array, space: Programs) -> Array:
    """The nodes of one quotient of products. A symbol that the space lacks is -1."""
    times, over, constant = (space.codes.get(name, -1) for name in ("*", "/", CONSTANT_NAME))
    above, below = (codes.repeat(np.maximum(sign * powers, 0)).tolist() for sign in (1, -1))
    if not above or not (space.coefficients or np.isclose(factor, 1)):
        above.insert(0, constant)
    head = [over] * bool(below) + [times] * (len(above) - 1)
    symbols = [*head, *above, *[times] * (len(below) - 1), *below]
    numbers = np.array([float(symbol not in (times, over)) for symbol in symbols])
    numbers[len(head)] = factor if space.coefficients or above[0] == constant else 1
    return np.column_stack([symbols, numbers])


def _cancelled(nodes: Array, space: Programs) -> Iterator[Array]:
    """Two uses of one input give way to their factors, as in z*sin(y)/(z*x)."""
    pairs = [
        [a, b] for a, b in combinations(_inputs(nodes, space), 2) if nodes[a, 0] == nodes[b, 0]
    ]
    for pair in pairs[:_MOST_PAIRS] if CONSTANT_NAME in space.codes else ():
        variant = nodes.copy()
        variant[pair, 0] = space.codes[CONSTANT_NAME]
        yield variant


def _without_phases(nodes: Array, spans: Array, space: Programs) -> Iterator[Array]:
    """Hoists in variants such as sin for cos and - for +, which a phase may stand for."""
    codes, symbols = space.codes, nodes[:, 0]
    swaps = {codes[a]: codes[b] for a, b in _SWAPS if a in codes and b in codes}
    waves = np.flatnonzero(np.isin(symbols, [codes.get("sin", -1), codes.get("cos", -1)]))
    signs = np.flatnonzero(np.isin(symbols, [codes.get("+", -1), codes.get("-", -1)]))
    for wave in waves[:_MOST_WAVES]:
        nearest: list[list[int]] = signs[signs < wave][-2:, None].tolist()
        for sign in [[], *nearest]:
            for changed in ([*sign], [wave, *sign]):
                variant = nodes.copy()
                variant[changed, 0] = [swaps.get(int(code), code) for code in symbols[changed]]
                yield from _hoisted(variant, spans, wave + 1)

"""Simulated annealing of a quadratic function of bits, on many solutions in vector lanes."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from edacore import Array, Genomes, Problem, Structure
from edacore.kernels import LANES, Couplings, Word, jit, random_bits
from edacore_bn.local_search.structured.pair_flips import flip_pairs
from edacore_bn.local_search.structured.quadratic import QuadraticSearch, cost_couplings, descend
from edacore_bn.local_search.walk import Walk

# Temperatures, in root mean squares of what a flip changes in a random solution.
_HOT, _COLD = 0.3, 0.04
_QUENCHES, _SHORT_COOLING = 2, 4
# The integers must hold a typical coupling to this many steps.
_LEAST_RESOLUTION = 64
# The costs of flips are read in so many local optima. A gap this wide among them sets some apart.
_PROBES, _GAP = 4, 5.0
# Flips of pairs that gain less than this, in the unit of temperatures, are far too fine for it.
_FAINT = 0.004
# A flip's cost is felt between these fractions of it, and temperatures fall by this ratio.
_THAWED, _FROZEN, _RUNG = 0.5, 0.1, 0.8
# A sweep takes its random bars from this many, and they from a stock several times as large.
_BARS, _STOCK = 512, 4096


class Scaled(NamedTuple):
    """Costs in whole numbers, of which a field and a bar each take at most `most`."""

    couplings: Couplings
    most: float


class Plan(NamedTuple):
    """What the annealer keeps of a problem."""

    scaled: Scaled
    # Logarithms of temperatures, between each two of which it spends as many sweeps.
    ladder: Array
    # The true costs, the least gain that counts in them, and the descents that follow in them.
    true: Couplings
    least: float
    is_rounded: bool
    needs_pairs: bool


class Annealing(QuadraticSearch, Walk[Plan]):
    """Metropolis sweeps at falling temperatures, for a quadratic function of bits.

    It starts hot, so it forgets most of the solution that it is given. Where penalties dwarf the
    other terms, it goes on cooling at the scale of those, and ends with flips of pairs.
    """

    perturbs = True
    together = LANES
    most_reads = 2**27

    def memory(self, problem: Problem, population: int) -> float:
        return 4 * LANES * problem.space.width

    def prepare(self, problem: Problem) -> tuple[Plan, int]:
        assert problem.structure is not None
        unit = max(len(problem.structure.origins), problem.space.width)
        return plan(problem.structure, problem.sign), unit

    def walk(self, genomes: Genomes, prepared: Plan, allowance: int, key: Word) -> int:
        scaled, ladder, true, least, is_rounded, needs_pairs = prepared
        linear, _, _, weights = scaled.couplings
        each = len(weights) + len(linear)
        sweeps = max(1, allowance // each)
        if needs_pairs:  # slow cooling cannot show it what pairs decide, but more starts can
            sweeps = min(sweeps, int(_SHORT_COOLING * sweeps**0.5))
        rungs = np.linspace(0, len(ladder) - 1, sweeps)
        cooling = np.exp(np.interp(rungs, np.arange(len(ladder)), ladder))
        temperatures = np.append(cooling, np.zeros(_QUENCHES))
        masks = np.zeros((len(linear), LANES), linear.dtype)
        masks[:, : len(genomes)] -= genomes.T
        stock = np.random.default_rng(key).standard_exponential(_STOCK, np.float32)
        anneal(masks, scaled, temperatures, stock, key, np.empty(_BARS + LANES, linear.dtype))
        genomes[:] = masks[:, : len(genomes)].T != 0
        reads = descend(genomes, true, least).sum() if is_rounded else 0
        if needs_pairs:
            reads += flip_pairs(genomes, true, least, np.empty(len(linear)))
        return len(temperatures) * each + int(reads) // len(genomes)


def plan(structure: Structure, sign: float) -> Plan:
    """The temperatures for a quadratic structure, and its costs in the narrowest fit integers."""
    assert structure.quadratic is not None
    true, sources = cost_couplings(structure, sign), structure.graph.sources
    size, weights = len(true.linear), true.weights.astype(float)
    # Rounding the mean field, not `linear`, keeps any symmetry between zeros and ones.
    mean = true.linear + np.bincount(sources, weights, size) / 2
    largest = (np.abs(mean) + np.bincount(sources, np.abs(weights), size) / 2).max() or 1.0
    squares = (mean / largest) ** 2 + np.bincount(sources, (weights / largest) ** 2, size) / 4
    flips, pair_gains = (each / largest for each in _probe(true, sources, structure.rounding))
    ladder = _ladder(spread := np.sqrt(squares).mean() or 1.0, flips)
    needs_pairs = bool((pair_gains < _FAINT * spread).sum() > len(pair_gains) / 4)
    typical = np.median(np.abs(weights[weights != 0])) / largest if weights.any() else 1.0
    finest = min(typical / _LEAST_RESOLUTION, np.exp(ladder[-1]))
    bits = next((bits for bits in (16, 32) if finest * 2 ** (bits - 3) >= 1), 64)
    most = 2 ** min(bits - 2, 52) - 1
    exponent = int(np.floor(np.log2(0.9 * most) - np.log2(largest)))
    halves, mean = np.ldexp(weights, exponent - 1), np.ldexp(mean, exponent)
    is_rounded = (halves != np.rint(halves)).any() or (mean != np.rint(mean)).any()
    halves, dtype = np.rint(halves), f"int{bits}"
    whole = np.rint(mean) - np.bincount(sources, halves, size)
    couplings = true._replace(linear=whole.astype(dtype), weights=(2 * halves).astype(dtype))
    ladder += np.log(np.ldexp(largest, exponent))
    scaled = Scaled(couplings, float(most))
    return Plan(scaled, ladder, true, structure.rounding, bool(is_rounded), needs_pairs)


def _probe(couplings: Couplings, sources: Array, rounding: float) -> tuple[Array, Array]:
    """In a few local optima: the costs of flips, ascending, and the gains of pairs that gain."""
    linear, _, neighbours, weights = couplings
    optima = np.random.default_rng(0).integers(2, size=(_PROBES, len(linear)), dtype=np.uint8)
    descend(optima, couplings, rounding)
    fields = [linear + np.bincount(sources, weights * x[neighbours], len(x)) for x in optima]
    costs, signs = np.abs(fields), 2 * optima.view(np.int8) - 1
    gains = (
        -weights * (signs[:, sources] * signs[:, neighbours])
        - costs[:, sources]
        - costs[:, neighbours]
    )
    return np.sort(costs[costs > rounding]), gains[gains > 2 * rounding]


def _ladder(spread: float, flips: Array) -> Array:
    """From hot to cold; and further, where many flips or a class of them would still be free."""
    hot, cold = _HOT * spread, _COLD * spread
    lower, upper = flips[_PROBES - 1 : -1], flips[_PROBES:]
    has_gap = ((upper > _GAP * lower) & (lower < hot)).any()
    if not has_gap and (flips < cold).sum() <= len(flips) / 10:
        return np.log([hot, cold])
    ladder = np.arange(np.log(hot), np.log(min(cold, _FROZEN * flips[0])), np.log(_RUNG))
    heats = np.exp(ladder)
    felt = np.searchsorted(flips, heats / _FROZEN) > np.searchsorted(flips, heats / _THAWED)
    return np.asarray(ladder[felt | (heats >= cold)])


@jit(_nrt=False)
def anneal(
    masks: Array, costs: Scaled, temperatures: Array, stock: Array, key: Word, bars: Array
) -> None:
    """A mask is -1 for a one. A flip is made if it costs at most its bar."""
    linear, starts, neighbours, weights = costs.couplings
    for sweep in range(len(temperatures)):
        stream = random_bits(key, sweep)
        draws = stock[np.int64(stream % np.uint64(_STOCK - _BARS - LANES)) :]
        heat, most = np.float32(temperatures[sweep]), np.float32(costs.most - 1)
        for i in range(np.uint64(len(bars))):
            bars[i] = min(heat * draws[i], most)
        for variable in range(len(masks)):
            own = bars[np.int64(random_bits(stream, variable) % np.uint64(_BARS)) :]
            edges = slice(starts[variable], starts[variable + 1])
            _update(
                masks[variable], linear[variable], own, masks, neighbours[edges], weights[edges]
            )


def _update_lanes(
    _: Any, own: Any, linear: Any, bars: Any, masks: Any, neighbours: Any, weights: Any
) -> Any:
    """`own = -(linear + (bars ^ ~own) + sum(weights & masks[neighbours]) < 0)`, in every lane.

    Written with vector types, since loops would store and reload the sum at every neighbour.
    The bar is added for a one; for a zero it is taken off, with one more.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        own, bars, masks, neighbours, weights = (
            context.make_array(signature.args[i])(context, builder, args[i])
            for i in (0, 2, 3, 4, 5)
        )
        vector, align = ir.VectorType(args[1].type, LANES), args[1].type.width // 8

        def lanes(array: Any) -> Any:
            return builder.bitcast(array.data, vector.as_pointer())

        def spread(number: Any) -> Any:
            first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        zeros = builder.xor(builder.load(lanes(own), align=align), spread(args[1].type(-1)))
        bar = builder.xor(builder.load(lanes(bars), align=align), zeros)
        total = cgutils.alloca_once_value(builder, builder.add(spread(args[1]), bar))
        with cgutils.for_range(builder, weights.nitems) as loop:
            other = builder.load(builder.gep(neighbours.data, [loop.index]))
            mask = builder.load(builder.gep(lanes(masks), [other]), align=align)
            weight = spread(builder.load(builder.gep(weights.data, [loop.index])))
            builder.store(builder.add(builder.load(total), builder.and_(mask, weight)), total)
        negative = builder.icmp_signed("<", builder.load(total), vector(None))
        builder.store(builder.sext(negative, vector), lanes(own), align=align)

    return types.void(own, linear, bars, masks, neighbours, weights), generate


_update = intrinsic(_update_lanes)

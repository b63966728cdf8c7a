"""Simulated annealing of a quadratic function of bits, on many solutions in vector lanes."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from edacore import Array, Genomes, Problem, Quadratic, Structure, Unfit
from edacore.kernels import LANES, Couplings, Word, jit, random_bits
from edacore_bn.local_search.walk import Walk

# Temperatures, in root mean squares of what a flip changes in a random solution.
_HOT, _COLD = 0.3, 0.04
_QUENCHES = 2
# 16 bits must hold a typical coupling to this many steps, or else 32 are used.
_LEAST_RESOLUTION = 64
# A sweep takes its random bars from this many, and they from a stock several times as large.
_BARS, _STOCK = 512, 4096


class Scaled(NamedTuple):
    """Costs in whole numbers, of which a field and a bar each take at most `most`."""

    couplings: Couplings
    spread: float
    most: float


class Annealing(Walk[Scaled]):
    """Metropolis sweeps at falling temperatures, for a quadratic function of bits.

    It starts hot, so it forgets most of the solution that it is given.
    """

    spaces = ("binary",)
    needs = (Structure,)
    offers = ("perturbs",)
    together = LANES
    most_reads = 2**27

    def check(self, problem: Problem) -> None:
        if problem.structure is None or problem.structure.quadratic is None:
            raise Unfit('"annealing" needs a structure whose terms have at most two bits')

    def memory(self, problem: Problem, population: int) -> float:
        return 4 * LANES * problem.space.width

    def prepare(self, problem: Problem) -> tuple[Scaled, int]:
        assert problem.structure is not None
        assert problem.structure.quadratic is not None
        unit = max(len(problem.structure.origins), problem.space.width)
        return scaled(problem.structure.quadratic, problem.sign), unit

    def walk(self, genomes: Genomes, prepared: Scaled, allowance: int, key: Word) -> int:
        linear, _, _, weights = prepared.couplings
        each = len(weights) + len(linear)
        cooling = np.linspace(np.log(_HOT), np.log(_COLD), max(1, allowance // each))
        temperatures = np.append(prepared.spread * np.exp(cooling), np.zeros(_QUENCHES))
        masks = np.zeros((len(linear), LANES), linear.dtype)
        masks[:, : len(genomes)] -= genomes.T
        stock = np.random.default_rng(key).standard_exponential(_STOCK, np.float32)
        anneal(masks, prepared, temperatures, stock, key, np.empty(_BARS + LANES, linear.dtype))
        genomes[:] = masks[:, : len(genomes)].T != 0
        return len(temperatures) * each


def scaled(quadratic: Quadratic, sign: float) -> Scaled:
    _, linear, graph, weights = quadratic
    sources, size = graph.sources, graph.size
    # Rounding the mean field, not `linear`, keeps any symmetry between zeros and ones.
    mean = linear + np.bincount(sources, weights, size) / 2
    largest = (np.abs(mean) + np.bincount(sources, np.abs(weights), size) / 2).max() or 1.0
    spread = np.sqrt(mean**2 + np.bincount(sources, weights**2, size) / 4).mean()
    typical = np.median(np.abs(weights)) if len(weights) else largest
    dtype = np.int16 if typical / largest * 2**13 >= _LEAST_RESOLUTION else np.int32
    most = np.iinfo(dtype).max // 2
    scale = 2.0 ** np.floor(np.log2(0.9 * most / largest))
    halves = np.rint(sign * scale * weights / 2)
    whole = np.rint(sign * scale * mean) - np.bincount(sources, halves, size)
    couplings = Couplings(
        whole.astype(dtype), graph.starts, graph.neighbours, (2 * halves).astype(dtype)
    )
    return Scaled(couplings, float(scale * spread), float(most))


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
            bars[i] = np.int32(min(heat * draws[i], most))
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

"""Offspring that are tours cut at related edges, and joined again by the edge histogram."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Genomes, Population, Sampler
from edacore.kernels import Word, below, inline, jit, parallel_for, random_bits, random_key, uniform
from edacore_perm.kernels.candidates import roads_of
from edacore_perm.kernels.tally import Tally, count_of, draw_other
from edacore_perm.samplers.template import template_rows
from edacore_shared.kernels.moves import copy, locate, signed, wrapped

_NEIGHBOURS = 8
_LONGEST_STROLL = 6
_LONGEST_LEAP = 30


class Bench(NamedTuple):
    template: Array
    places: Array
    # A cut at place c removes the edge to place c + 1. Piece i ends at cut i + 1.
    cuts: Array
    pieces: Array


class Rejoin(Sampler):
    """Cuts each member where the edge histogram knows other edges, and joins the pieces by it.

    The edges that change lie along one walk, which leaves little to do for a local search.
    """

    spaces = ("permutation",)
    needs = ("edge-counts",)

    cuts: int = Field(60, ge=4, le=1000, description="The most edges that are cut; at least 4 are.")

    def sample(
        self, distribution: Any, count: int, population: Population, context: Context
    ) -> Genomes:
        rng, size = context.rng, context.space.width
        genomes = population.genomes[template_rows(population, count, rng)]
        near = np.empty((0, 0), np.int32)
        if "travel-costs" in context.problem.data:
            near = roads_of(context, _NEIGHBOURS).neighbours
        learned, key = (distribution.tally, distribution.symmetric), random_key(rng)

        def piece(start: int, stop: int) -> None:
            _rejoin(start, stop, genomes, *learned, near, new_bench(size, self.cuts), key)

        parallel_for(piece, count, item_ns=1000 + 3 * size)
        return genomes


def new_bench(size: int, cuts: int) -> Bench:
    long, short = np.empty((2, size), np.int32), np.empty((2, cuts), np.int64)
    return Bench(long[0], long[1], short[0], short[1])


@jit(_nrt=False)
def _rejoin(
    start: int,
    stop: int,
    tours: Genomes,
    tally: Tally,
    symmetric: bool,
    near: Array,
    bench: Bench,
    key: Word,
) -> None:
    for row in range(start, stop):
        wanted = 4 + below(key, -1 - row, len(bench.cuts) - 3)
        rejoin_row(tours[row], tally, symmetric, near, wanted, bench, random_bits(key, row))


@jit(_nrt=False)
def rejoin_row(
    tour: Array, tally: Tally, symmetric: bool, near: Array, wanted: int, bench: Bench, key: Word
) -> None:
    copy(tour, bench.template)
    locate(tour, bench.places)
    count = _cut(tally, symmetric, near, min(wanted, len(tour)), bench, random_bits(key, 0))
    _join(tour, tally, symmetric, count, bench, random_bits(key, 1))


@inline
def _at(bench: Bench, place: int) -> Word:
    return signed(bench.template[wrapped(place, len(bench.template))])


@inline
def _cut(tally: Tally, symmetric: bool, near: Array, wanted: int, bench: Bench, key: Word) -> Word:
    """Walk by turns over an edge of the template, which is cut, and another of the histogram."""
    size, count, learned = len(bench.template), signed(0), False
    city = below(key, -1, size)
    for step in range(4 * wanted):
        draws, place = random_bits(key, step), signed(bench.places[city])
        behind, ahead = _at(bench, place - 1), _at(bench, place + 1)
        # The rarer of the city's two edges is the likelier to go.
        odds = count_of(tally, city, behind) ** 2, count_of(tally, city, ahead) ** 2
        forward = symmetric and uniform(draws, 0) * (odds[0] + odds[1] + 1) < odds[0] + 0.5
        fresh = _enlist(bench.cuts, count, place if forward else wrapped(place - 1, size))
        count += fresh
        if count == wanted or (learned and not fresh and count > 1):  # or the walk has closed
            break
        place = wrapped(place + (1 if forward else -1), size)
        loose, ahead = _at(bench, place), _at(bench, place + 1)
        behind = _at(bench, place - 1) if symmetric else ahead
        city = draw_other(tally, loose, behind, ahead, uniform(draws, 1))
        learned = city >= 0
        if not learned:
            city = _stroll(near, bench, loose, random_bits(draws, 2))
    return count


@inline
def _stroll(near: Array, bench: Bench, city: Word, key: Word) -> Word:
    """A city nearby: among neighbours where the problem shows them, or else along the tour."""
    size = len(bench.template)
    if len(near) == 0 or size <= 2 * _NEIGHBOURS:
        return _at(bench, bench.places[city] + 1 + below(key, 0, min(size, _LONGEST_LEAP)))
    for step in range(1 + below(key, -1, _LONGEST_STROLL)):
        city = signed(near[city, below(key, step, _NEIGHBOURS)])
    return city


@inline
def _enlist(cuts: Array, count: int, cut: int) -> bool:
    """Insert into the ascending cuts, unless it is among them."""
    for i in range(count):
        if cuts[i] == cut:
            return False
    while count > 0 and cuts[count - 1] > cut:
        cuts[count] = cuts[count - 1]
        count -= 1
    cuts[count] = cut
    return True


@inline
def _join(tour: Array, tally: Tally, symmetric: bool, count: int, bench: Bench, key: Word) -> None:
    """Append piece after piece, by the counts of the new edges. A cut edge is a last resort."""
    size, pieces = len(tour), bench.pieces
    for i in range(count):
        pieces[i] = i
    # The piece that passes the end stays in its place, for objectives to which places matter.
    slot, backwards, place = count - 1, False, bench.cuts[count - 1]
    for left in range(count - 1, -1, -1):
        first, last = _ends(bench, pieces[slot], count)
        pieces[slot], direction = pieces[left], -1 if backwards else 1
        for step in range(wrapped(last - first, size) + 1):
            place = wrapped(place + 1, size)
            tour[np.uint64(place)] = _at(bench, (last if backwards else first) + step * direction)
        end, total = signed(tour[place]), 0.0
        severed = wrapped((first if backwards else last) + direction, size)
        for option in range(left * (1 + symmetric)):
            entry = _ends(bench, pieces[option % left], count)[option // left]
            weight = count_of(tally, end, _at(bench, entry)) + tally.bias
            weight *= 1e-12 if entry == severed else 1.0
            total += weight
            if uniform(key, 2 * count * left + option) * total <= weight:
                slot, backwards = option % left, option >= left


@inline
def _ends(bench: Bench, piece: int, count: int) -> tuple[int, int]:
    first = wrapped(bench.cuts[piece] + 1, len(bench.template))
    return first, bench.cuts[wrapped(piece + 1, count)]

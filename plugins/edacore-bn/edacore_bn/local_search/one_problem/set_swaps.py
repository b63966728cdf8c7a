"""Tabu search for a large independent set, which serves cliques and vertex covers."""

from typing import ClassVar, NamedTuple

import numpy as np

from edacore import Array, Genomes, Graph, Problem
from edacore.kernels import Word, below, inline, jit
from edacore_bn.kernels.bags import bag_draw, bag_set, bag_size, new_bag
from edacore_bn.kernels.sweep import copy_row
from edacore_bn.local_search.walk import Walk
from edacore_shared.facts import CoverEdges, ExclusivePairs

_TENURE = 10
_TRIES = 6
# A vertex is forced in about once in this many steps for each member of the set.
_CALM = 4


class _Search(NamedTuple):
    starts: Array
    neighbours: Array
    chosen: Array
    blockers: Array  # each vertex's chosen neighbours
    barred_until: Array
    free: Array
    swappable: Array


class SetSwaps(Walk[Graph]):
    """Grows a set without exclusive pairs by adding and swapping, with a short tabu list."""

    spaces = ("binary",)
    needs: ClassVar[tuple[type[ExclusivePairs | CoverEdges]]] = (ExclusivePairs,)
    member: ClassVar[int] = 1

    def prepare(self, problem: Problem) -> tuple[Graph, int]:
        graph = Graph.from_edges(problem.space.width, problem.fact(self.needs[0]).edges)
        return graph, graph.size + len(graph.neighbours) // 2

    def walk(self, genomes: Genomes, prepared: Graph, allowance: int, key: Word) -> int:
        size, best = prepared.size, genomes[0] == self.member
        counts = np.zeros(size, bool), np.zeros(size, np.int32), np.zeros(size, np.int64)
        search = _Search(
            prepared.starts, prepared.neighbours, *counts, new_bag(size), new_bag(size)
        )
        reads = _search(best, search, allowance, key)
        genomes[0] = best == self.member
        return reads


class CoverSwaps(SetSwaps):
    """Shrinks a vertex cover, by the same search on the vertices that it leaves out."""

    needs = (CoverEdges,)
    member = 0


@jit(_nrt=False)
def _search(best: Array, search: _Search, allowance: int, key: Word) -> int:
    """Start from `best`, keep the largest independent set there, and return the reads."""
    reads, members = len(best), 0
    for vertex in range(len(best)):
        _file(search, vertex)
    for vertex in range(len(best)):
        if best[vertex] and search.blockers[vertex] == 0:
            reads, members = reads + _toggle(search, vertex), members + 1
    record, step = -1, 0
    while True:
        step += 1
        if members > record and (bag_size(search.free) == 0 or reads >= allowance):
            record = members
            copy_row(search.chosen, best)
        if reads >= allowance or members == len(best):
            return reads
        vertex, counter = _choose(search, members, step, key), -step
        reads += _TRIES
        if search.chosen[vertex]:
            continue
        edge = search.starts[vertex]
        while search.blockers[vertex]:
            other, edge = np.int64(search.neighbours[edge]), edge + 1
            if search.chosen[other]:
                reads, members = reads + _toggle(search, other), members - 1
                search.barred_until[other] = step + 2 + below(key, counter, _TENURE)
        reads, members = reads + _toggle(search, vertex), members + 1


@inline
def _choose(search: _Search, members: int, step: int, key: Word) -> Word:
    """A free vertex, or else one that displaces one member, or else any."""
    counter = step * (2 * _TRIES + 2)
    calm = below(key, counter, _CALM * members + 100) > 0
    for attempt in range(2 * _TRIES if calm else 0):
        bag = search.free if attempt < _TRIES else search.swappable
        if bag_size(bag):
            vertex = bag_draw(bag, key, counter + 1 + attempt)
            if search.barred_until[vertex] <= step:
                return vertex
    return below(key, counter + 2 * _TRIES + 1, len(search.chosen))


@inline
def _file(search: _Search, vertex: Word) -> None:
    outside, blockers = not search.chosen[vertex], search.blockers[vertex]
    bag_set(search.free, vertex, outside and blockers == 0)
    bag_set(search.swappable, vertex, outside and blockers == 1)


@inline
def _toggle(search: _Search, vertex: Word) -> Word:
    search.chosen[vertex] = not search.chosen[vertex]
    change = 1 if search.chosen[vertex] else -1
    _file(search, vertex)
    neighbours = search.neighbours[search.starts[vertex] : search.starts[vertex + 1]]
    for other in neighbours:
        search.blockers[np.uint64(other)] += change
        if search.blockers[np.uint64(other)] <= 2:
            _file(search, np.int64(other))
    return len(neighbours)

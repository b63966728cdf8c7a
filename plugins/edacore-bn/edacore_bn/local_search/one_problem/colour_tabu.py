"""Tabu search over colourings, for the fewest conflicts or the fewest colours."""

from typing import ClassVar, NamedTuple

import numpy as np

from edacore import Array, Discrete, Genomes, Graph, Problem
from edacore.kernels import Word, below, inline, jit
from edacore_bn.kernels.bags import bag_set, bag_size, new_bag
from edacore_bn.kernels.sweep import copy_row
from edacore_bn.local_search.walk import Walk
from edacore_shared.facts import ColoringEdges, ConflictEdges


class _Search(NamedTuple):
    starts: Array
    neighbours: Array
    x: Array
    around: Array  # each vertex's neighbours of each colour
    barred_until: Array
    conflicted: Array


class ConflictTabu(Walk[tuple[Graph, int]]):
    """Recolours the vertex that removes most conflicts, and bars its old colour for a while."""

    spaces = ("binary", "categorical")
    needs: ClassVar[tuple[type[ConflictEdges | ColoringEdges]]] = (ConflictEdges,)

    def prepare(self, problem: Problem) -> tuple[tuple[Graph, int], int]:
        assert isinstance(problem.space, Discrete)
        graph = Graph.from_edges(problem.space.width, problem.fact(self.needs[0]).edges)
        return (graph, problem.space.largest_alphabet), graph.size + len(graph.neighbours) // 2

    def walk(self, genomes: Genomes, prepared: tuple[Graph, int], allowance: int, key: Word) -> int:
        return _recolour(genomes[0], *prepared, allowance, key)[0]


class ColourTabu(ConflictTabu):
    """Takes colours away from a proper colouring, while tabu search can remove the conflicts."""

    needs = (ColoringEdges,)

    def walk(self, genomes: Genomes, prepared: tuple[Graph, int], allowance: int, key: Word) -> int:
        reads, conflicts = 0, 0
        while reads < allowance and not conflicts and (colours := int(genomes[0].max())):
            x = genomes[0].copy()
            spent, conflicts = _recolour(x, prepared[0], colours, allowance - reads, key)
            reads += spent
            if not conflicts:
                genomes[0] = x
        return reads


def _recolour(x: Array, graph: Graph, colours: int, allowance: int, key: Word) -> tuple[int, int]:
    """Returns the reads and the conflicts left. Vertices of other colours are placed greedily."""
    around, bars = np.zeros((2, len(x), colours), np.int32)
    search = _Search(
        graph.starts, graph.neighbours, x.astype(np.int64), around, bars, new_bag(len(x))
    )
    return _search(x, search, allowance, key)


@jit(_nrt=False)
def _search(best: Array, search: _Search, allowance: int, key: Word) -> tuple[int, int]:
    """Keep the best colouring in `best`. Returns the reads, and the conflicts that it has."""
    conflicts, colours = _start(search), search.around.shape[1]
    reads, step, record = len(search.neighbours) + search.around.size, 0, conflicts
    copy_row(search.x, best)
    while conflicts and reads < allowance:
        step += 1
        count = bag_size(search.conflicted)
        reads += count * colours
        vertex, colour = _choose(search, step, record - conflicts, key, reads)
        if vertex < 0:
            continue
        old = search.x[vertex]
        change = search.around[vertex, colour] - search.around[vertex, old]
        if change >= 0 and conflicts < record:
            record = conflicts
            copy_row(search.x, best)
        search.barred_until[vertex, old] = step + 1 + below(key, -step, 10) + 3 * count // 5
        reads, conflicts = reads + _move(search, vertex, colour), conflicts + change
    if conflicts < record:
        copy_row(search.x, best)
    return reads, min(record, conflicts)


@inline
def _start(search: _Search) -> int:
    x, around, conflicts = search.x, search.around, 0
    for homeless in (False, True):
        for vertex in range(len(x)):
            if (x[vertex] >= around.shape[1]) != homeless:
                continue
            for colour in range(around.shape[1] if homeless else 0):
                if colour == 0 or around[vertex, colour] < around[vertex, x[vertex]]:
                    x[vertex] = colour
            conflicts += around[vertex, x[vertex]]
            for other in search.neighbours[search.starts[vertex] : search.starts[vertex + 1]]:
                around[other, x[vertex]] += 1
    for vertex in range(len(x)):
        bag_set(search.conflicted, vertex, around[vertex, x[vertex]] > 0)
    return conflicts


@inline
def _choose(search: _Search, step: int, aim: int, key: Word, counter: int) -> tuple[int, int]:
    """The best move that is not barred, or whose change is below `aim`. Ties are drawn."""
    move, least, ties = (-1, -1), 2**31, 0
    for position in range(bag_size(search.conflicted)):
        vertex: Word = np.int64(search.conflicted[0, position])
        around, own = search.around[vertex], search.x[vertex]
        for colour in range(len(around)):
            change = around[colour] - around[own]
            if change > least or colour == own:
                continue
            if search.barred_until[vertex, colour] <= step or change < aim:
                ties, least = ties + 1 if change == least else 1, change
                if ties == 1 or below(key, counter - ties, ties) == 0:
                    move = vertex, colour
    return move


@inline
def _move(search: _Search, vertex: Word, colour: Word) -> Word:
    x, around, old = search.x, search.around, search.x[vertex]
    x[vertex] = colour
    bag_set(search.conflicted, vertex, around[vertex, colour] > 0)
    neighbours = search.neighbours[search.starts[vertex] : search.starts[vertex + 1]]
    for neighbour in neighbours:
        other = np.uint64(neighbour)
        around[other, np.uint64(old)] -= 1
        around[other, np.uint64(colour)] += 1
        if x[other] == old or x[other] == colour:
            bag_set(search.conflicted, np.int64(other), around[other, x[other]] > 0)
    return len(neighbours)

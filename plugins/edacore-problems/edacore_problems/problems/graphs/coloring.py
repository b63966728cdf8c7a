"""Graph colouring."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from edacore import Array, Categorical, Genomes, Graph, InputFile, Problem, ProblemSpec, Structure
from edacore.kernels import inline, jit, parallel_for
from edacore_problems.readers.graphs import is_graph_for, read_edges
from edacore_shared.facts import ColoringEdges, ConflictEdges

_CODES_IN_A_BYTE = 256
_CLIQUE_STARTS = 32  # the vertices of highest degree, from each of which a clique is grown


class Coloring(ProblemSpec):
    """Minimise the number of colours with which no two neighbours are alike."""

    file: InputFile = Field(description="A graph: DIMACS, edge list or .mtx.")
    colors: int | None = Field(
        None, ge=1, le=2**16, description="Fix the colours, and minimise the conflicting edges."
    )

    @classmethod
    def recognises(cls, file: Path) -> bool:
        return is_graph_for("coloring", file)

    def build(self) -> Problem:
        listed = read_edges(self.file)
        graph = listed.graph()
        problem = _fewest_conflicts(graph, self.colors) if self.colors else _fewest_colors(graph)
        return replace(problem, details=listed.details)


def _conflicts(graph: Graph, colors: int) -> Structure:
    """Each edge's table is indexed by the difference of its two colours."""
    table = np.arange(2 * colors - 1) == colors - 1
    alphabet, strides, middle = np.full(graph.size, colors), np.array([1, -1]), np.array(colors - 1)
    return Structure.regular(alphabet, graph.edges(), strides, middle, table)


def _fewest_conflicts(graph: Graph, colors: int) -> Problem:
    conflicts, edges = _conflicts(graph, colors), graph.edges()

    def evaluate(genomes: Genomes) -> tuple[Array, Array]:
        values = conflicts.evaluate(genomes)
        return values, values.copy()

    return Problem(
        Categorical(conflicts.alphabet),
        evaluate=evaluate,
        optimum=0.0,
        structure=conflicts,
        data={"conflict_edges": edges},
        facts=(ConflictEdges(edges),),
    )


def _fewest_colors(graph: Graph) -> Problem:
    """The number of colours is no sum of small terms, so there is no structure."""
    colors = _palette(graph)
    conflicts, edges = _conflicts(graph, colors), graph.edges()

    def evaluate(genomes: Genomes) -> tuple[Array, Array]:
        used = np.zeros((len(genomes), colors), bool)
        np.put_along_axis(used, genomes, True, axis=1)
        return used.sum(axis=1, dtype=float), conflicts.evaluate(genomes)

    return Problem(
        Categorical(conflicts.alphabet),
        evaluate=evaluate,
        repair=lambda genomes, _: _recolor(genomes, graph, colors),
        optimum=_greedy_clique(graph),
        distances=graph,
        data={"coloring_edges": edges},
        facts=(ColoringEdges(edges),),
    )


def _palette(graph: Graph) -> int:
    """Enough colours for first fit in any order; or, beyond a byte, for largest degree first."""
    degrees = np.diff(graph.starts)
    ample = int(degrees.max()) + 1
    if ample <= _CODES_IN_A_BYTE:
        return ample
    greedy = (degrees.max() - degrees)[None]
    _recolor(greedy, graph, ample)
    return max(_CODES_IN_A_BYTE, int(greedy.max()) + 1)


def _greedy_clique(graph: Graph) -> int:
    """The size of a clique, with fewer colours than which no colouring exists."""
    degrees, largest = np.diff(graph.starts), 1
    for vertex in np.argsort(-degrees, kind="stable")[:_CLIQUE_STARTS]:
        candidates, size = _neighbours(graph, vertex), 1
        while len(candidates):
            joining = candidates[degrees[candidates].argmax()]
            candidates, size = np.intersect1d(candidates, _neighbours(graph, joining)), size + 1
        largest = max(largest, size)
    return largest


def _neighbours(graph: Graph, vertex: int) -> Array:
    return graph.neighbours[graph.starts[vertex] : graph.starts[vertex + 1]]


def _recolor(genomes: Genomes, graph: Graph, colors: int) -> None:
    """First fit, class by class. It never adds a colour to a proper colouring."""
    orders = np.argsort(genomes, axis=1, kind="stable")
    arguments = genomes, orders, graph.starts, graph.neighbours, colors
    parallel_for(_first_fit, len(genomes), *arguments, item_ns=graph.size + len(graph.neighbours))


@jit
def _first_fit(
    start: int,
    stop: int,
    genomes: Genomes,
    orders: Array,
    starts: Array,
    neighbours: Array,
    colors: int,
) -> None:
    """Give the vertices, in each row's order, the lowest colour that no neighbour has yet."""
    assigned, taken_for = np.empty(genomes.shape[1], np.int64), np.empty(colors + 1, np.int64)
    for row in range(start, stop):
        _fill(assigned, colors)
        _fill(taken_for, -1)
        for vertex in orders[row]:
            for edge in range(starts[vertex], starts[vertex + 1]):
                taken_for[assigned[neighbours[edge]]] = vertex
            color = 0
            while color < colors - 1 and taken_for[color] == vertex:
                color += 1
            assigned[vertex] = genomes[row, vertex] = color


@inline
def _fill(items: Array, value: int) -> None:
    for i in range(len(items)):
        items[i] = value

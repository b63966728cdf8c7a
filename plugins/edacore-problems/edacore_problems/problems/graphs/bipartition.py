"""Graph bipartitioning."""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Binary, Genomes, Graph, InputFile, Problem, ProblemSpec
from edacore.kernels import Word, inline, jit, parallel_for, random_bits, random_key
from edacore_problems.kernels.shuffle import shuffle
from edacore_problems.problems.graphs.vertex_cover import random_graph
from edacore_problems.problems.structures import bit_structure
from edacore_problems.readers.graphs import read_edges
from edacore_problems.readers.text import require_room
from edacore_shared.facts import PartitionEdges


class Bipartition(ProblemSpec):
    """Minimise the edges between two halves of a graph, whose sizes differ by at most 1."""

    shape: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(
        None, min_length=1, max_length=8, description="The sides of an open grid."
    )
    size: int | None = Field(None, ge=1, le=2**30, description="Or a random graph's vertices.")
    edges: int | None = Field(None, ge=0, description="The random graph's edges.")
    seed: int = Field(0, ge=0, description="Chooses the random graph.")
    file: InputFile | None = Field(None, description="Or a graph: DIMACS, edge list or .mtx.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        sources = sum(each is not None for each in (self.shape, self.size, self.file))
        is_random = self.size is not None
        if sources != 1 or is_random != (self.edges is not None) or (self.seed and not is_random):
            raise ValueError("give either shape, or size, edges and seed, or file")
        if self.size and self.edges and self.edges > (pairs := math.comb(self.size, 2)):
            raise ValueError(f"{self.size} vertices have room for only {pairs} edges")
        return self

    def build(self) -> Problem:
        listed = read_edges(self.file) if self.file else None
        graph = listed.graph() if listed else self._generated()
        edges = graph.edges()
        # Not offered as structure: a search through it would not keep the balance.
        cut = bit_structure(graph.size, edges, 1, 0, [0, 1, 0])

        def repair(genomes: Genomes, rng: np.random.Generator) -> None:
            balance(genomes, graph, rng)

        return Problem(
            Binary(graph.size),
            "minimize",
            cut.evaluate,
            repair=repair,
            details=listed.details if listed else None,
            distances=graph,
            data={"partition_edges": edges},
            facts=(PartitionEdges(edges),),
        )

    def _generated(self) -> Graph:
        if self.shape:
            return _grid(self.shape)
        assert self.size is not None and self.edges is not None
        require_room(self.size + 2 * self.edges)
        return random_graph(self.size, self.edges, self.seed)


def _grid(shape: tuple[int, ...]) -> Graph:
    require_room(2 * math.prod(shape) * len(shape))
    sites = np.arange(math.prod(shape)).reshape(shape)
    lines = (np.moveaxis(sites, axis, 0) for axis in range(len(shape)))
    edges = [np.column_stack([line[:-1].ravel(), line[1:].ravel()]) for line in lines]
    return Graph.from_edges(sites.size, np.concatenate(edges))


def balance(genomes: Genomes, graph: Graph, rng: np.random.Generator) -> None:
    """Move vertices off the larger side: always one that adds least to the cut.

    Random ones would land as islands, whose cost drowns the differences between samples.
    """
    key, degree = random_key(rng), int(np.diff(graph.starts).max())
    entries = graph.size + len(graph.neighbours)

    def balance_rows(start: int, stop: int) -> None:
        lengths = graph.size, graph.size, 2 * degree + 1, entries, entries
        stacks = _Stacks(*(np.empty(length, np.int64) for length in lengths))
        _balance(start, stop, genomes, graph.starts, graph.neighbours, stacks, key)

    parallel_for(balance_rows, len(genomes), item_ns=2 * entries)


class _Stacks(NamedTuple):
    """The larger side's vertices in linked stacks, one for each gain of a move."""

    members: Array
    levels: Array  # each vertex's gain plus the largest degree
    tops: Array  # by level, an entry or -1
    vertices: Array  # by entry
    beneath: Array


@jit(_nrt=False)
def _balance(
    start: int, stop: int, genomes: Genomes, starts: Array, neighbours: Array, s: _Stacks, key: Word
) -> None:
    """Balance these rows of `genomes` in place, with `s` as working room."""
    for row in range(start, stop):
        sides, ones = genomes[row], 0
        for vertex in range(len(sides)):
            ones += sides[vertex]
        larger, moves = 2 * ones > len(sides), abs(2 * ones - len(sides)) // 2
        if not moves:
            continue
        entries = _stack_side(sides, larger, starts, neighbours, s, random_bits(key, row))
        level = len(s.tops) - 1
        while moves:
            while s.tops[level] < 0:
                level -= 1
            moved, s.tops[level] = s.vertices[s.tops[level]], s.beneath[s.tops[level]]
            # Gains only rise, so a vertex has moved by the time its older entries come up.
            if sides[moved] != larger:
                continue
            sides[moved], moves = not larger, moves - 1
            for other in neighbours[starts[moved] : starts[moved + 1]]:
                if sides[other] == larger:
                    _push(s, entries, np.int64(other), s.levels[other] + 2)
                    entries, level = entries + 1, max(level, s.levels[other])


@inline
def _stack_side(
    sides: Array, side: bool, starts: Array, neighbours: Array, s: _Stacks, key: Word
) -> int:
    """In a random order, which breaks the ties. Returns the number of entries."""
    count = 0
    for level in range(len(s.tops)):
        s.tops[level] = -1
    for vertex in range(len(sides)):
        s.members[np.uint64(count)] = vertex
        count += sides[vertex] == side
    shuffle(key, s.members[:count])
    for entry in range(count):
        vertex, level = s.members[entry], len(s.tops) // 2
        for edge in range(np.uint64(starts[vertex]), np.uint64(starts[vertex + 1])):
            level += 2 * (sides[np.uint64(neighbours[edge])] != side) - 1
        _push(s, entry, vertex, level)
    return count


@inline
def _push(s: _Stacks, entry: int, vertex: Word, level: int) -> None:
    s.levels[vertex], s.vertices[entry], s.beneath[entry] = level, vertex, s.tops[level]
    s.tops[level] = entry

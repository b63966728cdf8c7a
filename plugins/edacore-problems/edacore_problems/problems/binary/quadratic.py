"""Maximum cut, and quadratic unconstrained binary optimisation."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from edacore import Array, InputError, InputFile, Problem, ProblemSpec
from edacore_problems.problems.structures import joined, structured, weighted_structure
from edacore_problems.readers.graphs import Edges, read_edges
from edacore_problems.readers.numbers import LARGEST
from edacore_problems.readers.sparse import (
    Entries,
    is_matrix,
    is_sparse,
    read_qbsolv,
    read_sparse,
)
from edacore_problems.readers.text import (
    MOST_ENTRIES,
    expect_end,
    first,
    head,
    require_instance,
    uncommented,
)


class MaxCut(ProblemSpec):
    """Maximise the weight of the edges between the vertices with bit 0 and those with bit 1."""

    file: InputFile = Field(description="A graph: Gset, DIMACS, edge list or .mtx.")

    @classmethod
    def recognises(cls, file: Path) -> bool:
        rows = head(file)
        return is_sparse(rows) and not is_matrix(file, rows)

    def build(self) -> Problem:
        widths = [len(words) for words in head(self.file, 2) if words[0].isdecimal()]
        is_counted = widths == [2, 3]
        edges = _counted_edges(self.file) if is_counted else _distinct_edges(self.file)
        structure = weighted_structure(edges.size, edges.pairs, edges.weights, [0, 1, 0])
        data = {"cut_edges": edges.pairs}
        return structured(structure, "maximize", data=data, details=edges.details)


def _counted_edges(file: Path) -> Edges:
    """From a header "vertices edges" and lines "u v weight", in which repeated edges add up."""
    content = uncommented(file)
    entries = read_sparse(content, first(content, file))
    expect_end(content, f"{len(entries.values):,} edges")
    loops = entries.pairs[:, 0] == entries.pairs[:, 1]
    entries.refuse(loops, "a vertex has an edge to itself; for a matrix, give --problem qubo")
    return Edges(entries.size, entries.pairs, entries.values)


def _distinct_edges(file: Path) -> Edges:
    """From the formats that may list an edge in both directions."""
    edges = read_edges(file)
    rows = np.column_stack([np.sort(edges.pairs, axis=1), edges.weights])
    if not (np.abs(edges.weights) <= LARGEST).all():
        raise InputError(f"{file}: weights must lie within {LARGEST:g} of 0")
    rows = np.unique(rows[rows[:, 0] != rows[:, 1]], axis=0)
    pairs = rows[:, :2].astype(np.int64)
    for pair in pairs[1:][(pairs[1:] == pairs[:-1]).all(axis=1)][:1].tolist():
        ends = [edges.names[each] for each in pair] if edges.names else f"{pair}, counted from 0,"
        raise InputError(f"{file}: the edge {ends} is listed with two different weights")
    return edges._replace(pairs=pairs, weights=rows[:, 2])


class Qubo(ProblemSpec):
    """Optimise a quadratic function of bits.

    Files of qbsolv and of Biq Mac are minimised, and those of the OR-Library maximised.
    """

    file: InputFile = Field(description="In the format of qbsolv, Biq Mac or the OR-Library.")
    instance: int = Field(0, ge=0, description="Which one, from 0, if the file has several.")

    @classmethod
    def recognises(cls, file: Path) -> bool:
        rows = head(file)
        if rows and len(rows[0]) == 1:
            return is_sparse(rows[1:4])
        is_qbsolv = bool(rows) and rows[0][:2] == ["p", "qubo"]
        return is_qbsolv or (is_sparse(rows) and is_matrix(file, rows))

    def build(self) -> Problem:
        content = uncommented(self.file)
        header = first(content, self.file)
        if len(header.words) == 1:
            count = header.integer(0, "the number of instances", 1, MOST_ENTRIES)
            require_instance(self.file, self.instance, count)
            for _ in range(self.instance + 1):
                entries = read_sparse(content, first(content, self.file))
            if self.instance == count - 1:
                expect_end(content, f"{len(entries.values):,} entries")
            return _qubo(entries, _symmetric(entries), "maximize")
        require_instance(self.file, self.instance, 1)
        is_qbsolv = header.words[0] == "p"
        entries = (read_qbsolv if is_qbsolv else read_sparse)(content, header)
        expect_end(content, f"{len(entries.values):,} entries")
        return _qubo(entries, entries.values if is_qbsolv else _symmetric(entries), "minimize")


def _symmetric(entries: Entries) -> Array:
    """The coefficients, where an entry off the diagonal also stands for its mirror image."""
    low, high = np.sort(entries.pairs, axis=1).T
    repeated = np.ones(len(low), bool)
    repeated[np.unique(low * entries.size + high, return_index=True)[1]] = False
    entries.refuse(repeated, "this pair is listed twice; list one triangle of the symmetric matrix")
    return np.where(low == high, 1, 2) * entries.values


def _qubo(entries: Entries, weights: Array, direction: Literal["minimize", "maximize"]) -> Problem:
    size, pairs = entries.size, entries.pairs
    alone = pairs[:, 0] == pairs[:, 1]
    structure = joined(
        weighted_structure(size, pairs[alone, :1], weights[alone], [0, 1]),
        weighted_structure(size, pairs[~alone], weights[~alone], [0, 0, 1]),
    )
    return structured(structure, direction)

"""Graphs as DIMACS files, edge lists and Matrix Market files."""

import io
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edacore import Array, Graph, InputError
from edacore_problems.readers.edge_lists import EDGE_LIST_SUFFIXES, read_edge_list
from edacore_problems.readers.text import (
    MOST_ENTRIES,
    MOST_VARIABLES,
    Line,
    head,
    lines,
    require_room,
    uncommented,
)
from edacore_shared.tables.files import extension, text_lines

_DIMACS_FORMATS = ("edge", "edges", "col")
_KINDS = {".mis": "vertex-cover", ".vc": "vertex-cover", ".clq": "clique", ".col": "coloring"}


class Edges(NamedTuple):
    """Pairs of vertices from 0 as a file lists them. `names` are its own, unless it counts them."""

    size: int
    pairs: Array
    weights: Array
    names: list[str] | None = None

    def graph(self) -> Graph:
        """Without loops, repeated edges and weights."""
        return Graph.from_edges(self.size, self.pairs)

    def details(self, x: Array) -> dict[str, Any]:
        """A solution by the vertices' names, if they have any."""
        return {"vertices": dict(zip(self.names, x.tolist(), strict=True))} if self.names else {}


def is_graph_for(kind: str, file: Path) -> bool:
    """Only its extension tells what a graph is for. Without one, every graph problem claims it."""
    headers = [words[:2] for words in head(file, 1)]
    is_dimacs = any(["p", name] in headers for name in _DIMACS_FORMATS)
    is_graph = is_dimacs or _is_matrix_market(file) or extension(file) in EDGE_LIST_SUFFIXES
    return is_graph and _KINDS.get(extension(file), kind) == kind


def read_edges(file: Path, *, loops_matter: bool = False) -> Edges:
    """A graph in any of the formats. Loops are refused if they matter; a diagonal holds none."""
    if _is_matrix_market(file):
        return _read_matrix_market(file)
    content = uncommented(file)
    header = next(content, None)
    if header and header.words[0] in ("p", "e") and _is_dimacs(header):
        return _read_dimacs(content, header, loops_matter)
    return Edges(*read_edge_list(file, loops_matter))


def _is_dimacs(line: Line) -> bool:
    """An edge list may also start with a vertex named "p" or "e"."""
    has_counts = len(line.words) > 2 and all(map(str.isdecimal, line.words[-2:]))
    return extension(line.file) not in EDGE_LIST_SUFFIXES and (has_counts or len(line.words) > 3)


def _read_dimacs(content: Iterator[Line], header: Line, loops_matter: bool) -> Edges:
    header.expect(4, '"p edge vertices edges"')
    if header.words[0] != "p" or header.words[1] not in _DIMACS_FORMATS:
        raise header.error('expected "p edge vertices edges"')
    size = header.integer(2, "the number of vertices", 1, MOST_VARIABLES)
    count = header.integer(3, "the number of edges", 0, MOST_ENTRIES)
    ends, line = array("q"), header
    for line in content:
        if line.expect(3, 'an edge "e u v"').words[0] != "e":
            raise line.error('expected an edge "e u v"; vertices cannot have weights')
        ends.extend(line.integers(1, "a vertex", 1, size))
        if loops_matter and ends[-1] == ends[-2]:
            raise line.error(f"vertex {ends[-1]} has an edge to itself")
    require_room(size + len(ends))
    pairs = np.asarray(ends).reshape(-1, 2) - 1
    if (listed := len(pairs)) != count:
        # Headers and lines differ in whether they count each direction of an edge.
        distinct = len(np.unique(np.sort(pairs, axis=1), axis=0))
        if (count, listed) not in ((2 * distinct, distinct), (distinct, 2 * distinct)):
            if listed > count:
                raise line.error(f"the file goes on after the {count:,} edges of its header")
            raise line.error(f"the file ends after {listed:,} of {count:,} edges; is it cut short?")
    return Edges(size, pairs, np.ones(listed))


def _is_matrix_market(file: Path) -> bool:
    line = next(lines(file), None)
    return line is not None and line.words[0].lower().endswith("%matrixmarket")


def _read_matrix_market(file: Path) -> Edges:
    """An edge is an entry off the diagonal that is not 0."""
    from scipy.io import mminfo, mmread  # slow to import
    from scipy.sparse import coo_array

    text = "".join(f"{line.strip()}\n" for line in text_lines(file, "replace")).lstrip().encode()
    try:
        size, columns, entries, _, field, _ = mminfo(io.BytesIO(text))
        if size != columns or not 1 <= size <= MOST_VARIABLES or field == "complex":
            raise InputError(f"{file}: a graph needs a real, square matrix of 1 to 10 million rows")
        require_room(size + 2 * entries)
        matrix = coo_array(mmread(io.BytesIO(text), spmatrix=False))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{file}: {error}") from None
    is_edge = (matrix.row != matrix.col) & (matrix.data != 0)
    pairs = np.column_stack([matrix.row, matrix.col]).astype(np.int64)
    return Edges(size, pairs[is_edge], matrix.data[is_edge].astype(float))

"""Graphs in the DIMACS format."""

from array import array
from pathlib import Path

import numpy as np

from edacore import Graph
from edacore_problems.readers.text import (
    MOST_ENTRIES,
    MOST_VARIABLES,
    counted,
    expect_end,
    extension,
    first,
    head,
    require_room,
    uncommented,
)

_GRAPH_FORMATS = ("edge", "edges", "col")
_KINDS = {".mis": "vertex-cover", ".vc": "vertex-cover", ".clq": "clique", ".col": "coloring"}


def is_graph_for(kind: str, file: Path) -> bool:
    """Only its extension tells what a graph is for. Without one, every graph problem claims it."""
    headers = [words[:2] for words in head(file, 1)]
    is_graph = any(["p", name] in headers for name in _GRAPH_FORMATS)
    return is_graph and _KINDS.get(extension(file), kind) == kind


def read_graph(file: Path, *, loops_matter: bool = False) -> Graph:
    """Repeated edges count once. Loops are dropped, or refused where they would matter."""
    content = uncommented(file)
    header = first(content, file).expect(4, '"p edge vertices edges"')
    if header.words[0] != "p" or header.words[1] not in _GRAPH_FORMATS:
        raise header.error('expected "p edge vertices edges"')
    size = header.integer(2, "the number of vertices", 1, MOST_VARIABLES)
    count = header.integer(3, "the number of edges", 0, MOST_ENTRIES)
    ends = array("q")
    for line in counted(content, count, "edges", header):
        if line.expect(3, 'an edge "e u v"').words[0] != "e":
            raise line.error('expected an edge "e u v"; vertices cannot have weights')
        ends.extend(line.integers(1, "a vertex", 1, size))
        if loops_matter and ends[-1] == ends[-2]:
            raise line.error(f"vertex {ends[-1]} has an edge to itself")
    expect_end(content, f"{count:,} edges")
    require_room(size + len(ends))
    return Graph.from_edges(size, np.asarray(ends) - 1)

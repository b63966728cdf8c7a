"""Graphs with a line for each edge: two vertices, and perhaps a weight."""

from pathlib import Path
from typing import Any

import numpy as np

from edacore import Array, InputError
from edacore_problems.readers.text import MOST_VARIABLES, Line, lines, require_room
from edacore_shared.tables.sheet import Sheet, is_sheet

EDGE_LIST_SUFFIXES = (".edgelist", ".edges", ".el")
_HEADINGS = (["source", "target"], ["from", "to"], ["src", "dst"], ["node1", "node2"])
# Numbers that are spread more thinly than this are names, with no vertices between them.
_MOST_NUMBERS_PER_VERTEX = 4


def read_edge_list(file: Path, loops_matter: bool) -> tuple[int, Array, Array, list[str] | None]:
    """The number of vertices, the pairs from 0, their weights, and any names of vertices."""
    import networkx as nx  # slow to import

    rows = _edge_rows(file)
    stated, rows = _without_header(rows)
    has_attributes = rows[0].words[2:] and rows[0].words[2].startswith("{")
    width = min(max(len(rows[0].words), 2), 3)
    for row in rows:
        if not (has_attributes and len(row.words) > 2):
            row.expect(width, 'an edge "u v weight"' if width == 3 else 'an edge "u v"')
            for position in range(2, width):
                row.real(position, "the weight")
        if loops_matter and row.words[0] == row.words[1]:
            raise row.error(f"vertex {row.words[0]} has an edge to itself")
    require_room(10 * len(rows))  # networkx takes about that much more than arrays
    attributes: Any = True if has_attributes else [("weight", float)]
    try:
        graph: nx.Graph[str] = nx.parse_edgelist(
            ("\0".join(row.words) for row in rows),
            comments="\n",  # none, as "#" may be in a name
            delimiter="\0",
            create_using=nx.MultiGraph(),
            data=attributes,
        )
        weights = np.array([weight for *_, weight in graph.edges(data="weight", default=1)], float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{file}: {error}") from None
    size, numbers, names = _numbered(list(graph), stated)
    return size, np.array([(numbers[u], numbers[v]) for u, v in graph.edges()]), weights, names


def _edge_rows(file: Path) -> list[Line]:
    if is_sheet(file):
        rows = [Line(file, row.line, [*filter(None, row.cells)]) for row in Sheet(file).rows()]
    else:
        rows = [line for line in lines(file) if line.words[0][0] not in "#%"]
        rows = [row._replace(words=_cells(row.words)) for row in rows]
    # Among numbered vertices, "c" starts a comment.
    others = [row for row in rows if row.words[0] != "c"]
    if others and all(map(_is_numbered, others)):
        return others
    if not rows:
        raise InputError(f"{file} holds no data")
    return rows


def _cells(words: list[str]) -> list[str]:
    """Commas part the cells of a line that has no attributes."""
    text = " ".join(words)
    return words if "{" in text else text.replace(",", " ").split() or words


def _is_numbered(row: Line) -> bool:
    return all(word.isdecimal() and len(word) < 20 for word in row.words[:2])


def _without_header(rows: list[Line]) -> tuple[int | None, list[Line]]:
    """The number of vertices, if a first line "vertices edges" states it, and the edges."""
    top, rest = rows[0], rows[1:]
    if not rest or not all(map(_is_numbered, rest)):
        return None, rows[bool(rest) and [word.lower() for word in top.words[:2]] in _HEADINGS :]
    if not _is_numbered(top):
        return None, rest if not any(map(str.isdecimal, top.words)) else rows
    if len(top.words) != 2:
        return None, rows
    size, count = map(int, top.words)
    is_wider = len(rest[0].words) > 2
    largest = max(int(word) for row in rest for word in row.words[:2])
    if size < largest or not (count > size or count == len(rest) or is_wider):
        return None, rows
    if len(rest) not in (count, 2 * count):
        raise top.error(f"this header promises {count:,} edges, but {len(rest):,} follow")
    if count <= size and not is_wider:
        raise top.error("this could be a header or an edge; delete it, or move the edge down")
    return top.integer(0, "the number of vertices", 1, MOST_VARIABLES), rest


def _numbered(names: list[str], stated: int | None) -> tuple[int, dict[str, int], list[str] | None]:
    """The size, each name's vertex, and the names unless they count from 0 or from 1."""
    if all(name.isdecimal() and len(name) < 20 for name in names):
        names = sorted(names, key=int)
        base = min(int(names[0]), 1)
        size = max(int(names[-1]) + 1 - base, stated or 0)
        if stated or size <= _MOST_NUMBERS_PER_VERTEX * len(names):
            require_room(size)
            return size, {name: int(name) - base for name in names}, None
    return len(names), {name: at for at, name in enumerate(names)}, names

"""The best solution, drawn in its problem's own way."""

import math
from typing import Any

import networkx as nx
import numpy as np
import plotly.graph_objects as go

import edacore as eda
from edacore import Array
from edacore_lab.plots.style import BLUE, COLOURS, GREY, SHADES, figure, segments, text, wrapped
from edacore_lab.reports.source import rebuilt_problem, table_at

_MOST_DRAWN = 100_000
_MOST_VERTICES, _MOST_EDGES = 450, 5000
_MOST_LINES = 60
_MOST_LABELLED = 60
_MOST_MEMBERS = 8
# Fewer values are read more easily as text.
_LEAST_DRAWN = 5


def solution(result: eda.Result) -> go.Figure:
    """A tour, a lattice, a graph or a formula where the problem has one; else the plain values."""
    best = result.details.get("formula", result.solutions[0].plain())
    if isinstance(best, dict):
        return _words([f"{name} = {value}" for name, value in best.items()])
    return _drawn(result, best) if _is_vector(best) else _words([str(best)])


def pictures(result: eda.Result) -> list[go.Figure]:
    """Those figures of the best solution, or of its members, that show more than its text."""
    best = result.solutions[0].plain()
    if not isinstance(best, dict):
        worth = _is_vector(best) and (result.drawing or len(best) >= _LEAST_DRAWN)
        return [_drawn(result, best)] if worth else []
    spaces = table_at(result.config, "problem", "space", "members")
    long = [name for name, x in best.items() if _is_vector(x) and len(x) >= _LEAST_DRAWN]
    return [_values(best[name], table_at(spaces, name), name) for name in long[:_MOST_MEMBERS]]


def _is_vector(x: Any) -> bool:
    return isinstance(x, list) and bool(x) and all(isinstance(each, int | float) for each in x)


def _drawn(result: eda.Result, best: list[float]) -> go.Figure:
    x, table = np.array(best), table_at(result.config, "problem")
    problem = None if result.drawing else rebuilt_problem(result)  # files of format 1 have none
    data: Any = problem.drawing if problem else result.drawing
    if "coordinates" in data and np.array_equal(np.sort(x), np.arange(len(data["coordinates"]))):
        order = np.roll(x, -x.argmin()).astype(int)  # a route starts from the first city
        numbers = data["numbers"][order, 0] if "numbers" in data else order
        return _tour(data["coordinates"][order], result.details.get("route", numbers.tolist()))
    shape = table.get("shape")
    if isinstance(shape, list) and len(shape) > 1 and math.prod(shape) == len(x) <= _MOST_DRAWN:
        return _lattice(x.reshape(-1, *shape[-2:]))
    for edges in (data[name] for name in data if name.endswith("_edges")):
        if edges.max(initial=0) < len(x) <= _MOST_VERTICES and len(edges) <= _MOST_EDGES:
            names = result.details.get("vertices") or [f"x[{i}]" for i in range(len(x))]
            return _graph(x.astype(int), edges.reshape(-1, 2), list(names))
    return _values(best, table_at(table, "space"), "The best solution")


def _words(paragraphs: list[str]) -> go.Figure:
    words = "<br>".join(wrapped(each, 60, _MOST_LINES) for each in paragraphs[:_MOST_LINES])
    plot = _canvas("The best solution").update_layout(height=130 + 19 * words.count("<br>"))
    font = {"family": "monospace", "size": 14}
    place = {"x": 0, "y": 1, "xref": "paper", "yref": "paper", "align": "left"}
    return plot.add_annotation(text=words, font=font, showarrow=False, **place)


def _tour(points: Array, names: list[Any]) -> go.Figure:
    x, y = np.vstack([points, points[:1]])[:, :2].T
    labels = [text(name) for name in [*names, *names[:1]]]
    line = go.Scatter(x=x, y=y, hovertext=labels, hoverinfo="text", marker_size=5, line_width=1.5)
    line.mode = "lines+markers" if len(points) <= 2000 else "lines"
    if len(points) <= _MOST_LABELLED:
        line.update(mode="lines+markers+text", text=labels[:-1], cliponaxis=False)
        line.update(textposition="top center", textfont_size=10)
    return _canvas("The best tour", line)


def _lattice(layers: Array) -> go.Figure:
    """The layers side by side, with a gap around each."""
    count, height, width = layers.shape
    columns = min(count, math.ceil(math.sqrt(2 * count * height / width)))
    rows = math.ceil(count / columns)
    tiles = np.full((rows * columns, height + 1, width + 1), np.nan, np.float32)
    tiles[:count, :height, :width] = layers
    sheet = tiles.reshape(rows, columns, height + 1, -1).swapaxes(1, 2)
    title = "The best lattice" + (", layer by layer" if count > 1 else "")
    return _cells(title, sheet.reshape(rows * (height + 1), -1)[:-1, :-1])


def _graph(values: Array, edges: Array, names: list[Any]) -> go.Figure:
    graph: nx.Graph[int] = nx.Graph()
    graph.add_nodes_from(range(len(values)))
    graph.add_edges_from(edges.tolist())
    # A hidden hub keeps unconnected parts from drifting off.
    graph.add_edges_from(((-1, vertex) for vertex in range(len(values))), weight=0.1)
    points = np.array(list(nx.spring_layout(graph, seed=0).values()))[:-1]
    palette = COLOURS if values.max() > 1 else ["white", BLUE]
    vertices = go.Scatter(
        x=points[:, 0],
        y=points[:, 1],
        mode="markers",
        marker={"color": [palette[v % len(palette)] for v in values], "size": 8, "line_width": 1},
        hovertext=[text(f"{name}: {value}") for name, value in zip(names, values, strict=False)],
        hoverinfo="text",
    )
    lines = segments(points, edges, color=GREY, width=0.6)
    return _canvas("The best solution on its graph", lines, vertices)


def _values(values: list[float], space: dict[str, Any], title: str) -> go.Figure:
    """`space` is the config's table for these values, or empty."""
    x, kind = np.array(values[:_MOST_DRAWN]), space.get("name")
    title += f" (its first {len(x):,} values)" if len(x) < len(values) else ""
    if kind == "subset" and space["items"] <= _MOST_DRAWN:
        chosen = np.isin(np.arange(space["items"]), x)
        return _bits(chosen, f"{title}: {len(x):,} of {len(chosen):,} items, which are dark")
    if kind in (None, "binary") and x.dtype.kind != "f" and 0 <= x.min() <= x.max() <= 1:
        return _bits(x, f"{title}; ones are dark")
    names = ("position", "item") if kind in ("permutation", "subset") else ("variable", "value")
    return figure(title, *names, go.Scatter(y=x, mode="markers" if len(x) <= 2000 else "lines"))


def _bits(x: Array, title: str) -> go.Figure:
    width = min(len(x), 10 * math.ceil(math.sqrt(2 * len(x)) / 10))
    padded = np.append(x, np.full(-len(x) % width, np.nan)).astype(np.float32)
    plot = _cells(f"{title}; rows of {width}", padded.reshape(-1, width))
    return plot.update_traces(hovertext=np.arange(len(padded)).reshape(-1, width), hoverinfo="text")


def _cells(title: str, values: Array) -> go.Figure:
    gap = int(max(values.shape) <= 80)
    shades = [[0, "#dbe4ec"], SHADES[1]]
    cells = go.Heatmap(z=values, zmin=0, zmax=max(1, np.nanmax(values)), xgap=gap, ygap=gap)
    cells.update(colorscale=shades, showscale=False, hoverinfo="z", hoverongaps=False)
    return _canvas(title, cells).update_yaxes(autorange="reversed")


def _canvas(title: str, *traces: Any) -> go.Figure:
    plot = figure(title, "", "", *traces).update_layout(showlegend=False, margin_l=20, margin_b=15)
    return plot.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")

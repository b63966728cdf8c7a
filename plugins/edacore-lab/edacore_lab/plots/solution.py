"""The best solution, drawn in its problem's own way."""

import math
import textwrap
from typing import Any

import networkx as nx
import numpy as np
import plotly.graph_objects as go

import edacore as eda
from edacore import Array
from edacore_lab.plots.style import BLUE, COLOURS, GREY, SHADES, figure, segments, text
from edacore_lab.reports.source import rebuilt_problem

_MOST_DRAWN = 100_000
_MOST_VERTICES, _MOST_EDGES = 450, 5000
_MOST_LINES = 60


def solution(result: eda.Result) -> go.Figure:
    """A tour, a lattice, a graph or a formula where the problem has one; else the plain values."""
    best = result.details.get("formula", result.solutions[0].plain())
    if isinstance(best, dict):
        return _words([f"{name} = {value}" for name, value in best.items()])
    if not isinstance(best, list) or not all(isinstance(each, int | float) for each in best):
        return _words([str(best)])
    x = np.array(best)
    if len(x) > _MOST_DRAWN:
        return _values(x[:_MOST_DRAWN], f"The first {_MOST_DRAWN:,} variables of the best solution")
    problem = None if result.drawing else rebuilt_problem(result)  # files of format 1 have none
    data = problem.drawing if problem else result.drawing
    if "coordinates" in data and np.array_equal(np.sort(x), np.arange(len(data["coordinates"]))):
        order = np.roll(x, -x.argmin()).astype(int)  # a route starts from the first city
        return _tour(order, data["coordinates"], result.details.get("route", order.tolist()))
    table = result.config.get("problem")
    shape = table.get("shape") if isinstance(table, dict) else None
    if isinstance(shape, list) and len(shape) > 1 and math.prod(shape) == len(x):
        return _lattice(x.reshape(-1, *shape[-2:]))
    for edges in (data[name] for name in data if name.endswith("_edges")):
        if len(x) <= _MOST_VERTICES and len(edges) <= _MOST_EDGES:
            return _graph(x.astype(int), edges.reshape(-1, 2))
    return _values(x, "The best solution")


def _words(paragraphs: list[str]) -> go.Figure:
    lines = [
        line
        for paragraph in paragraphs
        for line in textwrap.wrap(paragraph, 60, break_on_hyphens=False)
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = ["…"]
    plot = _canvas("The best solution").update_layout(height=max(360, 110 + 19 * len(lines)))
    font = {"family": "monospace", "size": 14}
    place = {"x": 0, "y": 1, "xref": "paper", "yref": "paper", "align": "left"}
    return plot.add_annotation(
        text="<br>".join(map(text, lines)), font=font, showarrow=False, **place
    )


def _tour(order: Array, coordinates: Array, names: list[Any]) -> go.Figure:
    x, y = coordinates[[*order, order[0]], :2].T
    line = go.Scatter(
        x=x,
        y=y,
        mode="lines+markers" if len(order) <= 2000 else "lines",
        marker_size=5,
        line_width=1.5,
        hovertext=[text(name) for name in [*names, *names[:1]]],
        hoverinfo="text",
    )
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


def _graph(values: Array, edges: Array) -> go.Figure:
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
        hovertext=[f"vertex {vertex}: {value}" for vertex, value in enumerate(values)],
        hoverinfo="text",
    )
    lines = segments(points, edges, color=GREY, width=0.6)
    return _canvas("The best solution on its graph", lines, vertices)


def _values(x: Array, title: str) -> go.Figure:
    if x.dtype.kind == "f" or x.min() < 0 or x.max() > 1:
        mode = "markers" if len(x) <= 2000 else "lines"
        return figure(title, "variable", "value", go.Scatter(y=x, mode=mode))
    width = min(len(x), 10 * math.ceil(math.sqrt(2 * len(x)) / 10))
    padded = np.append(x, np.full(-len(x) % width, np.nan)).astype(np.float32)
    return _cells(f"{title}, in rows of {width}; ones are dark", padded.reshape(-1, width))


def _cells(title: str, values: Array) -> go.Figure:
    gap = int(max(values.shape) <= 80)
    shades = [[0, "#dbe4ec"], SHADES[1]]
    cells = go.Heatmap(z=values, zmin=0, zmax=max(1, np.nanmax(values)), xgap=gap, ygap=gap)
    cells.update(colorscale=shades, showscale=False, hoverinfo="z", hoverongaps=False)
    return _canvas(title, cells).update_yaxes(autorange="reversed")


def _canvas(title: str, *traces: Any) -> go.Figure:
    plot = figure(title, "", "", *traces).update_layout(showlegend=False, margin_l=20, margin_b=15)
    return plot.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")

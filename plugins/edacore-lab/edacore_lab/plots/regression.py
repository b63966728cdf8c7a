"""How well a formula fits its table."""

import numpy as np
import plotly.graph_objects as go

import edacore as eda
from edacore_lab.plots.run import value_axis
from edacore_lab.plots.style import BLUE, COLOURS, GREY, figure, hover

# The rows that were fitted, and the others, have one colour each in both figures.
_COLOURS = {"fitted": BLUE, "held out": COLOURS[1]}


def fit(result: eda.Result) -> go.Figure:
    """The best formula's outputs against the table's values."""
    if not len(points := result.drawing.get("fit", np.empty(0))):
        raise eda.InputError("this result holds no fit of a regression")
    column, ends = result.details["column"], [points[:, 0].min(), points[:, 0].max()]
    exact = go.Scatter(x=ends, y=ends, mode="lines", line_color=GREY, showlegend=False)
    plot = figure("The fit", f"{column} in the table", f"{column} by the formula", exact)
    for held_out, (name, colour) in enumerate(_COLOURS.items()):
        x, y = points[points[:, 2] == held_out, :2].T
        if len(x):
            plot.add_scatter(x=x, y=y, mode="markers", marker_size=5, name=name, line_color=colour)
    return plot


def trade_off(result: eda.Result) -> go.Figure:
    """The error of the best formula of each size."""
    if not (rows := result.details.get("trade_off")):
        raise eda.InputError("this result holds no formulas of a regression")
    plot = figure("Size against error", "nodes in the formula", "root mean squared error")
    for key, (name, colour) in zip(("error", "held_out_error"), _COLOURS.items(), strict=True):
        if key in rows[0]:
            plot.add_scatter(
                x=[row["size"] for row in rows],
                y=[float(row[key]) for row in rows],
                hovertext=[hover(row["formula"]) for row in rows],
                mode="lines+markers",
                name=name,
                line_color=colour,
            )
    return plot.update_yaxes(**value_axis(np.concatenate([trace.y for trace in plot.data])))

"""What all figures share."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from edacore import Array

COLOURS: list[str] = qualitative.D3
BLUE, GREY = COLOURS[0], "#b8bec6"
SHADES = [[0, "#f4f6f8"], [1, "#0b3c68"]]

_AXIS = {
    "gridcolor": "#e9ecef",
    "zeroline": False,
    "minorloglabels": "complete",
    "automargin": True,
    "title": {"standoff": 8},
}
TEMPLATE = {
    "layout": {
        "colorway": COLOURS,
        "font": {"family": "system-ui, sans-serif", "color": "#222"},
        "margin": {"l": 50, "r": 20, "t": 50, "b": 45},
        "title": {"x": 0.02, "font": {"size": 16}},
        "hoverlabel": {"namelength": -1},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def text(value: Any) -> str:
    """Plotly reads tags and links in any label."""
    return escape(str(value), quote=False)


def figure(title: str, x: str = "", y: str = "", *traces: Any) -> go.Figure:
    """A figure of these traces in the common style, with a title and the names of its axes."""
    layout = {
        "template": TEMPLATE,
        "height": 360,
        "title": {"text": text(title)},
        "xaxis": {"title": {"text": text(x)}},
        "yaxis": {"title": {"text": text(y)}},
    }
    return go.Figure(list(traces), layout)


def segments(points: Array, pairs: Array, **line: Any) -> go.Scatter:
    """Lines between pairs of points, as one trace."""
    ends = np.full((len(pairs), 3, 2), np.nan, np.float32)
    ends[:, :2] = points[pairs]
    x, y = ends.reshape(-1, 2).T
    return go.Scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip", showlegend=False)

"""What all figures share."""

import json
import textwrap
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from edacore import Array, json_bytes

COLOURS: list[str] = qualitative.D3
BLUE, GREY = COLOURS[0], "#b8bec6"
SHADES = [[0, "#f4f6f8"], [1, "#0b3c68"]]
# With more ticks, their labels would overprint each other.
LOG_AXIS = {"type": "log", "nticks": 4}

_HOVER_WIDTH, _HOVER_LINES = 40, 8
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
        "margin": {"l": 50, "r": 20, "t": 60, "b": 45},
        "title": {"x": 0.02, "y": 0.98, "yanchor": "top", "font": {"size": 16}},
        "hoverlabel": {"namelength": -1, "align": "left"},
        # Above the plot, since beside it a phone would have no room left.
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def text(value: Any) -> str:
    """Plotly reads tags and links in any label."""
    return escape(str(value), quote=False)


def as_json(plain: Any) -> str:
    """A solution as one line of standard JSON, with spaces at which a page can wrap it."""
    return json.dumps(json.loads(json_bytes(plain)), ensure_ascii=False)


def wrapped(words: str, width: int, most_lines: int) -> str:
    """As a label of several lines, since Plotly wraps none."""
    kept = words[: width * (most_lines + 1)]
    lines = textwrap.wrap(kept, width, break_on_hyphens=False, max_lines=most_lines)
    return "<br>".join(map(text, lines))


def hover(words: str) -> str:
    """As the label that shows under the pointer."""
    return wrapped(words, _HOVER_WIDTH, _HOVER_LINES)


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

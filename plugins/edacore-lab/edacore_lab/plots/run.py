"""How a run went."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go

import edacore as eda
from edacore_lab.plots.style import BLUE, LOG_AXIS, SHADES, as_json, figure, hover, text

# Values that span more than this factor get a logarithmic axis.
_WIDE = 1000
_MOST_HOVERS = 2000
_MOST_BARS = 20
_MOST_TICKS = 8


def convergence(result: eda.Result) -> go.Figure:
    """The best feasible value by evaluations."""
    generations, evaluations, _, values = np.array(result.progress, float).reshape(-1, 4).T
    values = values if result.feasible else np.full_like(values, np.nan)
    line = go.Scatter(
        x=evaluations,
        y=values,
        customdata=generations,
        mode="lines+markers" if len(values) < 50 else "lines",
        line_shape="hv",
        hovertemplate="%{y} in generation %{customdata}<extra></extra>",
    )
    best = "best value" if isinstance(result.direction, str) else "best of objective 0"
    title = "Convergence" if result.feasible else "No feasible solution was found"
    plot = figure(title, "evaluations", best, line)
    return plot.update_yaxes(**value_axis(values))


def value_axis(values: eda.Array) -> dict[str, Any]:
    """Plotly's settings for an axis: logarithmic if the values span a wide range."""
    finite = values[np.isfinite(values)]
    wide = len(finite) and finite.min() > 0 and finite.max() > _WIDE * finite.min()
    return LOG_AXIS | {"exponentformat": "power"} if wide else {"type": "linear"}


def diversity(result: eda.Result) -> go.Figure:
    """The mean distance between two solutions, with a line for each size of population."""
    plot = figure("Diversity", "evaluations", "mean distance per variable")
    for size in sorted({each.population for each in result.trace}):
        own = [each for each in result.trace if each.population == size]
        plot.add_scatter(
            x=[each.evaluations for each in own],
            y=[each.diversity for each in own],
            mode="lines+markers",
            name=f"population {size:,}" if size else "the best so far",
        )
    return plot.update_layout(showlegend=True).update_yaxes(rangemode="tozero")


def marginals(result: eda.Result) -> go.Figure:
    """The marginals by generation, in the size of population that the trace holds most often."""
    if not result.trace:
        raise eda.InputError("this result holds no trace")
    counts = Counter(each.population for each in result.trace)
    size = max(counts, key=lambda size: (size > 1, counts[size]))
    own = [each for each in result.trace if each.population == size]
    shares = np.array([each.marginals for each in own], np.float32)
    cells = go.Heatmap(z=shares, zmin=0, zmax=1, xgap=0, colorscale=SHADES, showscale=False)
    plot = figure("Marginals, from 0 (light) to 1 (dark)", "variable", "generation", cells)
    rows = [*range(0, len(own), 1 + len(own) // _MOST_TICKS)]
    names = [f"{own[row].generation:,}" for row in rows]
    return plot.update_yaxes(tickvals=rows, ticktext=names, autorange="reversed")


def front(result: eda.Result) -> go.Figure:
    """The non-dominated solutions: as points for two objectives, and as lines for more."""
    solutions = result.front
    values, labels = np.array([each.value for each in solutions]), []
    for number, each in enumerate(solutions):
        words = f"{number}: " + ", ".join(f"{value:.8g}" for value in each.value)
        x = hover(as_json(each.plain())) if len(solutions) <= _MOST_HOVERS else ""
        labels.append(f"solution {words}<br>{x}")
    names = objective_names(result.direction)
    title = f"The front: {len(values):,} solutions"
    title = title if result.feasible else "NOT FEASIBLE: the solutions that violate least"
    if len(names) == 2:
        points = go.Scatter(x=values[:, 0], y=values[:, 1], mode="markers")
        return figure(title, *names, points.update(hovertext=labels, hoverinfo="text"))
    spans = np.ptp(values, axis=0)
    scaled = (values - values.min(axis=0)) / np.where(spans > 0, spans, 1)
    lines = go.Scatter(
        x=np.tile(np.arange(len(names) + 1), len(values)),
        y=np.pad(scaled, [(0, 0), (0, 1)], constant_values=np.nan).ravel().astype(np.float32),
        hovertext=[each for label in labels for each in [*[label] * len(names), ""]],
        hoverinfo="text",
        mode="lines",
        line={"width": 1, "color": BLUE},
        opacity=0.4,
    )
    plot = figure(title, "", "from its least to its greatest value", lines)
    plot.update_xaxes(tickvals=[*range(len(names))], range=[-0.3, len(names) - 0.7])
    return plot.update_xaxes(ticktext=[name.replace(" (", "<br>(") for name in names])


def objective_names(directions: Iterable[str]) -> list[str]:
    """For the axes of a front."""
    return [f"objective {number} ({way})" for number, way in enumerate(directions)]


def importance(result: eda.Result, objective: int = 0) -> go.Figure:
    """The variables with the largest shares in `result.importance`."""
    shares = {name: share for name, share in result.importance(objective).items() if share > 0}
    title = "Importance" + (
        "" if isinstance(result.direction, str) else f" for objective {objective}"
    )
    title += f": {_MOST_BARS} of {len(shares):,} variables" if len(shares) > _MOST_BARS else ""
    return _bars(title, "share of the variation", [*shares.items()][:_MOST_BARS])


def phases(result: eda.Result) -> go.Figure:
    """The time in each phase."""
    return _bars("Time by phase", "seconds", sorted(result.timings.items(), key=lambda p: -p[1]))


def _bars(title: str, unit: str, named: list[tuple[Any, float]]) -> go.Figure:
    """From the top down."""
    places, names = [*range(len(named), 0, -1)], [text(name) for name, _ in named]
    bars = go.Bar(x=[size for _, size in named], y=places, orientation="h")
    plot = figure(title, unit, "", bars).update_layout(height=130 + 18 * len(named))
    return plot.update_yaxes(tickvals=places, ticktext=names, showgrid=False)

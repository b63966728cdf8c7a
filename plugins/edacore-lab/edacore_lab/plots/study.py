"""How a study's algorithms compare."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

import edacore as eda
from edacore import Array
from edacore_lab.plots.run import objective_names, value_axis
from edacore_lab.plots.style import COLOURS, LOG_AXIS, figure, text
from edacore_lab.study.results import Results
from edacore_lab.study.statistics import costs_by_size

_POINTS = 100
_MOST_TICKS = 8
# These tell lines apart in grey print, and where the colours begin again.
_DASHES = "solid", "dash", "dot", "dashdot"
_SYMBOLS = "circle", "square", "diamond", "triangle-up", "x", "star"


def curves(results: Results, problem: str) -> go.Figure:
    """The median best value by evaluations, in a band from the first to the third quartile."""
    plot, medians = figure(f"{problem}: best value", "evaluations"), [np.empty(0)]
    for style, rows in _by_algorithm(results, problem):
        if not (runs := [row for row in rows if row.get("curve") and "front" not in row]):
            continue
        plot.update_yaxes(title_text=f"best value ({runs[0]['direction']})")
        start = max(1, *(run["curve"][0][0] for run in runs))
        at = np.geomspace(start, max(run["evaluations"] for run in runs), _POINTS).round()
        values = np.array([_value_at(np.array(run["curve"]), at) for run in runs])
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0, method="nearest")
        tint = "rgba({}, {}, {}, 0.12)".format(*hex_to_rgb(style["line_color"]))
        band = go.Scatter(x=np.r_[at, at[::-1]], y=np.r_[low, high[::-1]], **style)
        band.update(fill="toself", fillcolor=tint, mode="none", hoverinfo="skip", showlegend=False)
        plot.add_traces([band, go.Scatter(x=at, y=median, mode="lines", showlegend=True, **style)])
        medians.append(median)
    return plot.update_xaxes(LOG_AXIS).update_yaxes(**value_axis(np.concatenate(medians)))


def fronts(results: Results, problem: str) -> go.Figure:
    """With two objectives: each algorithm's front of median hypervolume, on the first instance."""
    plot, instance = figure(f"{problem}: median fronts"), None
    for style, rows in _by_algorithm(results, problem):
        runs = [row for row in rows if row.get("directions", "").count(",") == 1]
        instance = instance or next((run["instance"] for run in runs), None)
        runs = [run for run in runs if run["instance"] == instance]
        runs.sort(key=lambda run: run["hypervolume"])
        if runs and (run := runs[(len(runs) - 1) // 2])["violation"] <= 0:
            x, y = np.array(run["front"]).T
            plot.add_scatter(x=x, y=y, mode="markers", opacity=0.7, showlegend=True, **style)
            across, up = objective_names(run["directions"].split(", "))
            plot.update_layout(xaxis_title_text=across, yaxis_title_text=up)
    return plot


def successes(results: Results, problem: str, cost: str = "evaluations") -> go.Figure:
    """The share of runs that have succeeded within each cost."""
    plot = figure(f"{problem}: successes", cost.replace("_", " "), "share of runs that succeeded")
    for style, rows in _by_algorithm(results, problem):
        spent = np.sort([row.get(results.cost(cost), 0) for row in rows if row.get("success")])
        if len(spent):
            kept = np.unique(np.linspace(0, len(spent) - 1, _POINTS).astype(int))
            x, y = np.r_[spent[0], spent[kept]], np.r_[0, (kept + 1) / len(rows)]
            plot.add_scatter(x=x, y=y, mode="lines", line_shape="hv", showlegend=True, **style)
    return plot.update_xaxes(LOG_AXIS).update_yaxes(range=[0, 1.02])


def speedups(
    results: Results, cost: str = "processor_seconds", baseline: str | None = None
) -> go.Figure:
    """`results.speedups` on the problems that have a goal, with a series for each algorithm."""
    unit, table = cost.replace("_", " "), results.with_goals().speedups(cost, baseline)
    plot = figure(f"Speed-up in {unit}", "", f"over {baseline or results.facts['baseline']}")
    places = {problem: place for place, problem in enumerate(table["problem"].unique())}
    styles, series = _styles(results), table.groupby("algorithm", sort=False)
    for number, (algorithm, rows) in enumerate(series):
        above, below = rows["high"] - rows["speedup"], rows["speedup"] - rows["low"]
        plot.add_scatter(
            x=rows["problem"].map(places) + 0.5 * ((number + 0.5) / len(series) - 0.5),
            y=rows["speedup"],
            error_y={"array": above, "arrayminus": below, "thickness": 1},
            mode="markers",
            hoverinfo="y+name",
            **styles[algorithm],
        )
    plot.add_hline(1, line={"dash": "dot", "width": 1, "color": "#222"})
    plot.update_xaxes(tickvals=[*places.values()], ticktext=[*map(text, places)], showgrid=False)
    plot.update_yaxes(LOG_AXIS)
    return plot.update_layout(showlegend=True, xaxis_range=[-0.5, len(places) - 0.5])


def scaling(results: Results, cost: str = "evaluations") -> go.Figure:
    """The expected cost by the number of variables, on logarithmic axes."""
    plot = figure("Scaling", "variables", f"expected {cost.replace('_', ' ')}")
    styles, problems = _styles(results), dict[str, int]()
    for problem, algorithm, costs in costs_by_size(results.frame(), results.cost(cost)):
        dash = _DASHES[problems.setdefault(problem, len(problems)) % len(_DASHES)]
        style = styles[algorithm] | {"name": text(f"{algorithm} on {problem}"), "line_dash": dash}
        plot.add_scatter(x=costs.index, y=costs, mode="lines+markers", showlegend=True, **style)
    sizes = sorted({int(size) for trace in plot.data for size in trace.x})
    sizes = sizes[:: 1 + len(sizes) // _MOST_TICKS]
    plot.update_xaxes(LOG_AXIS, tickvals=sizes, ticktext=[f"{size:,}" for size in sizes])
    return plot.update_yaxes(LOG_AXIS)


def _styles(results: Results) -> dict[str, dict[str, str]]:
    """Each algorithm's style, which is the same in every figure."""
    return {
        name: {
            "name": text(name),
            "legendgroup": str(number),
            "line_color": COLOURS[number % len(COLOURS)],
            "line_dash": _DASHES[number % len(_DASHES)],
            "marker_symbol": _SYMBOLS[number % len(_SYMBOLS)],
        }
        for number, name in enumerate(dict.fromkeys(row["algorithm"] for row in results.rows))
    }


def _by_algorithm(results: Results, problem: str) -> Iterator[tuple[dict[str, str], list[Any]]]:
    """Each algorithm's style, and its rows on one problem."""
    problems = dict.fromkeys(row["problem"] for row in results.rows)
    if problem not in problems:
        raise eda.InputError(f'unknown problem "{problem}"; choose from: {", ".join(problems)}')
    own = [row for row in results.rows if row["problem"] == problem]
    for name, style in _styles(results).items():
        yield style, [row for row in own if row["algorithm"] == name]


def _value_at(curve: Array, evaluations: Array) -> Array:
    return np.asarray(curve[np.searchsorted(curve[:, 0], evaluations, "right") - 1, 1])

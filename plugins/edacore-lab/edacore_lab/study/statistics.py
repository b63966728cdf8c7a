"""Tables that compare algorithms, from a frame of runs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from edacore import Array

_RESAMPLES = 2000
_PICKS_AT_ONCE = 2**20
_NO_INTERVAL = np.nan, np.nan


def expected_cost(runs: pd.DataFrame, cost: str) -> float:
    """What all runs spent, for each success. Without a goal, any feasible end counts as one."""
    return float(_expected(*_spent_and_won(_with_goals(runs), cost)))


def summary(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem and algorithm: successes, expected running times and medians."""
    rows, constrained = [], (frame["violation"] > 0).any()
    for (problem, algorithm), runs in _by(frame, "problem", "algorithm"):
        judged = _with_goals(runs)
        rated = judged["success"].notna().any()
        # One value says nothing of a front.
        single = runs[runs["front_size"].isna()] if "front_size" in runs else runs
        low, high = _NO_INTERVAL
        if rated and len(judged) > 1:
            low, high = _percentiles(_resampled(judged, "evaluations", np.random.default_rng(0)))
        row = {
            "problem": problem,
            "algorithm": algorithm,
            "runs": len(runs),
            "errors": int(runs["error"].notna().sum()),
            **({"infeasible": (runs["violation"] > 0).sum()} if constrained else {}),
            "success_rate": judged["success"].sum() / len(judged) if rated else np.nan,
            "ert": expected_cost(runs, "evaluations") if rated else np.nan,
            "ert_low": low,
            "ert_high": high,
            "ert_seconds": expected_cost(runs, "processor_seconds") if rated else np.nan,
            **_median(single["value"][single["violation"] <= 0]),
        }
        if "front_size" in runs:
            row |= _median(runs["hypervolume"]) | {"median_front_size": runs["front_size"].median()}
        medians = {f"median_{key}": runs[key].median() for key in ("evaluations", "population")}
        rows.append(row | medians)
    return pd.DataFrame(rows)


def _median(column: pd.Series) -> dict[str, float]:
    """With the order statistics that hold it in 95% of studies, of which 5 runs have none."""
    from scipy import stats

    ordered, name = np.sort(column.dropna().to_numpy(float)), column.name
    outside = int(stats.binom.ppf(0.025, len(ordered), 0.5)) if len(ordered) else 0
    low, high = ordered[[outside - 1, -outside]] if outside else _NO_INTERVAL
    return {f"median_{name}": column.median(), f"{name}_low": low, f"{name}_high": high}


def speedups(frame: pd.DataFrame, cost: str, baseline: str) -> pd.DataFrame:
    """The geometric mean over the instances that both solved, which are what is resampled.

    With one instance, its runs are resampled instead.
    """
    rows = []
    for problem, algorithm, theirs, ours in _against(frame, baseline):
        with np.errstate(divide="ignore", invalid="ignore"):
            costs = _by_instance(ours, cost), _by_instance(theirs, cost)
            ratios = (costs[1] / costs[0]).dropna()
            solved = ratios[np.isfinite(np.log(ratios))]
            logs, rng = np.log(solved.to_numpy(float)), np.random.default_rng(0)
            draws = np.empty(0)
            if len(logs) > 1:
                draws = np.exp([rng.choice(logs, len(logs)).mean() for _ in range(_RESAMPLES)])
            elif len(logs) == 1:
                pair = [runs[runs["instance"] == solved.index[0]] for runs in (theirs, ours)]
                if min(map(len, pair)) > 1:
                    draws = _resampled(pair[0], cost, rng) / _resampled(pair[1], cost, rng)
        speedup = np.exp(logs.mean()) if len(logs) else np.nan
        unsolved = (int(np.isinf(each).sum()) for each in costs)
        rows.append((problem, algorithm, speedup, *_percentiles(draws), len(logs), *unsolved))
    columns = ["problem", "algorithm", "speedup", "low", "high", "instances"]
    return pd.DataFrame(rows, columns=[*columns, "unsolved", "unsolved_by_baseline"])


def costs_by_size(frame: pd.DataFrame, cost: str) -> Iterator[tuple[str, str, pd.Series]]:
    """For each series of problems and each algorithm: the finite expected costs, by size."""
    for (family,), runs in _by(frame.dropna(subset="variables"), "problem_family"):
        swept = [key for key in runs if key.startswith("problem.") and runs[key].notna().any()]
        # A swept key that leaves the size open makes a series of its own for each value.
        others = [key for key in swept if runs.groupby(key)["variables"].nunique().max() > 1]
        others += [key for key in runs if _splits_an_algorithm(runs, key)]
        for (algorithm, *values), series in _by(runs, "algorithm", *others):
            settings = [f"{k.rpartition('.')[2]}={v}" for k, v in zip(others, values, strict=True)]
            costs = pd.Series({n: expected_cost(r, cost) for (n,), r in _by(series, "variables")})
            costs = costs[np.isfinite(costs) & (costs > 0)].sort_index()
            if len(costs) > 1:
                yield " ".join([family, *settings]), algorithm, costs


def _splits_an_algorithm(runs: pd.DataFrame, key: str) -> bool:
    """Whether the problem's own sweep has run one algorithm in several ways at one size."""
    swept = "." in key and not key.startswith("problem.")
    return swept and bool(runs.groupby(["algorithm", "variables"])[key].nunique().max() > 1)


def scaling(frame: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The slope of log expected `cost` against log size, with a 95% interval, for each series."""
    from scipy import stats

    rows = []
    for problem, algorithm, costs in costs_by_size(frame, cost):
        fit, freedom = stats.linregress(np.log(costs.index), np.log(costs)), len(costs) - 2
        margin = fit.stderr * stats.t.ppf(0.975, freedom) if freedom else np.nan
        interval = fit.slope - margin, fit.slope + margin
        rows.append((problem, algorithm, fit.slope, *interval, len(costs)))
    return pd.DataFrame(rows, columns=["problem", "algorithm", "exponent", "low", "high", "sizes"])


def _by(frame: pd.DataFrame, *keys: str) -> Any:
    """Groups in the order of the study file, in which the runs come."""
    return frame.groupby(list(keys), sort=False)


def _against(frame: pd.DataFrame, baseline: str) -> Iterator[tuple[str, str, Any, Any]]:
    for (problem,), runs in _by(frame, "problem"):
        theirs = runs[runs["algorithm"] == baseline]
        for (algorithm,), ours in _by(runs, "algorithm"):
            if algorithm != baseline and all(each["error"].isna().any() for each in (ours, theirs)):
                yield problem, algorithm, theirs, ours


def _with_goals(runs: pd.DataFrame) -> pd.DataFrame:
    """Where only some runs have a goal, the others would pass for successes."""
    judged = runs["success"].notna()
    return runs[judged | runs["error"].notna()] if judged.any() else runs


def _spent_and_won(runs: pd.DataFrame, cost: str) -> tuple[Array, Array]:
    won = runs["success"].fillna(runs["violation"] <= 0) & runs["error"].isna()
    return runs[cost].fillna(0).to_numpy(float), won.to_numpy(float)


def _expected(spent: Array, won: Array) -> float:
    return float(spent.sum() / won.sum()) if won.any() else np.inf


def _by_instance(runs: pd.DataFrame, cost: str) -> pd.Series:
    spent, won = _spent_and_won(runs, cost)
    groups = runs.groupby("instance").indices
    return pd.Series({name: _expected(spent[at], won[at]) for name, at in groups.items()})


def _resampled(runs: pd.DataFrame, cost: str, rng: np.random.Generator) -> Array:
    """The expected cost in each of the bootstrap's samples of the runs."""
    spent, won = _spent_and_won(runs, cost)
    rows, sums = max(1, _PICKS_AT_ONCE // len(runs)), []
    for done in range(0, _RESAMPLES, rows):
        picks = rng.integers(len(runs), size=(min(rows, _RESAMPLES - done), len(runs)))
        sums.append([spent[picks].sum(axis=1), won[picks].sum(axis=1)])
    totals, successes = np.hstack(sums)
    return np.where(successes > 0, totals / np.maximum(successes, 1), np.inf)


def _percentiles(draws: Array) -> tuple[float, float]:
    """The 95% interval of a bootstrap."""
    known = draws[~np.isnan(draws)]
    low, high = np.quantile(known, [0.025, 0.975], method="nearest") if len(known) else _NO_INTERVAL
    return low, high

"""Tables that compare algorithms, from a frame of runs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from edacore import Array

_RESAMPLES = 2000
_OF_FRONTS = ("hypervolume", "front_size")


def expected_cost(runs: pd.DataFrame, cost: str) -> float:
    """What all runs spent, for each success. Without a goal, any feasible end counts as one."""
    return float(_expected(*_spent_and_won(_with_goals(runs), cost)))


def summary(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem and algorithm: successes, expected running times and medians."""
    rows, constrained = [], (frame["violation"] > 0).any()
    for (problem, algorithm), runs in _by(frame, "problem", "algorithm"):
        judged = _with_goals(runs)
        rated = judged["success"].notna().any()
        feasible = runs[runs["violation"] <= 0]
        rows.append(
            {
                "problem": problem,
                "algorithm": algorithm,
                "runs": len(runs),
                "errors": int(runs["error"].notna().sum()),
                **({"infeasible": (runs["violation"] > 0).sum()} if constrained else {}),
                "success_rate": judged["success"].sum() / len(judged) if rated else np.nan,
                "ert": expected_cost(runs, "evaluations") if rated else np.nan,
                "ert_seconds": expected_cost(runs, "processor_seconds") if rated else np.nan,
                "median_value": feasible["value"].median(),
                **{f"median_{key}": runs[key].median() for key in _OF_FRONTS if key in runs},
                "median_evaluations": runs["evaluations"].median(),
                "median_population": runs["population"].median(),
            }
        )
    return pd.DataFrame(rows)


def speedups(frame: pd.DataFrame, cost: str, baseline: str) -> pd.DataFrame:
    """The geometric mean over the instances that both solved, which are what is resampled.

    With one instance, its runs are resampled instead.
    """
    rows = []
    for problem, algorithm, theirs, ours in _against(frame, baseline):
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = (_by_instance(theirs, cost) / _by_instance(ours, cost)).dropna()
            solved = ratios[np.isfinite(np.log(ratios))]
            logs, rng = np.log(solved.to_numpy(float)), np.random.default_rng(0)
            draws = np.empty(0)
            if len(logs) > 1:
                draws = np.exp([rng.choice(logs, len(logs)).mean() for _ in range(_RESAMPLES)])
            elif len(logs) == 1:
                pair = [runs[runs["instance"] == solved.index[0]] for runs in (theirs, ours)]
                if min(map(len, pair)) > 1:
                    draws = _resampled(pair[0], cost, rng) / _resampled(pair[1], cost, rng)
        draws = draws[~np.isnan(draws)]
        interval = np.quantile(draws, [0.025, 0.975], method="nearest") if len(draws) else None
        low, high = (np.nan, np.nan) if interval is None else interval
        speedup = np.exp(logs.mean()) if len(logs) else np.nan
        left_out = len(set(theirs["instance"]) & set(ours["instance"])) - len(logs)
        rows.append((problem, algorithm, speedup, low, high, len(logs), left_out))
    columns = ["problem", "algorithm", "speedup", "low", "high", "instances", "unsolved"]
    return pd.DataFrame(rows, columns=columns)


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


def rank_tests(frame: pd.DataFrame, cost: str, baseline: str) -> pd.DataFrame:
    """Mann-Whitney over the runs of one instance; Wilcoxon over the shares of wins of several."""
    from scipy import stats

    rows = []
    for problem, algorithm, theirs, ours in _against(frame, baseline):
        both = pd.concat([ours, theirs], ignore_index=True)
        ranks, is_ours = _ranks(both, cost), np.arange(len(both)) < len(ours)
        pairs = [
            (ranks[at][is_ours[at]], ranks[at][~is_ours[at]])
            for at in both.groupby("instance").indices.values()
            if 0 < is_ours[at].sum() < len(at)
        ]
        if not pairs:
            continue
        wins = np.array([_share_of_wins(*pair) for pair in pairs])
        if len(pairs) == 1:
            test, tied = "Mann-Whitney", np.ptp(np.concatenate(pairs[0])) == 0
            p = 1.0 if tied else stats.mannwhitneyu(*pairs[0]).pvalue
        else:
            leads = (wins - 0.5).round(12)
            test, p = "Wilcoxon", stats.wilcoxon(leads).pvalue if leads.any() else 1.0
        rows.append((problem, algorithm, wins.mean(), test, p))
    table = pd.DataFrame(rows, columns=["problem", "algorithm", "wins", "test", "p"])
    ascending = table["p"].astype(float).sort_values()
    table["p_holm"] = (ascending * np.arange(len(table), 0, -1)).cummax().clip(upper=1)
    return table


def brief(number: float) -> str:
    """A number as the tables show it."""
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:.4g}"


def html_table(table: pd.DataFrame) -> str:
    """The table without its empty columns, and with all text escaped."""
    shown = table.dropna(axis=1, how="all")
    return str(shown.to_html(index=False, border=0, na_rep="-", float_format=brief, escape=True))


def _by(frame: pd.DataFrame, *keys: str) -> Any:
    """Groups in the order of the study file, in which the runs come."""
    return frame.groupby(list(keys), sort=False)


def _against(frame: pd.DataFrame, baseline: str) -> Iterator[tuple[str, str, Any, Any]]:
    for (problem,), runs in _by(frame, "problem"):
        theirs = runs[runs["algorithm"] == baseline]
        for (algorithm,), ours in _by(runs, "algorithm"):
            if algorithm != baseline and len(theirs):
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
    spent, won = _spent_and_won(runs, cost)
    picks = (rng.integers(len(runs), size=len(runs)) for _ in range(_RESAMPLES))
    return np.array([_expected(spent[at], won[at]) for at in picks])


def _ranks(runs: pd.DataFrame, cost: str) -> Array:
    """Successes by their cost, then the rest by violation and value or hypervolume, then errors."""
    won = runs["success"].fillna(False).to_numpy(bool)
    values = runs["value"].where(runs["direction"] == "minimize", -runs["value"])
    if "hypervolume" in runs:
        values = (-runs["hypervolume"]).fillna(values)
    keys = np.column_stack([~won, runs["violation"], np.where(won, runs[cost], values)])
    keys = np.nan_to_num(keys.astype(float), nan=np.inf)
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def _share_of_wins(ours: Array, theirs: Array) -> float:
    """Of all pairs of runs, with a tie as half: Vargha and Delaney's A."""
    ordered = np.sort(ours)
    below = np.searchsorted(ordered, theirs, "left") + np.searchsorted(ordered, theirs, "right")
    return float(below.mean() / (2 * len(ours)))

"""Which algorithm is the better of each pair, and which wins each problem."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from edacore import Array

# For each instance that both have run: the ranks of one algorithm's runs, and of the other's.
Samples = list[tuple[Array, Array]]

LEVEL = 0.05
_Z = 1.959964
# Wilcoxon's test sees only one number for each instance, so on few it can hardly show anything.
_MANY_INSTANCES = 20
_LEAST_RUNS = 3
_SHARES = np.linspace(0, 1, 2001)
_TESTS = ["problem", "algorithm", "against", "wins", "low", "high", "test", "p"]
_WINNERS = ["problem", "winner", "verdict", "judged_by", "direction", "budget"]


def rank_tests(frame: pd.DataFrame, cost: str, baseline: str, alone: bool) -> pd.DataFrame:
    """A row for each problem and pair: those with `baseline` first, or `alone`."""
    rows = [
        (problem, ours, theirs, *_wins(samples), *_test(samples))
        for problem, runs in frame.groupby("problem", sort=False)
        for ours, theirs, samples in _pairs(runs, cost, baseline)
        if theirs == baseline or not alone
    ]
    table = pd.DataFrame(rows, columns=_TESTS).astype({"p": float})
    table["p_holm"] = table.groupby("problem")["p"].transform(_holm)
    return table


def winners(frame: pd.DataFrame, cost: str, tests: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem, from the `rank_tests` of all pairs."""
    rows = []
    for problem, runs in frame.groupby("problem", sort=False):
        winner, verdict = _verdict(runs, tests[tests["problem"] == problem])
        direction = next(iter(runs["direction"].dropna()), None)
        measure = "value"
        if _has_fronts(runs):
            measure, direction = "hypervolume", next(iter(runs["directions"].dropna()), None)
        if runs["success"].any():
            measure = f"{cost} to the goal, then {measure}"
        rows.append((problem, winner, verdict, measure, direction, _budgets(runs)))
    return pd.DataFrame(rows, columns=_WINNERS)


def _verdict(runs: pd.DataFrame, tests: pd.DataFrame) -> tuple[str | None, str]:
    if not (runs["violation"] <= 0).any():
        return None, "no run found a feasible solution"
    if tests.empty:
        return None, "nothing to compare"
    turned = tests.assign(algorithm=tests["against"], against=tests["algorithm"])
    both = pd.concat([tests, turned.assign(wins=1 - tests["wins"])])
    means = both.groupby("algorithm", sort=False)["wins"].mean().round(12)
    leader, *level = means.index[means == means.max()]
    if level:
        return None, f"a tie: {', '.join(sorted([leader, *level]))}"
    own = both[both["algorithm"] == leader]
    close = ", ".join(own["against"][(own["wins"] <= 0.5) | (own["p_holm"] >= LEVEL)])
    return leader, f"not clearly ahead of {close}" if close else "clearly ahead of all"


def _budgets(runs: pd.DataFrame) -> str | None:
    known = runs.dropna(subset="budget").groupby("budget", sort=False)["algorithm"].unique()
    if len(known) < 2:
        return next(iter(known.index), None)
    return "; ".join(f"{budget} ({', '.join(names)})" for budget, names in known.items())


def _has_fronts(runs: pd.DataFrame) -> bool:
    return "front_size" in runs and bool(runs["front_size"].notna().any())


def _pairs(runs: pd.DataFrame, cost: str, first: str) -> Iterator[tuple[str, str, Samples]]:
    """An algorithm whose every run raised is left out, as its tests would weaken the others."""
    if _has_fronts(runs) and runs["hypervolume"].isna().all():
        return  # stored without their directions, so that nothing can rank them
    runs = runs[runs["algorithm"].isin(runs["algorithm"][runs["error"].isna()])]
    ranks = _ranks(runs, cost)
    own: dict[str, dict[str, Array]] = {name: {} for name in runs["algorithm"]}
    for (name, instance), rows in runs.groupby(["algorithm", "instance"]).indices.items():
        own[name][instance] = np.sort(ranks[rows])
    for theirs, ours in combinations(sorted(own, key=lambda name: name != first), 2):
        if shared := [instance for instance in own[ours] if instance in own[theirs]]:
            yield ours, theirs, [(own[ours][each], own[theirs][each]) for each in shared]


def _ranks(runs: pd.DataFrame, cost: str) -> Array:
    """Successes by their cost, then the rest by violation and value or hypervolume, then errors."""
    won = runs["success"].fillna(False).to_numpy(bool)
    values = runs["value"].where(runs["direction"] == "minimize", -runs["value"])
    values = -runs["hypervolume"] if _has_fronts(runs) else values
    keys = np.column_stack([~won, runs["violation"], np.where(won, runs[cost], values)])
    keys = np.nan_to_num(keys.astype(float), nan=np.inf)
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def _shares(samples: Samples) -> Array:
    """On each instance, the pairs of runs won, with a tie as half: Vargha and Delaney's A."""
    below = (a.searchsorted(b, "left") + a.searchsorted(b, "right") for a, b in samples)
    return np.array([n.mean() / (2 * len(a)) for n, (a, _) in zip(below, samples, strict=True)])


def _wins(samples: Samples) -> tuple[float, float, float]:
    """The mean share of wins, and its 95% score interval under Hanley and McNeil's variance.

    Unlike a bootstrap's, this interval has a width where one side wins every pair.
    """
    shares, a = _shares(samples), _SHARES
    m, n = np.array([list(map(len, pair)) for pair in samples]).T
    overlap = (1 - a) / (2 - a) + a / (1 + a)
    variance = a * (1 - a) * ((1 / (m * n)).sum() + overlap * (((m + n) / 2 - 1) / (m * n)).sum())
    if _samples_instances(samples):
        variance = np.maximum(variance, len(shares) * shares.var(ddof=1))
    wins = shares.mean()
    kept = np.append(a[np.abs(a - wins) * len(shares) <= _Z * np.sqrt(variance)], wins)
    return wins, kept.min(), kept.max()


def _samples_instances(samples: Samples) -> bool:
    """Whether the instances are the sample, rather than the runs on each."""
    fewest = min(len(side) for pair in samples for side in pair)
    return len(samples) >= _MANY_INSTANCES or (len(samples) > 1 and fewest < _LEAST_RUNS)


def _test(samples: Samples) -> tuple[str, float]:
    """The name of the test that suits the samples, and its two-sided p-value."""
    from scipy import stats

    leads = (_shares(samples) - 0.5).round(12)
    if len(samples) == 1:
        return "Mann-Whitney", stats.mannwhitneyu(*samples[0]).pvalue if leads.any() else 1.0
    if _samples_instances(samples):
        return "Wilcoxon", stats.wilcoxon(leads).pvalue if leads.any() else 1.0
    variance = sum(
        stats.rankdata(np.r_[a, b]).var(ddof=1) / ((len(a) + len(b)) * len(a) * len(b))
        for a, b in samples
    )
    return "van Elteren", 2 * stats.norm.sf(abs(leads.sum()) / variance**0.5) if variance else 1.0


def _holm(p: pd.Series) -> Any:
    return (p.sort_values() * np.arange(len(p), 0, -1)).cummax().clip(upper=1).reindex(p.index)

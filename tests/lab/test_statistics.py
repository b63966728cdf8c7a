import numpy as np
import pytest
from scipy import stats

import edacore as eda
from edacore_lab import Results, tables


def run(algorithm, evaluations, success=True, instance="0", **more):
    row = {"problem": "p", "problem_family": "p", "algorithm": algorithm, "instance": instance}
    row |= {"direction": "minimize", "value": 0.0, "violation": 0.0, "variables": 10}
    return row | {"evaluations": evaluations, "success": success} | more


def results(*rows):
    return Results({"baseline": "a"}, list(rows))


def test_the_expected_running_time_charges_failures_to_successes():
    rows = run("a", 100), run("a", 300), run("a", 1000, False), run("b", 5, False)
    summary = results(*rows, run("c", 5, None)).summary()
    np.testing.assert_array_equal(summary["ert"], [700, np.inf, np.nan])
    np.testing.assert_allclose(summary["success_rate"], [2 / 3, 0, np.nan])


def test_a_speedup_pairs_instances_and_leaves_out_the_unsolved():
    rows = [run("a", 10**i, instance=str(i)) for i in range(3)]
    rows += [run("b", 0.5, instance="0"), run("b", 1.25, instance="1"), run("b", 1, False, "2")]
    row = results(*rows).speedups("evaluations").iloc[0]
    assert list(row[2:]) == pytest.approx([4, 2, 8, 2, 1, 0])
    turned = results(*rows).speedups("evaluations", "b").iloc[0]
    assert (turned["unsolved"], turned["unsolved_by_baseline"]) == (0, 1)


@pytest.mark.parametrize("paired", [False, True])
def test_the_interval_is_scipys_percentile_bootstrap(paired):
    costs = np.random.default_rng(0).lognormal(size=(2, 40)) * [[3], [1]]
    rows = [
        run(name, cost, instance=str(i * paired))
        for name, own in zip("ab", costs, strict=True)
        for i, cost in enumerate(own)
    ]
    mean = stats.gmean if paired else np.mean

    def ratio(a, b, axis):
        return mean(a, axis=axis) / mean(b, axis=axis)

    expected = stats.bootstrap(costs, ratio, paired=paired, method="percentile", rng=0)
    row = results(*rows).speedups("evaluations").iloc[0]
    assert (row["low"], row["high"]) == pytest.approx(expected.confidence_interval, rel=0.05)


def test_scaling_fits_each_series_apart():
    rows = [
        run("a", 3 * n**k, variables=n, **{"problem.size": n, "problem.order": k})
        for n in (10, 20, 40)
        for k in (2, 3)
    ]
    table = results(*rows).scaling()
    assert list(table["problem"]) == ["p order=2", "p order=3"]
    assert list(table["exponent"]) == pytest.approx([2, 3])


def test_rank_tests_put_failures_last_and_correct_for_their_number():
    rows = [run("a", cost) for cost in range(10, 16)] + [run("b", cost) for cost in range(6)]
    rows += [run("c", 1, False, value=value) for value in (1, 2, 3)] + [run("d", 12.5)]
    table = results(*rows).rank_tests(baseline="a")
    assert list(table["wins"]) == [1, 0, 0.5]
    assert table["p"][0] == stats.mannwhitneyu(range(6), range(10, 16)).pvalue
    assert list(table["p_holm"]) == pytest.approx(table["p"] * [3, 2, 1])


def test_without_a_goal_values_are_ranked_within_instances():
    rows = [
        run(name, 1, None, str(i), value=100 * i + lead, direction="maximize")
        for i in range(8)
        for name, lead in (("a", 0), ("b", 1))
    ]
    row = results(*rows).rank_tests().iloc[0]
    assert (row["wins"], row["test"], row["p"]) == (1, "Wilcoxon", 2 / 2**8)


def test_all_pairs_are_tested_and_each_problem_has_its_own_winner():
    starts = {"p": {"a": 50, "b": 0, "c": 20}, "q": {"a": 1, "b": 50, "c": 0}}
    starts["r"] = {"a": 0, "b": 0, "c": 50}
    rows = [
        run(name, start + cost, problem=problem, budget="99 evaluations")
        for problem, own in starts.items()
        for name, start in own.items()
        for cost in range(1, 9)
    ]
    study = results(*rows, {"problem": "p", "algorithm": "d", "instance": "0", "error": "unfit"})
    tests, winners = study.rank_tests().query("problem == 'p'"), study.winners()
    assert list(tests["algorithm"] + tests["against"]) == ["ba", "ca", "cb"]
    assert list(tests["p_holm"]) == pytest.approx(3 * tests["p"])
    assert list(winners["winner"].fillna("")) == ["b", "c", ""]
    assert list(winners["verdict"]) == [
        "clearly ahead of all",
        "not clearly ahead of a",
        "a tie: a, b",
    ]
    assert "minimize 99 evaluations" in repr(study)


def test_few_instances_with_many_runs_can_show_a_winner():
    costs = np.random.default_rng(0).normal([[[6.2]], [[5]]], size=(2, 3, 8))
    rows = [run("ab"[a], cost, instance=str(i)) for (a, i, _), cost in np.ndenumerate(costs)]
    row = results(*rows).rank_tests().iloc[0]
    # The same statistic, with the runs of each instance dealt out at random.
    ranks = np.tile(np.arange(1, 17), (20_000, 3, 1))
    dealt = np.random.default_rng(0).permuted(ranks, axis=2)[..., :8]
    wins = (dealt.sum(axis=2).mean(axis=1) - 36) / 64
    assert row["test"] == "van Elteren" and row["p"] < 0.05
    assert row["p"] == pytest.approx(np.mean(abs(wins - 0.5) >= row["wins"] - 0.5), abs=0.005)


@pytest.mark.parametrize("instances", [1, 3])
def test_intervals_hold_the_truth_in_95_of_100_studies(instances):
    values = np.random.default_rng(0).normal(size=(150, 2, instances, 10))
    rows = [
        run("ab"[a], 1, None, str(i), value=value - a, problem=str(p))
        for (p, a, i, _), value in np.ndenumerate(values)
    ]
    tests, truth = results(*rows).rank_tests(), stats.norm.cdf(0.5**0.5)
    assert 0.91 < ((tests["low"] <= truth) & (truth <= tests["high"])).mean() < 0.995


def test_a_medians_interval_is_scipys():
    values = np.random.default_rng(0).normal(size=15)
    row = results(*(run("a", 1, None, value=value) for value in values)).summary().iloc[0]
    assert (row["value_low"], row["value_high"]) == stats.quantile_test(
        values
    ).confidence_interval()


def test_rounding_hides_no_difference():
    values = {"a": 79.480001, "b": 79.480002, "c": 79.480002 + 1e-14}
    rows = [run(name, 1, None, value=value) for name, value in values.items()]
    summary = results(*rows, run("a", 1, None, value=1 / 3, problem="q")).summary()
    shown = ["79.480001", "79.480002", "79.480002", "0.3333"]
    assert list(tables.as_text(summary)["median_value"]) == shown


def test_fronts_without_a_reference_point_are_measured_from_a_common_one():
    fronts = {"a": [[0, 0], [10, 10]], "b": [[0, 0], [1, 9], [10, 10]]}
    common = {"directions": "minimize, maximize", "front_size": 2}
    study = results(*(run(name, 1, None, front=fronts[name], **common) for name in "ab" * 6))
    assert study.rows[0]["reference_point"] == [11, -1]
    assert list(study.summary()["median_hypervolume"]) == [21, 21 + 81]
    assert list(study.winners().iloc[0, 1:4]) == ["b", "clearly ahead of all", "hypervolume"]


def test_a_study_without_a_finished_run_can_be_printed():
    assert not repr(results()).strip()


def test_an_unknown_cost_lists_the_choices():
    with pytest.raises(eda.InputError, match=r"choose from: .*evaluations"):
        results(run("a", 1)).speedups("time")

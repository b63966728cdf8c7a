"""The ways to state constraints, and where their values end up."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore.objectives.returns import Reader
from tests.core.samples import same
from tests.core.toy import TOY, ones, solve


def head(x):
    return x[..., :10].sum(axis=-1) - 2


def tail(x):
    return x[..., -10:].sum(axis=-1) - 5


def both(x):
    return np.stack([head(x), tail(x)], axis=-1)


@pytest.mark.parametrize("vectorized", [False, True])
def test_every_form_gives_one_run(vectorized):
    def total(x):
        return x.sum(axis=-1)

    def run(objective=total, **keywords):
        return solve(objective, max_evaluations=600, vectorized=vectorized, **keywords)

    plain, named = run(constraints=both), run(constraints={"head": head, "tail": tail})
    assert plain.constraints.tolist() == both(plain.x).tolist() and plain.feasible
    assert named.constraints == {"head": head(plain.x), "tail": tail(plain.x)}
    for other in (
        named,
        run(constraints=[head, tail]),
        run(constraints=lambda x: {"head": head(x), "tail": tail(x)}),
        run(lambda x: (total(x), {"ends": both(x)})),
        run(lambda x: (total(x), both(x)[..., :1]), constraints=tail),
    ):
        assert same(other, plain)


def test_equalities_hold_within_their_tolerance():
    exact = solve(equalities=head, max_evaluations=1500)
    assert (exact.value, exact.equalities.tolist(), exact.feasible) == (22, [0], True)
    assert same(exact, solve(lambda x: (ones(x), [], [head(x)]), max_evaluations=1500))
    loose = solve(equalities=lambda x: -head(x), equality_tolerance=1, max_evaluations=1500)
    assert (loose.value, loose.equalities.tolist()) == (23, [-1])


def test_values_reach_the_table_the_journal_and_the_file(tmp_path):
    keywords = {"constraints": {"ends": both}, "equalities": [head], "checkpoint": tmp_path / "run"}
    solve(max_evaluations=50, **keywords)
    result = solve(**keywords)
    for row, record in zip(result.table(), eda.read_evaluations(tmp_path / "run"), strict=True):
        expected = both(np.array(record["x"])).tolist()
        assert [row["constraints.ends[0]"], row["constraints.ends[1]"]] == expected
        assert (record["constraints"], record["equalities"]) == ({"ends": expected}, expected[:1])
    result.save(tmp_path / "run.json")
    loaded = eda.Result.load(tmp_path / "run.json")
    assert loaded.constraints["ends"].tolist() == both(result.x).tolist()
    assert loaded.equalities.tolist() == [head(result.x)]


def test_an_infeasible_result_says_which_fail():
    result = solve(constraints={"fine": lambda x: -1, "mass": lambda x: 3}, equalities=lambda x: -2)
    lines = str(result).splitlines()[1:3]
    assert lines == ["  constraints.mass fails by 3", "  equalities[0] fails by 2"]


def test_a_command_prints_json():
    source = "import json; n = input().count('1')\n"
    source += (
        "print(json.dumps({'value': n, 'constraints': {'few': n - 5}, 'equalities': [n % 2]}))"
    )
    command = [sys.executable, "-S", "-c", source]
    problem = {"command": command, "space": eda.Binary(8), "direction": "maximize"}
    result = eda.run({"problem": problem}, algorithm=TOY, seed=0, max_evaluations=12)
    assert (result.value, result.constraints, result.equalities.tolist()) == (4, {"few": -1}, [0])


def test_functions_in_a_config_and_values_that_are_told(tmp_path):
    (tmp_path / "job.py").write_text("f = lambda x: x.sum()\ng = lambda x: x[:10].sum() - 2")
    problem = 'objective = "job.py:f"\ndirection = "maximize"\nspace = {name = "binary", size = 30}'
    (tmp_path / "job.toml").write_text(f'[problem]\n{problem}\nequalities.head = "job.py:g"')
    keywords = {"algorithm": TOY, "seed": 0, "max_evaluations": 200}
    optimizer = eda.Optimizer(eda.Binary(30), direction="maximize", **keywords)
    while not optimizer.done:
        optimizer.tell(xs := optimizer.ask(), [(ones(x), [], {"head": head(x)}) for x in xs])
    assert same(optimizer.result, eda.run(tmp_path / "job.toml", **keywords))
    assert optimizer.result.equalities == {"head": 0}


def test_what_is_not_valid_is_neither_evaluated_nor_charged():
    seen = []
    result = solve(lambda x: seen.append(x) or ones(x), valid=lambda x: head(x) <= 0)
    assert (len(seen), result.evaluations, result.failures) == (200, 200, 0)
    assert max(map(head, seen)) <= 0
    with pytest.raises(eda.ObjectiveError, match="valid rejected all"):
        nothing = {"valid": lambda b: np.zeros(len(b), bool), "vectorized": True}
        solve(size=2, algorithm=TOY | {"population": "auto"}, **nothing)
    with pytest.raises(eda.InputError, match="True or False"):
        solve(valid=head)


def test_a_population_carries_the_values_that_belong_to_its_rows():
    class Looking(eda.Selection):
        def select(self, population, context):
            assert (population.outputs.constraints == both(population.genomes.astype(int))).all()
            assert (population.outputs.values == population.genomes.sum(axis=1)).all()
            assert (population.feasible == context.is_feasible(population.costs)).all()
            context.count("looks", 1)
            return population.best(10)

    for replacement in ("elitist", "restricted-tournament"):
        algorithm = TOY | {"selection": Looking(), "replacement": replacement}
        assert solve(constraints=both, algorithm=algorithm).counters["looks"] > 5


def test_a_ranking_steers_the_search_and_not_the_result():
    class Heedless(eda.Ranking):
        def costs(self, outputs, context):
            return -outputs.values

    result = solve(constraints=tail, algorithm=TOY | {"ranking": Heedless()}, record=True)
    assert [row["value"] for row in result.table()] == [
        r["value"] for r in solve(record=True).table()
    ]
    assert result.feasible and tail(result.x) <= 0


named = st.dictionaries(st.sampled_from("abc"), st.floats(-9, 9), min_size=1)


@given(st.lists(named, min_size=1, max_size=6))
def test_outputs_line_up_by_name(returned):
    reader = Reader()
    outputs = reader.each([reader.one((0, each)) for each in returned])
    for row, each in enumerate(returned):
        kept = outputs.labelled(row)["constraints"]
        assert {name: value for name, value in kept.items() if value == value} == each
        assert outputs.violations[row] == pytest.approx(sum(max(0, v) for v in each.values()))

"""What runs, files and checkpoints do with each kind of space."""

import json
import math

import numpy as np
import pytest

import edacore as eda
from edacore.checkpoint.journal import sealed
from tests.core.test_spaces import TUNING, FiveOfTwenty

VALUES = [(64, (1, 2)), [3, 4], {"a": [1], "b": (2,)}, None, "text", np.arange(2)]


@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_a_choice_comes_back_from_a_result_file_as_it_was(value, tmp_path):
    for space in (eda.Choice([value]), eda.Mixed({"k": eda.Choice([value]), "b": eda.Binary(2)})):
        result = eda.minimize(lambda x: 0, space, max_evaluations=1, algorithm=RANDOM)
        result.save(tmp_path / "run.json")
        loaded = eda.Result.load(tmp_path / "run.json")
        assert repr(loaded.x) == repr(result.x)
        assert json.loads(loaded.to_json())["top"] == json.loads(result.to_json())["top"]


class Uniform(eda.Strategy):
    def start(self, context):
        return None

    def step(self, state, context):
        yield context.space.random(4, context.rng)


RANDOM = {"strategy": Uniform()}


def test_a_journal_with_indices_for_choices_replays(tmp_path):
    space = {"k": eda.Choice([(1,), (2, 2), math.sin]), "r": eda.Real(0, 1)}
    start = {"k": (2, 2), "r": 0.5}

    def solve(budget, **keywords):
        keywords |= {"max_evaluations": budget, "seed": 0, "initial": start, "algorithm": RANDOM}
        return eda.minimize(lambda x: x["r"], space, **keywords)

    solve(9, checkpoint=tmp_path)
    text = (tmp_path / "journal.jsonl").read_text()
    text = text.replace('"k":[1]', '"k":{"choice":0}').replace('"k":[2,2]', '"k":{"choice":1}')
    entries = [json.loads(line.rpartition(',"crc"')[0] + "}") for line in text.splitlines()]
    (tmp_path / "journal.jsonl").write_bytes(b"".join(map(sealed, entries)))
    (tmp_path / "state.npz").unlink(missing_ok=True)
    found = [row["x.r"] for row in solve(17, checkpoint=tmp_path).table()]
    assert found == [row["x.r"] for row in solve(17, record=True).table()]


def test_a_checkpoint_refuses_other_conditions(tmp_path):
    keywords = {"checkpoint": tmp_path, "max_evaluations": 4, "algorithm": RANDOM}
    eda.minimize(len, TUNING, **keywords)
    fewer = eda.Mixed(TUNING.members, when={"beta": {"kind": "adam"}})
    with pytest.raises(eda.CheckpointError, match="another problem"):
        eda.minimize(len, fewer, **keywords)


def test_solutions_that_differ_only_where_inactive_are_one():
    seen = []
    result = eda.minimize(
        lambda x: seen.append(repr(x)) or len(x), TUNING, algorithm=RANDOM, cache=True, seed=0
    )
    assert len(seen) == len(set(seen)) == TUNING.volume == len(result.top(99))


def test_an_inactive_variable_teaches_a_model_nothing():
    members = {"on": eda.Choice([False, True]), "r": eda.Real(0, 1)}
    space = eda.Mixed(members, when={"r": {"on": True}})
    rows = [{"on": True, "r": 0.9 + n / 1000} for n in range(20)] + [{"on": False}] * 80
    model = eda.Model.model_validate({"name": "multiscale-kernels", "jumps": 0}).fit(
        rows, space, seed=0
    )
    assert min(x["r"] for x in model.sample(200, seed=0) if x["on"]) > 0.85


@pytest.mark.parametrize("preset", ["umda", "auto", "gomea", "hboa", "cga"])
def test_a_strangers_space_is_never_handed_a_stray(preset):
    def objective(x):
        assert x.sum() == 5
        return x @ np.arange(20)

    result = eda.maximize(
        objective, FiveOfTwenty(20), algorithm=preset, max_evaluations=600, seed=0
    )
    assert result.x.sum() == 5 and result.value >= 80


def test_a_strangers_space_keeps_its_invariant_as_a_member():
    def objective(x):
        assert x["five"].sum() == 5
        return x["five"] @ np.arange(20) + x["r"]

    space = {"five": FiveOfTwenty(20), "r": eda.Real(0, 1)}
    assert eda.minimize(objective, space, max_evaluations=200, seed=0).x["five"].sum() == 5


def test_a_sum_is_tabulated_over_steps_and_log_scales():
    terms = [([0], lambda a: abs(a - 48)), ([0, 1], lambda a, b: abs(2 * a - b))]
    for space in (eda.Integer(16, [64, 112], step=16), eda.Integer([40, 1], [50, 99], log=True)):
        genomes = space.random(50, np.random.default_rng(0))
        tabulated = eda.Sum(terms).structure(space).evaluate(genomes)
        assert tabulated.tolist() == [*map(eda.Sum(terms), space.decode(genomes))]


def test_an_empty_subset_survives_a_table(tmp_path):
    space = eda.Subset(3, (0, 1))
    first = eda.minimize(len, space, algorithm=RANDOM, record=True, max_evaluations=12, seed=0)
    first.to_csv(tmp_path / "run.csv")
    again = eda.minimize(
        len, space, algorithm=RANDOM, earlier=tmp_path / "run.csv", max_evaluations=1
    )
    assert len(first.x) == len(again.x) == 0

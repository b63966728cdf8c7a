"""A stored run is reused only for the same data, objective and components."""

import dataclasses
import importlib
import shutil
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import edacore as eda
import edacore_lab as lab
from edacore_lab.study.identity import Hasher
from tests.lab.test_study import own, performed  # noqa: F401

STORED = Path(__file__).parents[1] / "stored"
FRAME = pd.DataFrame(np.random.default_rng(0).random((6, 2)), list("abcdef"), ["x", "y"])
GRAPH = nx.Graph([(0, 1, {"weight": 1})])


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.sqlite"


def values(study, store):
    return list(lab.run_study(study, store).frame()["value"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (FRAME, 2 * FRAME),
        (FRAME, FRAME.set_axis(["y", "x"], axis=1)),
        (FRAME, FRAME.set_axis(list("fedcba"))),
        (FRAME["x"], FRAME["y"].rename("x")),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0])),
        (sparse.eye(3), 2 * sparse.eye(3)),
        (GRAPH, nx.Graph([(0, 1, {"weight": 2})])),
        ({"a": [1], "b": [2]}, {"b": [2], "a": [1]}),
        ({1, 2}, {1, 3}),
    ],
)
def test_data_that_differs_hashes_apart_and_a_copy_alike(one, other):
    assert Hasher()(one) == Hasher()(one.copy()) != Hasher()(other)


def test_frames_as_instances_get_rows_and_labels_of_their_own():
    instances = [{"coordinates": FRAME}, {"coordinates": 1000 * FRAME}]
    study = {"problems": {"p": {"name": "tsp"}}, "algorithms": ["ehbsa"], "instances": instances}
    frame = lab.run_study(study | {"seeds": 1, "stop": {"max_evaluations": 300}}).frame()
    assert list(frame["instance"]) == ["#0", "#1"] and frame["value"][1] > 900 * frame["value"][0]


def test_each_version_of_an_objective_keeps_its_own_rows(store, performed):  # noqa: F811
    state = {"weight": 1, "calls": 0}

    def objective(x):
        state["calls"] += 1
        return state["weight"] * (1 + x.sum())

    first = values(own(objective), store)
    assert values(own(objective), store) == first and len(performed) == 2
    state["weight"] = 10
    assert values(own(objective), store) == [10 * value for value in first]
    state["weight"] = 1
    assert values(own(objective), store) == first and len(performed) == 4
    assert list(lab.Results.load(store, 1).frame()["value"]) == [10 * value for value in first]


@pytest.mark.parametrize("where", ["far from the best", "at the best"])
def test_an_edit_is_seen_wherever_it_is(store, performed, where):  # noqa: F811
    bonus = [0]

    def objective(x):
        return x.sum() + bonus[0] * (x.all() if where == "at the best" else x.sum() < 20)

    study = own(objective, seeds=1, stop={"max_evaluations": 2000})
    study["problems"]["own"]["space"] = eda.Binary(24)
    assert values(study, store) == [24]
    bonus[0] = 1
    values(study, store)
    assert len(performed) == 2


def test_a_changed_limit_is_seen_although_every_solution_keeps_it(store, performed):  # noqa: F811
    limit, study = [20], own(sum, seeds=1)
    study["problems"]["own"]["constraints"] = {"few": lambda x: x.sum() - limit[0]}
    for limit[0], total in (20, 1), (20, 1), (30, 2):
        values(study, store)
        assert len(performed) == total


def test_a_noisy_objective_resumes_unless_it_has_changed(store, performed):  # noqa: F811
    rng, shift = np.random.default_rng(0), [0]
    study = own(lambda x: x.sum() + rng.normal() + shift[0])
    assert values(study, store) == values(study, store) and len(performed) == 2
    shift[0] = 100
    assert min(values(study, store)) > 100


PLUGIN = """
import edacore as eda
class Constant(eda.Strategy):
    def start(self, context):
        return None
    def step(self, state, context):
        yield context.problem.space.random(1, context.rng) * 0 + BIT
BIT = {bit}
"""


def test_an_edited_plugin_is_run_again(store, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for bit in 0, 1:
        (tmp_path / "constant.py").write_text(PLUGIN.format(bit=bit))
        strategy = importlib.import_module("constant").Constant()
        study = {"problems": {"p": {"name": "onemax", "size": 5}}, "stop": {"max_evaluations": 1}}
        study |= {"algorithms": {"a": {"strategy": strategy}}, "seeds": 1}
        assert values(study, store) == [5 * bit]
        del sys.modules["constant"]


def test_a_store_of_the_first_format_opens_and_its_rows_outlive_a_new_start(store):
    shutil.copy(STORED / "study.sqlite", store)
    before, old = store.read_bytes(), lab.Results.load(store)
    assert sorted(old.frame()["evaluations"]) == [224, 224, 288, 416, 736, 896]
    assert "ecga" in lab.report(old).html() and store.read_bytes() == before
    assert len(lab.run_study(own(sum), store).rows) == 2
    assert lab.Results.load(store, revision=0).rows == old.rows


def test_a_store_and_its_report_hold_no_secret_and_no_folder(store, tmp_path):
    @dataclasses.dataclass
    class Client:
        token: str

        def __call__(self, x):
            raise OSError(f"cannot open '{tmp_path}/my data/caf\udce9.txt'")

    (tmp_path / "bonds.txt").write_text("0 1 1\n")
    study = own(None, seeds=1)
    study["problems"]["own"]["sweep"] = {"problem.objective": [Client("hush1"), Client("hush2")]}
    command = {"instances": [{"command": ["sh", "-c", "echo 1", "hush"]}]}
    study["problems"]["command"] = own(None)["problems"]["own"] | command
    study["problems"]["glass"] = {
        "name": "spin-glass",
        "instances": [{"file": tmp_path / "bonds.txt"}],
    }
    results = lab.run_study(study, store)
    lab.report(results).save(tmp_path / "page.html")
    assert len(set(results.frame()["problem"])) == 4
    assert sum(r"open 'caf\udce9.txt'" in message for message in results.errors()) == 2
    for file in store, tmp_path / "page.html":
        assert b"hush" not in file.read_bytes() and bytes(tmp_path) not in file.read_bytes()

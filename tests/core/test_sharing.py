"""What leaves a run in files, and what comes into one from earlier runs."""

import pickle
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pydantic
import pytest

import edacore as eda
from tests.core.toy import ones, solve

SECRET = "not-for-sharing"


class Scoring:
    def __call__(self, x):
        return ones(x)


@dataclass
class Client(Scoring):
    token: str = SECRET


class Settings(pydantic.BaseModel, Scoring):
    token: str = SECRET


class Pair(NamedTuple):
    token: str = SECRET
    __call__ = Scoring.__call__


class Table(dict, Scoring):
    pass


@pytest.mark.parametrize("holder", [Client(), Settings(), Pair(), Table(token=SECRET)], ids=type)
def test_files_hold_neither_an_objects_data_nor_a_folder(holder, tmp_path):
    result = solve(holder, constraints={"a": holder}, checkpoint=tmp_path / "run")
    result.save(tmp_path / "run.json")
    (tmp_path / "pickle").write_bytes(pickle.dumps(result))
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert SECRET.encode() not in file.read_bytes()
        assert str(tmp_path).encode() not in file.read_bytes()


def test_a_commands_arguments_and_a_functions_folder_stay_out(tmp_path):
    table = {"command": ["/opt/bin/run", SECRET], "objective": f"{tmp_path}/a/my.py:f"}
    assert eda.shareable(table) == {"command": ["run", "<argument>"], "objective": "my.py:f"}
    assert eda.shareable(table, tmp_path)["objective"] == "a/my.py:f"


def test_a_result_pickles_whole():
    result = solve(lambda x: (ones(x), [x[0]]), record=True)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.to_json(trace=True), copy.table()) == (result.to_json(trace=True), result.table())
    assert (copy.model.sample(3, seed=0) == result.model.sample(3, seed=0)).all()


SPACE = {
    "rate": eda.Real(1e-3, 1, log=True),
    "kind": eda.Choice(["a", "-b"]),
    "n": eda.Integer(0, 5, 2),
}


def design(x):
    return x["rate"] + (x["kind"] == "a") + x["n"].sum(), {"least": 0.01 - x["rate"]}


@pytest.mark.parametrize("form", ["checkpoint", "csv", "rows", "frame", "result"])
def test_earlier_evaluations_start_a_run_without_being_repeated(form, tmp_path):
    pytest.importorskip("edacore_realvalued")
    first = eda.minimize(
        design, SPACE, max_evaluations=40, seed=0, checkpoint=tmp_path / "checkpoint"
    )
    first.to_csv(tmp_path / "csv")
    frame = pytest.importorskip("pandas").DataFrame(first.table())
    frame.columns = [name.removeprefix("x.") for name in frame]
    earlier = {"rows": first.table(), "frame": frame, "result": first}.get(form, tmp_path / form)
    keywords = {"earlier": earlier, "max_evaluations": 10, "seed": 0, "record": True}
    second = eda.minimize(design, SPACE, **keywords)
    assert second.evaluations == 10 and second.value <= first.value and second.feasible
    solutions = [tuple(row.values())[5:] for row in first.table() + second.table()]
    assert not set(solutions[:40]) & set(solutions[40:])


def test_a_wrong_table_of_earlier_evaluations_is_named():
    with pytest.raises(eda.ConfigError, match="earlier: row 1: expected columns"):
        solve(earlier=[{"a": 1}])
    with pytest.raises(eda.ConfigError, match=r"earlier: .*30 numbers"):
        solve(earlier=[{"x": np.ones(3), "value": 3}])

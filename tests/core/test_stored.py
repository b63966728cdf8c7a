"""What the first release has written opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import edacore as eda
from tests.stored import bracket

STORED = Path(__file__).parents[1] / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())
HBOA = {"problem": {"name": "trap", "size": 20}, "algorithm": {"preset": "hboa", "population": 60}}


def resume(name, folder, monkeypatch, **keywords):
    if name == "hboa":
        return eda.run(HBOA, checkpoint=folder, **keywords)
    monkeypatch.setattr(bracket, "time", type("Instant", (), {"sleep": lambda _: None}))
    return eda.minimize(bracket.bracket, bracket.SPACE, checkpoint=folder, **keywords)


@pytest.mark.parametrize("name", ["mixed", "hboa", "front"])
def test_a_result(name, tmp_path):
    result, stored = eda.Result.load(STORED / f"{name}.json"), EXPECTED[name]
    assert (result.value, result.evaluations) == (stored["value"], stored["evaluations"])
    assert name != "front" or len(result.front) == stored["points"]
    result.save(tmp_path / "again.json")
    old, new = (
        json.loads(p.read_text()) for p in (STORED / f"{name}.json", tmp_path / "again.json")
    )
    assert all(new[key] == old[key] for key in old.keys() - {"version", "config"})


@pytest.mark.parametrize("name", ["mixed", "hboa"])
def test_a_checkpoint_resumes_with_every_evaluation(name, tmp_path, monkeypatch):
    folder, stored = (
        shutil.copytree(STORED / f"{name}-checkpoint", tmp_path / "run"),
        EXPECTED[name],
    )
    before = eda.read_evaluations(folder)
    same = resume(name, folder, monkeypatch, max_evaluations=stored["evaluations"])
    assert (same.value, same.evaluations) == (stored["value"], stored["evaluations"])
    for more in (30, 60):
        longer = resume(name, folder, monkeypatch, max_evaluations=len(before) + more)
        assert longer.evaluations == len(longer.table()) == len(before) + more
    assert longer.feasible and eda.read_evaluations(folder)[: len(before)] == before
    assert longer.value <= same.value if name == "mixed" else longer.value >= same.value


def test_a_checkpoint_is_still_refused_for_another_objective(tmp_path):
    folder = shutil.copytree(STORED / "mixed-checkpoint", tmp_path / "run")
    with pytest.raises(eda.CheckpointError, match="no longer gives"):
        eda.minimize(lambda design: design["t"], bracket.SPACE, checkpoint=folder)
    journal = "mixed-checkpoint/journal.jsonl"
    assert (folder / "journal.jsonl").read_bytes() == (STORED / journal).read_bytes()


def test_experience(tmp_path):
    file = shutil.copy(STORED / "experience.json", tmp_path)
    known = json.loads(Path(file).read_text())["runs"]
    parts = [{"name": "experience", "file": file}, {"name": "record-experience", "file": file}]
    parts[1]["by"] = "distance"
    config = {"problem": {"name": "spin-glass", "shape": [4, 4]}, "seed": 2}
    eda.run(config, algorithm={"preset": "hboa", "restriction": parts}, max_generations=4)
    now = json.loads(Path(file).read_text())["runs"]
    assert len(now) == len(known) + 1

import json
import subprocess
import sys
from collections import Counter

import pytest

import edacore as eda
from tests.bn.enhancements.samples import GLASS, TRAP, built, models, solve
from tests.core.samples import same

SHORT = {"max_generations": 5}


def recorder(file, by="distance"):
    return {"name": "record-experience", "file": file, "by": by}


def record(file, by="distance", problem=GLASS, **keywords):
    parts = {"local_search": "dhc", "restriction": recorder(file, by)}
    return solve(problem, "hboa", 300, SHORT | keywords, **parts)


def runs(file):
    return json.loads(file.read_text())["runs"]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "experience.json"


@pytest.mark.parametrize("by", ["distance", "pair"])
def test_the_file_counts_the_splits_of_every_model(file, by):
    learned = models(GLASS, "hboa", 1500, 7, restriction=recorder(file, by))
    distances, expected, (run,) = built(GLASS).distances.matrix(), Counter(), runs(file)
    for model in learned:
        for (u, v), splits in Counter(map(tuple, model.splits().tolist())).items():
            key = distances[u, v] if by == "distance" else 64 * min(u, v) + max(u, v)
            expected.update((key, k) for k in range(min(splits, 4)))
    found = {
        (c, k): n
        for k in range(4)
        for c, n in zip(run["classes"], run["splits"][k], strict=True)
        if n
    }
    assert (found, run["models"]) == (expected, 6)
    assert by == "pair" or sum(run["pairs"]) == 64 * 63 / 2


def test_recording_changes_no_run_and_counts_each_once(file, tmp_path):
    assert same(record(file), solve(GLASS, "hboa", 300, SHORT, local_search="dhc"))
    record(file)
    for generations in (3, 6):
        record(file, seed=1, max_generations=generations, checkpoint=tmp_path / "run")
    assert [run["models"] for run in runs(file)] == [4, 5]


def test_distances_carry_over_to_a_larger_instance(file):
    for seed in range(3):
        record(file, problem=GLASS | {"seed": seed})
    larger = GLASS | {"shape": [6, 6, 6]}
    distances = built(larger).distances.matrix()

    def lengths(restriction):
        model = models(larger, "hboa", 300, 3, restriction=restriction, local_search="dhc")[-1]
        return distances[tuple(model.edges().T)]

    use = {"name": "experience", "file": file}
    assert set(lengths(use | {"min_share": 0.3})) == {1}
    assert lengths(use).max() <= 2
    biased, free = lengths(use | {"min_share": 0, "weight": 1}), lengths("none")
    assert 0 < (biased > 2).sum() < (free > 2).sum() / 2


def test_pairs_teach_a_black_box_its_groups(file):
    hidden, use = TRAP | {"black_box": True}, {"name": "experience", "file": file}
    for seed in range(4):
        solve(hidden, "hboa", 2000, {"seed": seed}, restriction=recorder(file, "pair"))
    distances, limit = built(TRAP).distances.matrix(), {"max_generations": 40}
    result = solve(hidden, "hboa", 250, limit, restriction=use | {"min_share": 0.4, "weight": 0.1})
    assert {distances[edge] for edge in result.model.graph().edges} == {1}
    assert solve(hidden, "hboa", 250, limit).value < result.value == 30
    with pytest.raises(eda.ConfigError, match="pairs of 30 variables, and the problem has 64"):
        solve(GLASS, "hboa", 10, restriction=use)


@pytest.mark.parametrize("by", ["distance", "pair"])
def test_misleading_experience_is_widened_until_the_run_succeeds(file, by):
    record(file, by, GLASS | {"shape": [5, 6]})
    use = {"name": "experience", "file": file, "min_share": 1 if by == "distance" else 0.3}
    widened, fixed = (
        solve(TRAP, "hboa", 1500, {"max_generations": 40}, restriction=use | {"widen": widen})
        for widen in (True, False)
    )
    assert fixed.value < widened.value == 30 and "widenings" not in fixed.counters


def test_processes_that_finish_together_lose_nothing(file):
    record(file)
    script = (
        "import sys, pathlib; from edacore_bn.restrictions.experience_file import *\n"
        "file = pathlib.Path(sys.argv[1]); run = read_records(file).runs[0]\n"
        "for name in [f'{sys.argv[2]}{i}' for i in range(20)]:\n"
        "    add_record(file, 'distance', run.model_copy(update={'id': name}))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, file, name]) for name in "abc"]
    assert [writer.wait(120) for writer in writers] == [0, 0, 0]
    assert len(runs(file)) == 61


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-20], "Invalid JSON"),
        (lambda text: text.replace('"version":1', '"version":2,"more":0'), "version: "),
        (lambda text: text.replace('"pairs":[', '"pairs":[1,'), "equally long"),
        (lambda text: text.replace('"distance"', '"pair"'), 'needs by = "pair"'),
        (lambda text: '{"notes": "mine"}', "no experience file"),
    ],
)
def test_a_file_that_cannot_be_extended_is_refused_and_left_alone(file, spoil, message):
    record(file)
    file.write_text(spoilt := spoil(file.read_text()))
    with pytest.raises(eda.EdaError, match=message):
        record(file, callback=pytest.fail)
    assert file.read_text() == spoilt


def test_a_failed_write_keeps_the_file_and_the_result(file, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    record(file)
    before = file.read_text()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        record(file, seed=1)
    assert file.read_text() == before and caught.value.result.generations == 5


def test_a_file_saved_by_an_editor_reads_alike(file):
    record(file)
    use = {"restriction": {"name": "experience", "file": file, "weight": 1}}
    before = solve(GLASS, "hboa", 100, SHORT, **use)
    file.write_text(json.dumps(json.loads(file.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert same(before, solve(GLASS, "hboa", 100, SHORT, **use))


def test_what_cannot_be_recorded_is_refused_at_once(file):
    with pytest.raises(eda.ConfigError, match="folder that exists"):
        record(file / "deeper.json")
    with pytest.raises(eda.ConfigError, match="no distances"):
        record(file, problem=GLASS | {"black_box": True})

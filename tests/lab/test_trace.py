from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore.result.trace import Trace, snapshots

MIXED = eda.Mixed({"r": eda.Real(-2, 6), "i": eda.Integer(5, 9), "c": eda.Choice(["a", "b", "c"])})


@dataclass
class Heavy(eda.Distribution):
    weights: eda.Array

    def edges(self):
        return np.argwhere(np.tri(300, k=-1))


@given(st.integers(2, 30), st.integers(0, 99))
def test_a_snapshot_agrees_with_its_definition(count, seed):
    rows, trace = MIXED.random(count, np.random.default_rng(seed)), Trace()
    trace.note(1, count, count, rows, None)
    (snapshot,) = snapshots(trace.moments, MIXED)
    gaps = [
        (abs(a[0] - b[0]) / 8, abs(a[1] - b[1]) / 4, a[2] != b[2]) for a, b in combinations(rows, 2)
    ]
    commonest = max(Counter(rows[:, 2]).values()) / count
    means = [(rows[:, 0].mean() + 2) / 8, rows[:, 1].mean() / 4, commonest]
    assert snapshot.spreads == pytest.approx(np.mean(gaps, axis=0))
    assert snapshot.marginals == pytest.approx(means)


@pytest.mark.parametrize("size", [8, 2**20, 2**23])
def test_a_long_run_is_thinned_evenly_within_bounds(size):
    trace, model, rows = Trace(), Heavy(np.zeros(size, np.uint8)), np.zeros((9, 300), np.uint8)
    for generation in range(1, 2000):
        if trace.wants(generation, 9):
            trace.note(generation, generation, 9, rows, model)
    kept = snapshots(trace.moments, eda.Binary(300))
    assert 8 <= len(kept) <= 32 and kept[0].generation == 1
    assert len(set(np.diff([each.generation for each in kept[1:]]))) == 1
    held = [vars(moment.model).values() for moment in trace.moments]
    assert sum(getattr(part, "nbytes", 0) for parts in held for part in parts) <= 2**24
    assert len(kept[-1].edges) <= 20_000 < kept[-1].edge_count == 300 * 299 // 2


def test_it_survives_a_resume_and_a_file(tmp_path):
    config = {"problem": {"name": "trap", "size": 40}, "algorithm": "hboa", "seed": 1}
    whole = eda.run(config, max_evaluations=8000)
    eda.run(config, max_evaluations=3000, checkpoint=tmp_path / "saved")
    eda.run(config, max_evaluations=8000, checkpoint=tmp_path / "saved").save(tmp_path / "run.json")
    for ours, theirs in zip(eda.Result.load(tmp_path / "run.json").trace, whole.trace, strict=True):
        assert (ours.generation, ours.edges.tolist()) == (theirs.generation, theirs.edges.tolist())
        assert ours.marginals == pytest.approx(theirs.marginals, abs=1e-4)
    assert whole.trace[-1].edge_count > 0


def test_rotations_and_reversals_of_one_tour_are_no_diversity():
    tour, trace = np.random.default_rng(0).permutation(9), Trace()
    trace.note(1, 4, 4, np.array([tour, np.roll(tour, 2), np.roll(tour, 5), tour[::-1]]), None)
    trace.note(2, 6, 2, np.array([range(9), [0, 1, 2, 6, 5, 4, 3, 7, 8]]), None)
    alike, exchanged = snapshots(trace.moments, eda.Permutation(9))
    assert alike.diversity == 0 and exchanged.diversity == pytest.approx(2 / 9)

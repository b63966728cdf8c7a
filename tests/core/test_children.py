"""Child runs, and what components see of the run."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore.checkpoint import store
from edacore.engine.cache import Cache
from edacore.engine.recent import Recent
from tests.core.samples import same
from tests.core.toy import TOY, Counting, ones, solve


class Islands(eda.Strategy):
    """Two small populations at once, and a third on half of the bits. Each restarts alone."""

    def start(self, context):
        return None

    def step(self, state, context):
        half = context.derived("half", lambda: eda.Problem(eda.Binary(context.space.width // 2)))
        small = {"model": Counting(), "population": 6}
        children = {name: context.child(algorithm=small, name=name) for name in "ab"}
        children["c"] = context.child(half, small, name="c", lift=lambda g: g.repeat(2, axis=1))
        yield from context.together(*(child.step() for child in children.values()))
        for name, child in children.items():
            assert -child.best.costs[0] == child.best.genomes.sum() * (1 + (name == "c"))
            if child.stop_reason:
                context.count(child.stop_reason, 1)
                context.end_child(name)


ISLANDS = {"algorithm": {"strategy": Islands()}, "size": 8, "max_evaluations": 600}


def test_children_end_alone_and_have_their_batches_out_together():
    result = solve(**ISLANDS)
    assert result.stop_reason == "max_evaluations" and result.counters["converged"] > 3
    optimizer = eda.Optimizer(eda.Binary(8), direction="maximize", algorithm=ISLANDS["algorithm"])
    first, second, doubled = optimizer.ask().reshape(3, 6, 8)
    assert (first != second).any() and (doubled[:, ::2] == doubled[:, 1::2]).all()


def test_children_are_checkpointed_with_their_parent(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SAVE_SECONDS", 0)
    solve(**ISLANDS | {"max_evaluations": 250}, checkpoint=tmp_path)
    resumed, whole = solve(**ISLANDS, checkpoint=tmp_path), solve(**ISLANDS)
    assert same(resumed, whole) and resumed.counters == whole.counters


def test_a_partner_that_collapses_does_not_end_the_run():
    pytest.importorskip("edacore_bn")
    strategy = {"name": "paired-pyramid", "partner": {"model": "univariate", "population": 4}}
    result = solve(algorithm={"strategy": strategy}, max_evaluations=3000)
    assert (result.stop_reason, result.value) == ("max_evaluations", 30)


class Planner(eda.Strategy):
    """What it asks for depends on the share of the budget that is left, and on the history."""

    def start(self, context):
        return None

    def step(self, state, context):
        history = context.history
        assert history.total == context.budget.spent and not len(history.in_flight)
        genomes = context.space.random(3, context.rng)
        genomes[:, : int(30 * context.budget.share_left)] = history.latest(1).genomes.sum() % 2
        yield genomes


@pytest.mark.parametrize("first", [{"max_evaluations": 40}, {"max_seconds": 0.02}])
def test_a_run_that_plans_by_its_budget_replays_after_that_has_changed(first, tmp_path):
    keywords = {"algorithm": {"strategy": Planner()}, "checkpoint": tmp_path}
    spent = solve(**keywords, **{"max_evaluations": None} | first).evaluations
    for budget in (spent + 50, spent + 100):
        resumed = solve(max_evaluations=budget, **keywords)
    assert resumed.evaluations == len(resumed.table()) == spent + 100
    assert b"parting" not in (tmp_path / "journal.jsonl").read_bytes()


def test_state_that_cannot_be_saved_is_refused_at_once_unless_it_has_a_codec(tmp_path, monkeypatch):
    class Tally:
        def __init__(self, count):
            self.count = count

    @dataclass
    class Holder(eda.State):
        tally: Tally

    class Holding(eda.Strategy):
        def start(self, context):
            return Holder(Tally(0))

        def step(self, state, context):
            state.tally.count += 1
            yield (np.arange(30) < state.tally.count).astype(np.uint8)[None]

    keywords = {"algorithm": {"strategy": Holding()}, "checkpoint": tmp_path}
    with pytest.raises(eda.CheckpointError, match="Tally") as caught:
        solve(**keywords)
    assert caught.value.result.evaluations == 1
    eda.register_codec(Tally, lambda tally: tally.count, Tally)
    monkeypatch.setattr(store, "SAVE_SECONDS", 0)
    assert [solve(max_evaluations=n, **keywords).value for n in (5, 9)] == [5, 9]


batches = st.lists(st.lists(st.integers(0, 40), max_size=30), max_size=8)


def _evaluated(numbers):
    genomes = np.array(numbers, float).reshape(-1, 1)
    return genomes, eda.Outputs.of(2 * genomes[:, 0])


@given(batches)
def test_the_history_is_the_end_of_a_list(batches):
    recent, everything = Recent.empty(eda.Real(0, 40), 1), []
    recent.capacity = 17
    for numbers in batches:
        recent.add(*_evaluated(numbers))
        everything += numbers
        genomes, outputs = recent.latest()
        assert genomes.ravel().tolist() == (outputs.values / 2).tolist() == everything[-17:]


@given(batches)
def test_the_cache_is_a_dict(batches):
    cache, known = Cache.empty(np.empty((0, 1)), 1), set()
    for numbers in [*batches, list(range(1500))]:
        genomes, outputs = _evaluated(numbers)
        entries, unknown = cache.claim(genomes)
        assert [numbers[i] for i in unknown] == [
            n for n in dict.fromkeys(numbers) if n not in known
        ]
        cache.store(entries[unknown], outputs.take(unknown))
        assert (cache.outputs.values[entries] == outputs.values).all()
        known.update(numbers)


def test_no_cache_grows_without_bound(monkeypatch):
    monkeypatch.setattr("edacore.engine.cache._MOST_ENTRIES", 50)
    optimizer = eda.Optimizer(eda.Binary(30), direction="maximize", algorithm=TOY, cache=True)
    for _ in range(20):
        optimizer.tell(batch := optimizer.ask(), [ones(x) for x in batch])
    assert optimizer._engine.run.books.cache.count < 70
    context, made = eda.Context.standalone(eda.Problem(eda.Binary(1)), eda.Algorithm(), 0), []
    for key in "abcdefghaha":
        context.derived(key, lambda k=key: made.append(k) or np.empty(2**21), lasting=True)
    assert "".join(made) == "abcdefgha"

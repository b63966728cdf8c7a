"""The engine with several batches out: the strategy's, and a proposer's."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from tests.core.samples import same
from tests.core.toy import TOY, ones, solve


class NearTheBest(eda.Proposer):
    """Changes of the best so far, whose reach depends on what is in flight."""

    def propose(self, count, context):
        best, rng = context.history.best.genomes[:1], context.rng
        if not len(best):
            return context.space.random(count, rng)
        reach = 1 + len(context.history.in_flight) % 3
        return best ^ (rng.random((count, best.shape[1])) < reach / best.shape[1])


ALGORITHM = TOY | {"proposer": NearTheBest()}


def optimizer(**keywords):
    keywords = {"algorithm": ALGORITHM, "seed": 0, "max_evaluations": 150} | keywords
    return eda.Optimizer(eda.Binary(30), direction="maximize", **keywords)


def test_the_contract():
    eda.testing.check(NearTheBest(), algorithm=TOY)


def test_ask_gives_as_many_as_the_budget_has_whatever_is_still_out():
    opt = optimizer()
    asked = [opt.ask(n) for n in (7, 50, 1, 200, 3)]
    assert list(map(len, asked)) == [7, 50, 1, 92, 0]
    opt.tell(everything := np.vstack(asked)[::-1], everything.sum(axis=1))
    assert (opt.result.evaluations, opt.result.stop_reason) == (150, "max_evaluations")
    assert len(optimizer(asynchronous=False).ask(50)) == 20


def play(opt, rng, out, steps):
    """Keep 30 solutions out, and tell one to three of them at a time in any order."""
    for _ in range(steps):
        if not opt.done:
            out += list(opt.ask(30 - len(out)))
            told = [
                out.pop(rng.integers(len(out))) for _ in range(min(len(out), rng.integers(1, 4)))
            ]
            opt.tell(told, [ones(x) for x in told])


@given(st.integers(0, 99), st.integers(1, 70))
def test_a_replay_repeats_any_order_of_results(tmp_path_factory, seed, steps):
    folder = tmp_path_factory.mktemp("run")
    with optimizer(checkpoint=folder) as first:
        play(first, np.random.default_rng(seed), [], steps)
        before, waiting = first.result, None if first.done else first.ask()
    with optimizer(checkpoint=folder) as resumed:
        assert same(resumed.result, before)
        assert waiting is None or (resumed.ask() == waiting).all()


def test_a_straggler_holds_up_nothing():
    calls, others_done = [], threading.Event()

    def objective(x):
        calls.append(None)
        if len(calls) == 1:
            assert others_done.wait(60)
        elif len(calls) == 200:
            others_done.set()
        return ones(x)

    with ThreadPoolExecutor(4) as threads:
        result = solve(objective, algorithm=ALGORITHM, executor=threads)
    assert (result.evaluations, len(calls), result.generations) == (200, 200, 1)


def test_without_asynchrony_batches_are_wide_enough_and_a_seed_repeats():
    keywords = {"algorithm": ALGORITHM, "workers": 8, "asynchronous": False}
    opt = optimizer(max_evaluations=200, **keywords)
    while not opt.done:
        opt.tell(batch := opt.ask(), batch.sum(axis=1))
        assert len(batch) % 8 == 0
    with ThreadPoolExecutor(3) as threads:
        assert same(solve(executor=threads, **keywords), opt.result)


def test_with_one_worker_the_proposer_is_idle():
    assert same(solve(algorithm=ALGORITHM), solve())
    with pytest.raises(eda.ConfigError, match="proposer"):
        solve(asynchronous=True)


def test_results_that_come_with_the_one_that_ends_the_run_are_kept(tmp_path):
    opt = optimizer(checkpoint=tmp_path, target=1)
    opt.tell(told := np.vstack([opt.ask(20), opt.ask(5), opt.ask(5)]), told.sum(axis=1))
    assert (opt.result.stop_reason, opt.result.evaluations) == ("target", 30)
    resumed = optimizer(checkpoint=tmp_path, target=1).result
    assert (resumed.evaluations, resumed.value) == (30, told.sum(axis=1).max())

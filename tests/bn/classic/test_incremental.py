"""PBIL and the compact GA."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.strategies.compact import BitFrequencies
from edacore_problems.spaces.packed_binary import PackedBinary
from tests.bn.classic.samples import context_for, learn, solve


def test_pbil_moves_towards_the_selected_and_keeps_the_previous_model():
    model = {"name": "incremental-univariate", "rate": 0.5, "mutation": 0}
    context = context_for(eda.Categorical([2, 4]), model)
    first = learn(context, [[1, 3]])
    second = learn(context, [[0, 3]], first)
    assert first.tables.weights == pytest.approx([0.25, 0.75, 0.125, 0.125, 0.125, 0.625])
    assert second.tables.weights == pytest.approx([0.625, 0.375, 0.0625, 0.0625, 0.0625, 0.8125])


def test_pbil_mutates_some_probabilities_towards_a_random_value():
    model = {"name": "incremental-univariate", "rate": 0.5, "mutation": 0.2, "shift": 0.2}
    ones = learn(context_for(eda.Binary(5000), model), np.ones((1, 5000))).tables.weights[1::2]
    values, counts = np.unique(ones.round(9), return_counts=True)
    assert values.tolist() == [0.6, 0.75, 0.8]
    assert counts / 5000 == pytest.approx([0.1, 0.8, 0.1], abs=0.02)


def test_pbil_learns_from_the_best_sample_alone():
    optimizer = eda.Optimizer(
        eda.Binary(40),
        direction="maximize",
        seed=0,
        algorithm={"preset": "pbil", "model": {"rate": 1, "mutation": 0}},
    )
    batch = optimizer.ask()
    optimizer.tell(batch, np.arange(len(batch)))
    assert (np.array(optimizer.ask()) == batch[-1]).all()


@pytest.mark.parametrize("space", [eda.Binary(70), eda.Categorical([2, 3, 5] * 9)], ids=repr)
def test_cga_moves_by_one_over_n_where_the_two_differ(space):
    algorithm = {"preset": "cga", "population": 15}
    optimizer = eda.Optimizer(space, direction="maximize", algorithm=algorithm, seed=0)
    wanted = [np.full(values, 1 / values) for values in space.alphabet]
    for step in range(9):
        pair = optimizer.ask()
        optimizer.tell(pair, [step % 2, 0.5])
        for shares, won, lost in zip(wanted, pair[1 - step % 2], pair[step % 2], strict=True):
            moved = min(1 / 15, shares[lost])
            shares[lost] -= moved
            shares[won] += moved
    optimizer.ask()
    samples = optimizer.result.model.sample(20_000, seed=0)
    for column, shares in zip(samples.T, wanted, strict=True):
        assert np.bincount(column, minlength=len(shares)) / 20_000 == pytest.approx(
            shares, abs=0.015
        )


@given(size=st.integers(1, 200), seed=st.integers(0, 99))
def test_packed_frequencies_agree_with_plain_arrays(size, seed):
    rng, space = np.random.default_rng(seed), PackedBinary(size=size)
    ones = rng.integers(7, size=size, dtype=np.int32)
    frequencies = BitFrequencies(ones.copy(), 6, packed=True)
    words = frequencies.sample(3, rng)
    bits = space.decode(words)
    assert (space.encode(bits) == words).all()
    assert not bits[:, ones == 0].any() and bits[:, ones == 6].all()
    frequencies.shift(words[:2], 1)
    assert (frequencies.ones == np.clip(ones + 2 * (bits[1] - bits[0]), 0, 6)).all()
    drawn = space.random(2, rng)
    assert (space.encode(space.decode(drawn)) == drawn).all()


def test_packing_and_threads_change_nothing():
    def run(packed, threads):
        problem = {"name": "onemax", "size": 2**20 - 3, "packed": packed}
        config = {"problem": problem, "algorithm": "cga", "stop": {"max_generations": 5}}
        return eda.run({"seed": 0, "threads": threads, **config})

    plain, packed = run(False, 1), run(True, 2)
    assert packed.solutions[0].stored.nbytes == 2**17
    assert np.array_equal(plain.x, packed.x) and packed.value == packed.x.sum()


def test_a_long_onemax_is_packed_and_only_cga_takes_it():
    problem = {"name": "onemax", "size": 2**21}
    assert solve(problem, "auto", budget=4).config["algorithm"]["strategy"]["name"] == "compact"
    with pytest.raises(eda.ConfigError, match="packed-binary"):
        solve(problem, "umda")


def test_a_small_population_collapses_and_auto_restarts_instead():
    trap = {"name": "trap", "size": 12, "order": 3}
    assert solve({"name": "onemax", "size": 100}, "cga", population=4).stop_reason == "collapsed"
    assert solve(trap, "cga", budget=20_000).value == 12


def test_cga_overcomes_noise():
    options = {"size": 128, "noise": 32, "packed": True}
    problem = eda.default_registry().get("problem", "onemax")(**options).build()
    assert problem.noise**2 == pytest.approx(32) and problem.optimum is None
    result = solve({"name": "onemax", **options}, "cga", population=150)
    assert result.stop_reason == "collapsed" and result.model.sample(1).all()
    assert result.value != result.details["ones"] >= 124

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore.config.schema import Stop
from edacore.engine.run import Books, Run
from edacore.objectives.returns import Reader
from edacore.operators.niching import RestrictedTournament
from edacore.operators.replacement import Elitist, Full
from edacore.operators.selection import Tournament, Truncation
from tests.core.toy import TOY, Counting, context, solve

BITS = eda.Binary(70)
MIXED = eda.Mixed(
    {"a": eda.Real(0, 9, size=3), "b": eda.Categorical([3, 4]), "c": eda.Integer(0, 5)}
)


def population(size, seed=0, space=BITS):
    rng = np.random.default_rng(seed)
    return eda.Population(space.random(size, rng), rng.permutation(size).astype(float))


def test_truncation_takes_the_best():
    assert Truncation(fraction=0.3).select(population(10), context(BITS)).costs.tolist() == [
        0,
        1,
        2,
    ]


def test_in_binary_tournaments_everyone_plays_twice():
    costs = Tournament().select(population(1000), context(BITS)).costs
    wins = np.bincount(costs.astype(int), minlength=1000)
    assert (len(costs), wins[0], wins[-1], wins.max()) == (1000, 2, 0, 2)
    assert costs.mean() == pytest.approx(1000 / 3, rel=0.03)


def test_full_and_elitist_replacement():
    old, elitist = population(10), Elitist(fraction=0.2)
    new = eda.Population(old.genomes[:8], np.full(8, 99.0))
    assert Full().replace(old, new, context(BITS)) is new
    assert elitist.offspring_count(10) == 8
    assert sorted(elitist.replace(old, new, context(BITS)).costs) == [0, 1] + [99] * 8


@pytest.mark.parametrize(
    ("variables", "size", "window"), [(100, 4000, 100), (100, 400, 20), (5, 9, 1)]
)
def test_the_default_window(variables, size, window):
    assert RestrictedTournament().window_size(variables, size) == window


@given(st.sampled_from([BITS, MIXED]), st.integers(2, 60), st.integers(1, 70), st.integers(0, 99))
def test_restricted_tournaments_agree_with_their_plain_twin(space, size, window, seed):
    old, new = population(size, seed, space), population(size, seed + 1, space)
    genomes, costs, rng = old.genomes.copy(), old.costs.copy(), np.random.default_rng(seed)
    seats, order, spans = min(window, size), rng.permutation(size), space.spans
    for child, first in enumerate(rng.integers(size - seats + 1, size=size)):
        rivals = order[first : first + seats]
        gaps = genomes[rivals].astype(float) - new.genomes[child]
        distances = np.where(spans > 0, (gaps / np.maximum(spans, 1)) ** 2, gaps != 0).sum(axis=1)
        rival = rivals[distances.argmin()]
        if new.costs[child] < costs[rival]:
            genomes[rival], costs[rival] = new.genomes[child], new.costs[child]
    replaced = RestrictedTournament(window=window).replace(old, new, context(space, seed))
    assert (replaced.genomes == genomes).all() and (replaced.costs == costs).all()


def test_interleaved_populations_grow_and_take_turns():
    sizes = []
    algorithm = {"model": Counting(), "replacement": "full"}
    solve(
        lambda x: sizes.append(len(x)) or x.sum(axis=1),
        300,
        algorithm=algorithm,
        vectorized=True,
        max_evaluations=5000,
    )
    assert sizes[:10] == [32] * 4 + [64] + [32] * 4 + [64]
    assert 128 in sizes


def test_a_converged_population_ends_the_run():
    class Greedy(Counting):
        def learn(self, selected, previous, context):
            return type(super().learn(selected, previous, context))(selected.genomes[0] * 1.0)

    assert solve(algorithm=TOY | {"model": Greedy()}).stop_reason == "converged"


numbers = st.floats(-1e200, 1e200, width=64) | st.just(np.nan)


@given(
    st.lists(
        st.tuples(numbers, st.sampled_from([0, 0, 1e-300, 0.5, 0.6, 1e300, np.inf])), min_size=1
    )
)
def test_costs_order_by_failure_then_violation_then_value(scores):
    values, violations = np.array(scores, float).T.copy()
    genomes, problem = (
        np.arange(len(values), dtype=float)[:, None],
        eda.Problem(eda.Real(0, 1), "maximize"),
    )
    run = Run(problem, Stop(), Books.empty(problem, np.random.default_rng(0)))
    costs, _ = run.settle(genomes, Reader().batch((values, violations), len(values)))
    failures = run.ledger.failures
    keys = [(1, 0, 0) if v != v else (0, g, 0 if g else -v) for v, g in scores]
    ranked = sorted(range(len(keys)), key=keys.__getitem__)
    assert np.argsort(costs, kind="stable").tolist() == ranked
    assert failures == np.isnan(values).sum()
    assert run.best.genomes.ravel().tolist() == ranked[: len(keys) - failures][:100]

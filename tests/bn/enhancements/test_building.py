import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.models.decision_trees.features import Features
from edacore_bn.models.decision_trees.trees import LEAF
from tests.bn.enhancements.samples import GLASS, TRAP, context_for, models, population, solve

SPACE = eda.Categorical([2, 3, 2, 1, 4, 2])


def tangled(seed, rows):
    rng = np.random.default_rng(seed)
    causes = rng.integers(12, size=(rows, 2))[:, rng.integers(2, size=6)]
    return population((causes + (rng.random((rows, 6)) < 0.1)) % SPACE.alphabet)


def assert_counts(network, genomes):
    trees, features = network.trees, Features.of(network.alphabet)
    reach, above = dict.fromkeys(range(6), np.ones(len(genomes), bool)), trees.above()
    for node, (variable, test, child, sizes) in enumerate(zip(*trees, strict=True)):
        counts = np.bincount(genomes[reach[node], variable], minlength=4)
        assert (sizes == (counts if counts.any() else trees.sizes[above[node]])).all()
        if test != LEAF:
            passing = genomes[:, features.owners[test]] == features.values[test]
            reach[child], reach[child + 1] = reach[node] & ~passing, reach[node] & passing
    place = network.order.argsort()
    assert all(place[parent] < place[child] for parent, child in network.edges())


@settings(deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(1, 200))
def test_refitted_and_regrown_trees_hold_the_new_counts(seed, rows):
    context = context_for(SPACE, model={"name": "decision-tree-network", "warm_start": True})
    model, later = context.algorithm.model, tangled(seed + rows % 2, rows)
    before = model.learn(tangled(seed, 300), None, context)
    copy = before.trees.sizes.copy()
    refitted = model.refit(later, before, context)
    assert (refitted.trees.test == before.trees.test).all()
    assert_counts(refitted, later.genomes)
    assert_counts(model.learn(later, before, context), later.genomes)
    assert (before.trees.sizes == copy).all()


def test_a_warm_start_keeps_what_pays_and_drops_the_rest():
    context = context_for(
        eda.Binary(3), model={"name": "decision-tree-network", "warm_start": True}
    )
    a, b, c = np.random.default_rng(0).integers(2, size=(3, 500))

    def learn(columns, previous=None):
        return context.algorithm.model.learn(population(np.transpose(columns)), previous, context)

    parity = [a, b, a ^ b]  # which no single split reveals
    assert len(learn(parity).edges()) == 0
    hinted = learn([a, b & c, a ^ (b & c)])
    assert len(learn(parity, hinted).edges()) >= 2
    assert len(learn([a, b, c], hinted).edges()) == 0


@pytest.mark.parametrize("preset", ["hboa", "boa", "ecga"])
def test_the_structure_changes_only_when_it_is_due(preset):
    learned = models(GLASS, preset, 500, 8, model={"rebuild_every": 3})
    edges = [each.edges().tolist() for each in learned]
    assert [edges[i] != edges[i - 1] for i in range(1, 7)] == [False, False, True] * 2
    first, second = (each.sample(50, np.random.default_rng(0)) for each in learned[:2])
    assert (first != second).any()


@pytest.mark.parametrize("model", [{"rebuild_every": "auto"}, {"warm_start": True}])
def test_traps_are_still_solved(model):
    assert solve(TRAP, "hboa", 2000, {"max_generations": 50}, model=model).value == 30

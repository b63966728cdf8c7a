"""The models, samplers and strategies of subsets, repeated items and composite spaces."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda
import edacore_lab as lab
from edacore import builtin
from edacore_bn.kernels.swap_effects import Effects
from edacore_bn.strategies.swap_annealing import ScreenedSwaps
from edacore_realvalued import plugin as reals
from edacore_shared import plugin as shared
from edacore_shared.kernels.chain import MOVE
from edacore_shared.samplers.moves import OneMember
from tests.core.samples import FAMILIES
from tests.core.test_spaces import seeds

KINDS = ["subset", "multiset-permutation", "composite"]
TRIP = eda.Mixed({"order": eda.Permutation(8), "speed": eda.Real(0.3, 3, size=8)})


def fitted(model, rows, space):
    return eda.Model.model_validate(model).fit(rows, space, seed=0)


def standalone(space, model):
    problem = eda.Problem(space)
    return eda.Context.standalone(problem, eda.compose({"model": model}, problem, root="model"), 0)


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 12), st.data(), st.integers(1, 30), seeds)
def test_every_sample_of_a_model_is_valid(items, data, rows, seed):
    most = data.draw(st.integers(1, items))
    subset = eda.Subset(items, (data.draw(st.integers(0, most)), most))
    repeats = eda.Permutation(2, repeats=[items + 1, most])
    members = {"on": eda.Binary(1), "s": subset, "r": repeats, "x": eda.Real(0, 1, step=0.1)}
    composite = eda.Mixed(members, when={"s": {"on": 1}})
    rng = np.random.default_rng(seed)
    for model, space in zip(
        ("inclusion-forest", "occurrences", "member-models"),
        (subset, repeats, composite),
        strict=True,
    ):
        learned = fitted(model, space.decode(space.random(rows, rng)), space).distribution
        genomes = learned.sample(20, rng)
        assert (len(genomes), genomes.dtype) == (20, space.dtype)
        assert np.array_equal(space.encode(space.decode(genomes)), space.canonical(genomes))


def test_a_subsets_model_keeps_inclusion_probabilities():
    rng, weights = np.random.default_rng(0), np.arange(1, 21) / 210
    rows = [rng.choice(20, 5, replace=False, p=weights) for _ in range(2000)]
    samples = fitted("inclusion-forest", rows, eda.Subset(20, 5)).distribution.sample(4000, rng)
    shares = [np.bincount(np.ravel(each)) / len(each) for each in (rows, samples)]
    assert shares[1] == pytest.approx(shares[0], abs=0.04)


def test_a_subsets_model_keeps_items_that_come_in_pairs_together():
    rng, space = np.random.default_rng(0), eda.Subset(20, 6)
    firsts = [2 * rng.choice(10, 3, replace=False) for _ in range(300)]
    rows = [np.append(each, each + 1) for each in firsts]

    def pairs(model):
        return np.mean([6 - len(set(x // 2)) for x in model.distribution.sample(500, rng)])

    linked = fitted("inclusion-forest", rows, space)
    edges = {frozenset(edge) for edge in linked.distribution.edges().tolist()}
    assert edges >= {frozenset({item, item + 1}) for item in range(0, 20, 2)}
    alone = fitted({"name": "inclusion-forest", "dependencies": False}, rows, space)
    assert pairs(linked) > 2 and pairs(alone) < 1


def test_histograms_learn_where_repeated_items_go():
    rng, space = np.random.default_rng(0), eda.Permutation(4, repeats=3)
    halves = np.repeat([[0, 3], [1, 2]], 3, axis=1)
    rows = [rng.permuted(halves, axis=1).ravel() for _ in range(100)]
    model = fitted({"name": "occurrences", "model": "node-histogram"}, rows, space)
    assert np.isin(model.distribution.sample(200, rng)[:, :6], [0, 3]).mean() > 0.9


def test_members_learn_only_from_rows_in_which_they_are_active():
    members = {"on": eda.Choice([False, True]), "set": eda.Subset(50, 3)}
    space = eda.Mixed(members, when={"set": {"on": True}})
    genomes = space.encode([{"on": True, "set": [1, 2, 3]}] * 20 + [{"on": False}] * 80)
    context = standalone(space, "member-models")
    selected = eda.Population(genomes, np.zeros(100))
    drawn = context.algorithm.model.learn(selected, None, context).sample(200, context.rng)
    assert {item for item, _ in Counter(drawn[:, 1:].ravel()).most_common(3)} == {1, 2, 3}


def test_one_member_varies_while_the_others_stay():
    context = standalone(TRIP, "member-models")
    others = eda.Population(TRIP.random(30, context.rng), np.zeros(30))
    learned, parent = context.algorithm.model.learn(others, None, context), others.best(1)
    changed = OneMember(moves=0).sample(learned, 200, parent, context) != parent.genomes
    kinds = Counter(zip(changed[:, :8].any(axis=1), changed[:, 8:].any(axis=1), strict=True))
    assert kinds[True, True] == 0 and min(kinds[True, False], kinds[False, True]) > 60


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"speed": "mallows"}, "models.speed: .* does not work on a real space"),
        ({"sped": "cma"}, '"sped" is not one of'),
    ],
)
def test_a_members_model_must_fit(models, message):
    with pytest.raises(eda.ConfigError, match=message):
        eda.minimize(len, TRIP, algorithm={"model": {"name": "member-models", "models": models}})


def test_a_members_missing_plugin_is_named():
    registry = eda.Registry()
    registry.add(builtin, "edacore")
    registry.add(shared, "edacore-shared")
    registry.add(reals, "edacore-realvalued")
    with pytest.raises(eda.ConfigError, match="needs the plugin edacore-perm"):
        eda.minimize(len, TRIP, registry=registry)


@settings(max_examples=30, deadline=None)
@given(st.sampled_from([eda.Subset(9, 4), eda.Subset(5, (0, 5)), eda.Subset(9, (2, 4))]), seeds)
def test_screened_swaps_are_neighbours_whatever_the_chain_does(space, seed):
    context, rng = standalone(space, "inclusion-forest"), np.random.default_rng(seed)
    moves, genome = ScreenedSwaps.new(space, rng), space.random(1, rng)
    for _ in range(40):
        records = np.zeros(4, MOVE)
        trials = moves.trials(genome, records, context)
        (held,) = map(set, space.decode(genome))
        assert np.array_equal(space.encode(space.decode(trials)), trials)
        for trial in map(set, space.decode(trials)):
            assert trial != held and max(len(trial - held), len(held - trial)) == 1
        records["rise"], chosen = rng.choice([-1, 0, 2, np.inf], 4), int(rng.integers(-1, 4))
        moves.learn(records, chosen)
        moves.idle = 0  # no leaps
        genome = trials[[chosen]] if chosen >= 0 else genome
        genome = space.random(1, rng) if rng.random() < 0.1 else genome


def test_screened_swaps_learn_the_worth_of_each_item():
    space, rng = eda.Subset(30, 5), np.random.default_rng(0)
    context, worth = standalone(space, "inclusion-forest"), rng.random(30)
    moves, genome = ScreenedSwaps.new(space, rng), space.random(1, rng)
    for _ in range(100):
        records = np.zeros(4, MOVE)
        records["threshold"] = np.inf
        records["rise"] = worth[moves.trials(genome, records, context)].sum(1) - worth[genome].sum()
        moves.learn(records, -1)
    outside = np.setdiff1d(np.arange(30), genome)
    effects = Effects(*moves.effects).items["effect"]
    assert np.corrcoef(effects[outside], worth[outside])[0, 1] > 0.97


def test_learning_swaps_saves_evaluations():
    worth = np.random.default_rng(0).random(300)

    def gap(models, seed):
        algorithm = {"preset": "auto", "strategy": {"models": models}}
        keywords = {"algorithm": algorithm, "max_evaluations": 1000, "seed": seed}
        found = eda.minimize(lambda x: worth[x].sum(), eda.Subset(300, 30), **keywords)
        return found.value - np.sort(worth)[:30].sum()

    gaps = {models: np.mean([gap(models, seed) for seed in range(5)]) for models in (True, False)}
    assert gaps[True] < 0.75 * gaps[False]


def test_a_small_subset_goes_on_after_all_its_swaps_have_been_tried():
    worth = np.random.default_rng(0).random(60)
    result = eda.maximize(lambda x: worth[x].sum(), eda.Subset(60, 3), max_evaluations=1200, seed=0)
    assert result.stop_reason == "max_evaluations"


def test_a_turn_of_the_reals_solves_a_narrow_valley():
    turning = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0] * np.geomspace(1, 30, 8)

    def objective(x):
        misplaced = np.abs(x["order"] - np.arange(8)).sum()
        return 10 * misplaced + np.sum(((x["speed"] - 1) @ turning) ** 2)

    def value(strategy):
        algorithm = {"preset": "auto", "strategy": strategy}
        return eda.minimize(
            objective, TRIP, algorithm=algorithm, max_evaluations=5000, seed=0
        ).value

    assert value("member-turns") < 1e-6 and value("modelled-annealing") > 1e-3


@pytest.mark.parametrize("family", KINDS)
def test_several_objectives_beat_random_search(family):
    make_space, first = FAMILIES[family]
    space = make_space(12)

    def both(x):
        numbers = x["order"] if family == "composite" else x
        return first(x), float(np.cos(numbers * np.arange(len(numbers))).sum())

    result = eda.minimize(both, space, directions=["minimize"] * 2, max_evaluations=2000, seed=0)
    found = np.array([each.value for each in result.solutions])
    drawn = np.array([*map(both, space.decode(space.random(2000, np.random.default_rng(0))))])
    assert all(both(each.x) == tuple(each.value) for each in result.solutions)
    assert (found[:, None] <= drawn).all(axis=2).any(axis=0).mean() > 0.998


@pytest.mark.parametrize("family", KINDS)
def test_noise_is_seen_through(family):
    (make_space, objective), rng = FAMILIES[family], np.random.default_rng(0)
    space = make_space(12)
    drawn = [*map(objective, space.decode(space.random(3000, rng)))]
    noise = np.std(drawn) / 2
    result = eda.minimize(
        lambda x: objective(x) + noise * rng.normal(),
        space,
        noisy=True,
        max_evaluations=3000,
        seed=0,
    )
    assert objective(result.x) < np.quantile(drawn, 0.002)


@pytest.mark.parametrize(
    ("space", "value"),
    [
        ('{ name = "subset", items = 9, size = 2 }', "sum(map(int, input().split()))"),
        ('{ name = "permutation", size = 2, repeats = 2 }', "1 + int(input().split()[0])"),
        ('{ s = { name = "subset", items = 3, size = 2 } }', "sum(json.loads(input())['s'])"),
    ],
)
def test_a_config_runs_a_command(space, value, tmp_path):
    (tmp_path / "cost.py").write_text(f"import json\nprint({value})")
    (tmp_path / "run.toml").write_text(
        f'[problem]\ndirection = "minimize"\nspace = {space}\n'
        f'command = ["{sys.executable}", "-S", "cost.py"]\n'
    )
    assert eda.run(tmp_path / "run.toml", target=1, seed=0).value == 1


@pytest.mark.parametrize("preset", ["umda", "cma", "ehbsa"])
@pytest.mark.parametrize("family", KINDS)
def test_presets_of_other_families_refuse(family, preset):
    with pytest.raises(eda.ConfigError, match=family):
        eda.minimize(pytest.fail, FAMILIES[family][0](5), algorithm=preset)


@pytest.mark.parametrize("family", KINDS)
def test_workers_traces_and_reports(family, tmp_path):
    make_space, objective = FAMILIES[family]
    space = make_space(12)
    with ThreadPoolExecutor(3) as executor:
        result = eda.minimize(objective, space, executor=executor, max_evaluations=400, seed=0)
    assert objective(result.x) == result.value and result.evaluations == 400
    assert len(space.encode(result.model.sample(5, seed=0))) == 5
    assert all(((each.marginals >= 0) & (each.marginals <= 1)).all() for each in result.trace)
    result.save(tmp_path / "run.json")
    loaded = eda.Result.load(tmp_path / "run.json")
    assert objective(loaded.x) == result.value
    pytest.importorskip("plotly")
    lab.report(loaded).save(tmp_path / "run.html")
    assert "<html" in (tmp_path / "run.html").read_text()

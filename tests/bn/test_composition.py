"""Parts from different published algorithms, put together."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edacore as eda
from tests.bn.classic.samples import context_for, datasets, fit, learn, pairs, planted_tree
from tests.bn.mixing.support import traps

NETWORKS = ["bayesian-network", "decision-tree-network"]


class Quadratic(eda.CountMetric):
    """A stranger's metric, which is no likelihood and counts empty cells too."""

    def tables(self, rows, values, contexts):
        counts = np.arange(rows + 1)
        return eda.ScoreTables((counts - 1) ** 2 * values**0.9 / rows, -counts / 3, values**0.5)


metrics = st.sampled_from(["bic", "k2", "bde", "mdl", Quadratic()])


def scorer(context, data, alphabet):
    def score(group):
        counts = np.zeros(alphabet[list(group)], int)
        np.add.at(counts, tuple(data[:, list(group)].T), 1)
        cell, total, penalty = context.algorithm.metric.tables(len(data), counts.size, 1)
        return cell[counts].sum() + total[-1] - penalty

    return score, lambda pair: score(pair[0] + pair[1]) - score(pair[0]) - score(pair[1])


@settings(max_examples=60)
@given(datasets(values=(1, 2, 2, 3, 5), sizes=(1, 6)), metrics)
def test_no_merge_of_the_groups_would_improve_any_metric(dataset, metric):
    alphabet, data = dataset
    context = context_for(eda.Categorical(alphabet), "marginal-product", metric=metric)
    groups = [tuple(each) for each in learn(context, data).linkage_sets()]
    score, gain = scorer(context, data, alphabet)
    assert all(gain(pair) < 1e-3 for pair in itertools.combinations(groups, 2))
    for group in groups:
        assert score(group) >= sum(score([each]) for each in group) - 1e-6


@settings(max_examples=60)
@given(datasets(), metrics)
def test_trees_and_chains_are_the_best_by_any_metric(dataset, metric):
    (alphabet, data), graph = dataset, nx.Graph()
    context = context_for(eda.Categorical(alphabet), "tree", metric=metric)
    score, gain = scorer(context, data, alphabet)
    for u, v in itertools.combinations(range(len(alphabet)), 2):
        graph.add_edge(u, v, weight=max(0, gain([(u,), (v,)])))
    found = sum(gain([(u,), (v,)]) for u, v in learn(context, data).edges())
    assert found == pytest.approx(nx.maximum_spanning_tree(graph).size("weight"), 1e-5, 1e-5)
    order = fit("chain", data, alphabet, metric=metric).order
    for step, (last, following) in enumerate(itertools.pairwise(order), 1):
        best = max(score([last, other]) for other in order[step:])
        assert score([last, following]) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("metric", ["bic", "k2", "bde"])
def test_ecga_solves_traps_by_any_metric(metric):
    algorithm = {"preset": "ecga", "metric": metric, "population": 2000}
    result = eda.run({"problem": {"name": "trap", "size": 30}}, algorithm=algorithm, seed=0)
    assert result.value == 30


def test_a_penalty_makes_the_tree_a_forest():
    data = np.random.default_rng(0).integers(2, size=(2000, 6))
    data[:, 5] = data[:, 0]
    assert len(fit("tree", data, [2] * 6).edges()) == 5
    assert pairs(fit("tree", data, [2] * 6, metric="mdl").edges()) == pairs([(0, 5)])


def learned_with_joint(model):
    """A network, all strings, and their probabilities by its full tables."""
    alphabet, rng = [2, 3, 2, 3, 2], np.random.default_rng(0)
    data = planted_tree(alphabet, 3000, rng)[0]
    data[:, 4] = np.where(rng.random(3000) < 0.8, data[:, :2].max(axis=1) % 2, data[:, 4])
    network, strings = fit(model, data, alphabet), np.indices(alphabet).reshape(5, -1).T
    _, parents, tables = network.conditional_tables()
    assert max(map(len, parents)) > 1
    rows = [
        np.broadcast_to(t[*strings[:, p].T], (72, t.shape[-1]))
        for p, t in zip(parents, tables, strict=True)
    ]
    for variable, chances in enumerate(rows):
        assert network.given_parents(strings, variable) == pytest.approx(chances)
    joint = math.prod(chances[range(72), strings[:, v]] for v, chances in enumerate(rows))
    return network, strings, joint.reshape(alphabet)


@pytest.mark.parametrize("model", NETWORKS)
def test_conditionals_and_both_samplers_agree_on_one_distribution(model):
    network, strings, joint = learned_with_joint(model)
    for variable in range(5):
        expected = (joint / joint.sum(axis=variable, keepdims=True)).ravel()
        chances = network.given_others(strings, variable)[range(72), strings[:, variable]]
        assert chances == pytest.approx(expected)
    context = context_for(eda.Categorical(joint.shape), model)
    gibbs = eda.Sampler.model_validate({"name": "gibbs", "effort": 20})
    for samples in network.sample(8000, context.rng), gibbs.sample(network, 8000, None, context):
        counts = np.bincount(np.ravel_multi_index(samples.T, joint.shape), minlength=72)
        assert counts / 8000 == pytest.approx(joint.ravel(), abs=0.015)


def test_a_tree_with_too_many_parents_keeps_the_first_in_its_table():
    data = np.random.default_rng(0).integers(2, size=(4000, 4)) * 199
    data[:, 3] = data[:, :3].max(axis=1)
    network = fit("decision-tree-network", data, [200] * 4, metric={"name": "bic", "penalty": 0.01})
    _, parents, tables = network.conditional_tables()
    assert max(map(len, parents)) == 1 < np.bincount(network.edges()[:, 1]).max()
    assert all(table.sum(axis=-1) == pytest.approx(1) for table in tables)


class ByTables(eda.Sampler):
    needs = (eda.ConditionalTables,)

    def sample(self, distribution, count, population, context):
        order, parents, tables = distribution.conditional_tables()
        genomes = context.space.random(count, context.rng)
        for v in order:
            genomes[:, v] = context.rng.random(count) < tables[v][*genomes[:, parents[v]].T][..., 1]
        return genomes


class ByQuestions(eda.Sampler):
    needs = (eda.ParentConditionals,)

    def sample(self, distribution, count, population, context):
        genomes = context.space.random(count, context.rng)
        for v in distribution.order:
            genomes[:, v] = context.rng.random(count) < distribution.given_parents(genomes, v)[:, 1]
        return genomes


@pytest.mark.parametrize("preset", ["boa", "hboa"])
@pytest.mark.parametrize("sampler", ["optimal-mixing", "gibbs", ByTables(), ByQuestions()], ids=str)
def test_other_samplers_solve_traps_with_a_bayesian_network(preset, sampler):
    algorithm = {"preset": preset, "sampler": sampler, "population": 1000}
    problem = {"name": "trap", "size": 20, "shuffled": True, "black_box": True}
    result = eda.run({"problem": problem}, algorithm=algorithm, seed=0, max_evaluations=100_000)
    assert result.value == 20


@pytest.mark.parametrize(
    "algorithm",
    [{"model": model, "strategy": "pyramid"} for model in NETWORKS]
    + [{"preset": "pbil", "sampler": "optimal-mixing"}],
)
def test_mixing_in_a_pyramid_of_networks_and_from_a_prior(algorithm):
    options = {"algorithm": algorithm, "max_evaluations": 20_000, "target": 30, "seed": 0}
    assert eda.maximize(sum, eda.Binary(30), **options).value == 30


def solve(objective, size, seed, surrogate="none"):
    options = {"max_evaluations": 50_000, "target": size, "seed": seed, "vectorized": True}
    algorithm = {"preset": "auto", "surrogate": surrogate}
    result = eda.maximize(objective, eda.Binary(size), algorithm=algorithm, **options)
    assert result.value == objective(result.x[None]) == size
    return result


@pytest.mark.parametrize(
    "surrogate", ["inheritance", {"name": "cheap", "function": lambda x: 1e6 + 9 * traps(x)}]
)
def test_a_surrogate_saves_evaluations_of_auto(surrogate):
    plain = sum(solve(traps, 50, seed).evaluations for seed in range(5))
    assert sum(solve(traps, 50, seed, surrogate).evaluations for seed in range(5)) < 0.8 * plain


def test_auto_recovers_from_a_misleading_cheap_function():
    misleading = {"name": "cheap", "function": lambda x: 1e6 - x.sum(), "generations": 3}
    assert solve(traps, 30, 0, misleading).counters["estimates"] > 0

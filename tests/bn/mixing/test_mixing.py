import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.kernels.sets import Sets
from edacore_bn.kernels.sweep import Donor
from edacore_bn.local_search.black_box.first_improvement import FirstImprovement, other_values
from edacore_bn.samplers.optimal_mixing import OptimalMixing
from edacore_bn.samplers.partition_mixing import PartitionMixing
from tests.bn.mixing.support import context_for, drive, problem_of, random_structure, traps


class Listed:
    def __init__(self, sets):
        self.linkage_sets = lambda: [np.array(each) for each in sets]


def evaluated(problem, count, rng):
    genomes = problem.space.random(count, rng)
    return eda.Population(genomes, problem.sign * problem.evaluate(genomes))


@given(st.integers(0, 999), st.sampled_from([2, 3]))
def test_a_sequential_sweep_is_the_plain_loop(seed, values):
    rng = np.random.default_rng(seed)
    problem = problem_of(random_structure(rng, 10, 3, values))
    solutions, donors = evaluated(problem, 4, rng), problem.space.random(4, rng)
    listed = [rng.permutation(10)[: rng.integers(1, 5)] for _ in range(8)]
    sets = Sets.listed(listed)
    schedule, expected = sets.schedule(4, rng, smallest_first=False), solutions.genomes.copy()
    for x, donor, order in zip(expected, donors, schedule, strict=True):
        for chosen in order:
            trial = np.where(np.isin(range(10), listed[chosen]), donor, x)
            if np.diff(problem.evaluate(np.array([x, trial]))) <= 0:
                x[:] = trial
    sweeper, context = OptimalMixing(batch=1, reach=0), context_for(problem)
    drive(sweeper.sweep(solutions, sets, schedule, donors, Donor.OWN, context), problem.evaluate)
    assert (solutions.genomes == expected).all()


@given(st.integers(0, 999), st.integers(1, 40), st.floats(0, 1), st.booleans())
def test_any_sweep_keeps_true_costs_and_the_best_trial(seed, batch, reach, repair):
    rng = np.random.default_rng(seed)
    problem = problem_of(random_structure(rng, 16, 3))

    def cost(genomes):
        genomes[:, 0] |= genomes[:, 1] * np.uint8(repair)
        costs.append(problem.evaluate(genomes))
        return costs[-1]

    costs, genomes = [], problem.space.random(3, rng)
    solutions, donors = eda.Population(genomes, cost(genomes).copy()), evaluated(problem, 5, rng)
    sets = Listed([rng.permutation(16)[: rng.integers(1, 6)] for _ in range(20)])
    mixer = OptimalMixing(batch=batch, reach=reach)
    drive(mixer.mix(sets, solutions, donors, context_for(problem)), cost)
    assert solutions.costs.min() == np.concatenate(costs).min()
    assert (solutions.costs <= costs[0]).all()
    assert (solutions.costs == problem.evaluate(solutions.genomes)).all()


def test_changes_that_succeed_in_one_round_are_joined():
    problem = eda.Problem(eda.Binary(40))
    solution = eda.Population(np.zeros((1, 40), np.uint8), np.zeros(1))
    donor = eda.Population(np.ones((1, 40), np.uint8), np.zeros(1))
    steps = OptimalMixing(batch=40).mix(Listed(np.c_[:40]), solution, donor, context_for(problem))
    _, batches = drive(steps, lambda genomes: -1.0 * genomes.sum(axis=1))
    assert ([*map(len, batches)], solution.costs[0]) == ([40, 1], -40)


@pytest.mark.parametrize(("sets", "cost"), [([range(5), range(5, 10)], -13), (np.c_[:15], -15)])
def test_a_stuck_solution_takes_one_gain_from_the_best_or_else_becomes_it(sets, cost):
    genomes = np.array([[0] * 15, [1] * 15], np.uint8)
    receivers, stuck = eda.Population(genomes, -traps(genomes)), np.array([0])
    mixer = OptimalMixing(forced_improvement=True, batch=1, reach=0)
    context = context_for(eda.Problem(eda.Binary(15)))
    drive(mixer.mix(Listed(sets), receivers, receivers.take(stuck), context), lambda x: -traps(x))
    assert receivers.costs.tolist() == [cost, -15]


@given(st.integers(0, 999), st.sampled_from([(2, 2), (3, 2), (3, 3)]), st.booleans())
def test_partition_mixing_is_the_plain_choice_for_each_part(seed, shape, maximize):
    rng = np.random.default_rng(seed)
    structure = random_structure(rng, 20, *shape)
    problem = problem_of(structure, "maximize" if maximize else "minimize")
    receivers, donor = evaluated(problem, 5, rng), evaluated(problem, 1, rng)
    sets, expected = [rng.permutation(20)[:count] for count in (2, 7, 15)], receivers.genomes.copy()
    graph = nx.empty_graph(20)
    graph.add_edges_from(structure.graph.edges().tolist())
    for x in expected:
        for variables in sets:
            changed = [v for v in variables if x[v] != donor.genomes[0, v]]
            for part in nx.connected_components(graph.subgraph(changed)):
                trial = np.where(np.isin(range(20), [*part]), donor.genomes[0], x)
                if problem.sign * np.diff(problem.evaluate(np.array([x, trial]))) <= 0:
                    x[:] = trial
    steps = PartitionMixing().mix(Listed(sets), receivers, donor, context_for(problem))
    drive(steps, lambda genomes: problem.sign * problem.evaluate(genomes))
    assert (receivers.genomes == expected).all()


@pytest.mark.parametrize("alphabet", [[2, 2, 1], [1, 2, 5], [256, 3], [1000, 4]])
def test_other_values_cover_the_alphabet_up_to_a_limit(alphabet):
    context = context_for(eda.Problem(eda.Categorical(alphabet)))
    x = context.space.random(1, context.rng)
    tried = np.concatenate([x, *other_values(x, context)])
    assert (tried < alphabet).all()
    assert [len(set(column)) for column in tried.T] == [min(size, 256) for size in alphabet]


def test_ranking_completes_a_trap_that_lacks_one_bit():
    context = context_for(eda.Problem(eda.Binary(50)))
    context.saved["first-improvement"] = -np.inf  # so that no solution gets more than one sweep
    context.saved["first-improvement plateau"] = False
    almost = np.tile(np.array([1, 1, 0, 1, 1], np.uint8), (4, 10))
    for ranked in (True, False):
        steps = FirstImprovement(ranked=ranked).improve(almost.copy(), None, context)
        assert (drive(steps, lambda x: -traps(x))[0].costs == -50).all() == ranked

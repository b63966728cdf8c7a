import numpy as np
import pytest

import edacore as eda
from tests.problems.test_binary import build


@pytest.mark.parametrize("number", [1, 2, 3, 4, 6])
def test_zdt_agrees_with_pymoo(number):
    peer = pytest.importorskip("pymoo.problems").get_problem(f"zdt{number}", n_var=10)
    problem = build("zdt", number=number, size=10)
    genomes = problem.space.random(20, np.random.default_rng(0))
    assert problem.evaluate(genomes) == pytest.approx(peer.evaluate(genomes))


def test_knapsack_repair_drops_the_poorest_items_until_all_fit():
    problem, rng = build("multiobjective-knapsack", size=30, knapsacks=3), np.random.default_rng(0)
    profits, weights = np.random.default_rng(0).integers(
        10, 101, (2, problem.objectives, problem.space.width)
    )
    expected = problem.space.random(40, rng)
    problem.repair(genomes := expected.copy(), rng)
    for x in expected:
        for item in np.argsort((profits / weights).max(axis=0)):
            x[item] &= (weights @ x <= weights.sum(axis=1) / 2).all()
    values, excess = problem.evaluate(genomes)
    assert (genomes == expected).all() and (values == expected @ profits.T).all()
    assert not excess.any()


def test_mohboa_finds_the_whole_front_of_opposed_traps_and_needs_its_trees():
    def front(**model):
        algorithm = {"preset": "mohboa", "population": 4000, "model": {"model": model}}
        config = {"problem": {"name": "trap-inverse-trap", "size": 30}, "algorithm": algorithm}
        return [value for _, value in eda.run(config, seed=0, max_generations=30).front]

    whole = [[30 - zeros, 24 + zeros] for zeros in range(7)]
    assert front() == whole != front(max_depth=0)

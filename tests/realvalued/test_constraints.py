"""Local models of constraints, and the ranking that weighs each."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import edacore as eda
from edacore_realvalued.kernels.quadratic_program import minimize_quadratic
from edacore_realvalued.local_search.local_model import LocalModel
from tests.realvalued.constrained_problems import DESIGNS, WITH_INTEGERS, Design

pytestmark = pytest.mark.filterwarnings("error")
seeds = st.integers(0, 2**32)
ON_A_SPHERE = Design(lambda x: (x @ [1, 2, 2, 4], [], [x @ x - 1]), [-2] * 4, [3] * 4, -5)
PENALISED = {"preset": "cma", "strategy": "restarts", "ranking": "adaptive-penalty"}


def by_enumeration(hessian, gradient, rows, limits):
    """The one point that meets the Karush-Kuhn-Tucker conditions, over all active sets."""
    size = len(gradient)
    for count in range(size + 1):
        for active in map(list, combinations(range(len(rows)), count)):
            system = np.block([[hessian, rows[active].T], [rows[active], np.zeros((count, count))]])
            if np.linalg.cond(system) < 1e12:
                found = np.linalg.solve(system, np.append(-gradient, limits[active]))
                if (found[size:] >= 0).all() and (rows @ found[:size] <= limits + 1e-7).all():
                    return found[:size]
    return None


@given(seeds, st.integers(1, 4), st.integers(1, 6))
def test_quadratic_programs_against_enumeration(seed, size, count):
    rng = np.random.default_rng(seed)
    root, gradient = rng.normal(size=(size, size)), rng.normal(size=size)
    hessian, rows = root @ root.T + 0.1 * np.eye(size), rng.normal(size=(count, size))
    # The first row comes twice, so that the active rows may depend on each other.
    rows, limits = np.vstack([rows, rows[0]]), rng.normal(size=count)[[*range(count), 0]]
    found = minimize_quadratic(hessian, gradient, rows, limits)
    expected = by_enumeration(hessian, gradient, rows, limits)
    assert (found is None) == (expected is None)
    if found is not None:
        assert_allclose(found.point, expected, rtol=1e-5, atol=1e-7)
        assert_allclose(hessian @ found.point + gradient, -found.multipliers @ rows, 1e-4, 1e-6)


@given(seeds)
def test_the_hessian_meets_the_last_secant_of_the_lagrangian_or_stays_definite(seed):
    rng = np.random.default_rng(seed)
    curvatures, points = rng.uniform(1, 3, (2, 3)), rng.normal(size=(4, 3))
    model = LocalModel.at(points[0], curvatures * points[0])
    for point in points[1:]:
        model.measure(point, curvatures * point)
    move = points[-1] - points[-2]
    assert_allclose(model.hessian([2.0]) @ move, [1, 2] @ curvatures * move, atol=1e-3)
    assert np.linalg.eigvalsh(model.hessian([-1.0])).min() > 0


@pytest.mark.parametrize("design", [*DESIGNS.values(), *WITH_INTEGERS.values(), ON_A_SPHERE])
def test_auto_solves_designs_in_few_evaluations(design):
    assert np.median([design.solve(seed, 1000).evaluations for seed in range(3)]) < 250


@pytest.mark.parametrize("factor", [1e-6, 1e6, 1e250])
@pytest.mark.parametrize("algorithm", ["auto", PENALISED])
def test_a_constraints_units_do_not_matter(algorithm, factor):
    def evaluations(design):
        return np.median([design.solve(s, algorithm=algorithm).evaluations for s in range(3)])

    design = DESIGNS["welded beam"]
    assert evaluations(design.rescaled(factor)) < 2 * evaluations(design) < 5000


def test_maximising_is_minimising_the_negative():
    def solve(search, sign):
        def objective(x):
            value, *limits = DESIGNS["vessel"].function(x)
            return sign * value, *limits

        space = eda.Real([0, 0, 10, 10], [99, 99, 200, 200])
        return sign * search(objective, space, max_evaluations=300, seed=0).value

    assert solve(eda.maximize, -1) == solve(eda.minimize, 1) == pytest.approx(5885.3328)


def test_any_algorithm_can_name_sqp():
    plain = {"preset": "umdac", "population": 10}
    assert ON_A_SPHERE.solve(0, 500, algorithm=plain | {"local_search": "sqp"}).value < -4.99
    assert ON_A_SPHERE.solve(0, 500, algorithm=plain).stop_reason != "target"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, levels: levels * (1 + 0.01 * np.sin(1e7 * x.sum())),
        lambda x, levels: np.array([float(f"{level:.4g}") for level in levels]),
        lambda x, levels: levels + (np.nan if np.sin(1e9 * x.sum()) > 0.8 else 0),
    ],
    ids=["rough", "rounded", "failing"],
)
def test_auto_copes_with_a_poor_simulation(spoil):
    design = DESIGNS["welded beam"]

    def function(x):
        value, g, h = design.function(x)
        value, *g = spoil(x, np.array([value - design.best, *g]))
        return value + design.best, g, h

    spoilt = design._replace(function=function)
    assert np.median([spoilt.solve(seed, 2000).evaluations for seed in range(3)]) < 600


def test_constraints_that_cannot_hold_end_with_the_least_violation():
    keywords = {"constraints": lambda x: [x @ x + 1, 1.0], "max_evaluations": 2000, "seed": 0}
    result = eda.minimize(sum, eda.Real(-1, 2, size=3), **keywords)
    assert not result.feasible
    assert result.x @ result.x < 1e-4


def test_the_penalty_follows_an_equality_that_stops_the_plain_ranking():
    def evaluations(algorithm):
        return np.median(
            [ON_A_SPHERE.solve(s, 4000, algorithm=algorithm).evaluations for s in range(3)]
        )

    assert evaluations(PENALISED) < 0.6 * evaluations(PENALISED | {"ranking": "none"})


def test_the_penalty_works_on_bits_with_constraints_in_unlike_units():
    pytest.importorskip("edacore_bn")
    rng = np.random.default_rng(0)
    profits, loads = rng.integers(1, 50, 14), rng.integers(1, 50, (2, 14)) * [[1e-6], [1e6]]

    def knapsack(x):
        return x @ profits, x @ loads.T - 0.3 * loads.sum(axis=1)

    values, limits = knapsack(np.arange(2**14)[:, None] >> np.arange(14) & 1)
    algorithm = {"preset": "umda", "ranking": "adaptive-penalty"}
    keywords = {"algorithm": algorithm, "vectorized": True, "max_evaluations": 4000, "seed": 0}
    best = values[(limits <= 0).all(axis=1)].max()
    assert eda.maximize(knapsack, eda.Binary(14), **keywords).value == best

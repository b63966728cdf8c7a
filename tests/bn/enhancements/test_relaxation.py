import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.alphabets import MOST_TRIED
from edacore_bn.models.families import Families
from edacore_bn.surrogates.fitness_model import fit_costs
from edacore_bn.surrogates.grouping import confirm_groups, grouped
from tests.bn.enhancements.samples import TRAP, context_for, population, solve, traps

ALPHABET = np.array([2, 3, 1, 2, 4])
SCOPES = [[0], [0, 1], [2], [1, 0, 3], [3, 4]]


def evaluated(seed, rows):
    rng = np.random.default_rng(seed)
    return population(rng.integers(ALPHABET, size=(rows, 5)), rng.normal(size=rows))


@given(st.integers(0, 999), st.integers(1, 40))
def test_averages_are_the_published_estimate(seed, rows):
    known, asked = evaluated(seed, rows), evaluated(seed + 1, 5).genomes

    def share(x, scope):
        alike = [known.costs[(known.genomes[:, s] == x[s]).all(1)] for s in (scope, scope[:-1])]
        return alike[0].mean() - alike[1].mean() if len(alike[0]) else 0

    expected = [known.costs.mean() + sum(share(x, scope) for scope in SCOPES) for x in asked]
    assert fit_costs(Families(ALPHABET, SCOPES, True), known).estimate(asked) == pytest.approx(
        expected
    )


@given(st.integers(0, 999), st.integers(1, 200))
def test_least_squares_agree_with_linear_algebra(seed, rows):
    known = evaluated(seed, rows)
    model = fit_costs(Families(ALPHABET, SCOPES, True), known, "least-squares")
    assert sorted(model.families.scopes) == [[1, 0, 3], [2], [3, 4]]
    design = np.array(
        [
            (known.genomes[:, scope] == cell).all(axis=1)
            for scope in model.families.scopes
            for cell in model.families.configurations(scope)
        ],
        float,
    )
    normal = design @ design.T + np.eye(len(design))
    expected = np.linalg.solve(normal, design @ (known.costs - known.costs.mean()))
    assert model.structure.table == pytest.approx(expected, abs=1e-3)


def test_a_family_that_is_too_large_keeps_its_first_parents():
    class Star(eda.Distribution):
        def edges(self):
            return np.array([[parent, 0] for parent in range(19, 0, -1)])

    scope = Families.of(Star(), context_for(eda.Binary(20), model="univariate")).scopes[-1]
    assert (2 ** len(scope), scope[-2:]) == (MOST_TRIED, [19, 0])


@pytest.mark.parametrize("size", [20, 300])
def test_true_costs_confirm_traps_and_reject_false_proposals(size):
    genomes = np.random.default_rng(0).integers(2, size=(4000, size))
    labels, alphabet = np.arange(size), np.full(size, 2)
    proposals = np.array([[0, 1], [6, 9], [2, 7], [11, 12], [3, 15]])
    confirm_groups(labels, proposals, alphabet, population(genomes, traps(genomes[:, :10])))
    joined = [group for group in grouped(labels, alphabet).scopes if len(group) > 1]
    assert joined == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


@pytest.mark.parametrize(
    ("problem", "preset", "size", "options"),
    [
        ({"name": "onemax", "size": 100}, "umda", 1000, {"fit": "averages", "evaluated": 0.1}),
        (TRAP, "ecga", 5000, {"fit": "least-squares", "evaluated": 0.02}),
        (TRAP, "boa", 3000, {}),
        (TRAP, "hboa", 3000, {}),
    ],
)
def test_inheritance_solves_with_far_fewer_evaluations(problem, preset, size, options):
    limit = {"max_generations": 60}
    result = solve(problem, preset, size, limit, surrogate={"name": "inheritance", **options})
    assert result.stop_reason == "optimum"
    assert result.evaluations < solve(problem, preset, size, limit).evaluations / 2.5


@pytest.mark.parametrize("size", [5000, "auto"])
def test_inheritance_needs_a_tenth_of_the_evaluations_on_traps(size):
    problem, limit = TRAP | {"size": 50}, {"max_evaluations": 10**6}
    result = solve(problem, "boa", size, limit, surrogate="inheritance")
    assert result.value == 50
    assert result.evaluations < solve(problem, "boa", size, limit).evaluations / 10


@pytest.mark.parametrize(
    "values", [lambda x: np.sin(x @ np.arange(20) ** 2), lambda x: 0 * x[:, 0]]
)
def test_costs_that_no_table_explains_are_evaluated(values):
    algorithm = {"preset": "umda", "population": 1000, "surrogate": "inheritance"}
    options = {"vectorized": True, "algorithm": algorithm, "seed": 0, "max_generations": 3}
    assert eda.maximize(values, eda.Binary(20), **options).evaluations > 2700


@pytest.mark.parametrize(
    "surrogate",
    [
        {"name": "inheritance", "evaluated": 0.02},
        {"name": "cheap", "function": lambda x: 1e9 - x.sum()},
    ],
)
def test_an_estimate_is_never_reported(surrogate):
    seen = {}

    def rugged(x):
        return seen.setdefault(tuple(x), float(hash(tuple(x.tolist())) % 1000))

    algorithm = {"preset": "boa", "population": 100, "surrogate": surrogate}
    result = eda.maximize(rugged, eda.Binary(30), algorithm=algorithm, seed=0, max_generations=8)
    assert result.counters["estimates"] > 300
    assert result.value == max(seen.values())
    assert all(seen[tuple(each.x)] == each.value for each in result.top(5))


def test_the_cheap_function_hands_over_a_truly_evaluated_population():
    batches = []

    def objective(batch):
        batches.append(len(batch))
        return batch.sum(axis=1)

    # Were its costs left in the population, no offspring could ever take a place.
    cheap = {"name": "cheap", "function": lambda x: 1e6 + x[:30].sum(), "generations": 4}
    algorithm = {"preset": "umda", "population": 200, "replacement": "elitist", "surrogate": cheap}
    options = {"vectorized": True, "seed": 0, "target": 40, "max_generations": 60}
    assert eda.maximize(objective, eda.Binary(40), algorithm=algorithm, **options).value == 40
    assert batches[:7] == [1, 1, 1, 1, 200, 100, 100]


def test_a_cheap_function_that_gives_no_number_is_named():
    with pytest.raises(eda.InputError, match=r"surrogate\.function must give one number"):
        solve(TRAP, "umda", 10, surrogate={"name": "cheap", "function": lambda x: x})

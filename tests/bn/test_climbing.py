import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_bn.local_search.structured.quadratic import climb_quadratic
from edacore_bn.local_search.structured.tabular import climb_tables
from tests.core.structures import plain_value, structures


def plain_climb(x, alphabet, cost):
    while True:
        moves = [(v, value) for v in range(len(x)) for value in range(alphabet[v])]
        trials = [x, *(np.where(np.arange(len(x)) == v, value, x) for v, value in moves)]
        best = min(trials, key=lambda trial: round(cost(trial), 9))
        if best is x:
            return x.tolist()
        x = best


@given(structures(), st.sampled_from([1.0, -1.0]))
def test_the_incremental_climbers_take_the_steepest_path(case, sign):
    structure, scopes, tables, rng = case
    starts = eda.Categorical(structure.alphabet).random(70, rng)
    checked = [0, 1, 69]
    expected = [
        plain_climb(x, structure.alphabet, lambda x: sign * plain_value(scopes, tables, x))
        for x in starts[checked]
    ]
    for climb in [climb_tables] + [climb_quadratic] * bool(structure.quadratic):
        work = climb(genomes := starts.copy(), structure, sign)
        assert genomes[checked].tolist() == expected
        assert (work > 0).all()


@given(st.integers(0, 999))
def test_the_black_box_climber_takes_the_steepest_path(seed):
    rng, space = np.random.default_rng(seed), eda.Categorical([3, 1, 2, 4, 2])
    table, problem = rng.random(space.alphabet), eda.Problem(space)
    algorithm = eda.compose({"preset": "hboa", "local_search": "dhc"}, problem)
    starts = space.random(200, rng)
    steps = eda.Context.standalone(problem, algorithm, 0).develop(starts.copy())
    with pytest.raises(StopIteration) as ended:
        batch = next(steps)
        while True:
            batch = steps.send(table[tuple(batch.T)])
    expected = [plain_climb(x, space.alphabet, lambda x: table[tuple(x)]) for x in starts[-20:]]
    assert ended.value.value.genomes[-20:].tolist() == expected


@pytest.mark.parametrize("budget", [1, 2, 7, 1001])
@pytest.mark.parametrize("black_box", [False, True])
def test_climbing_is_charged_to_an_exact_budget(budget, black_box):
    problem = {"name": "spin-glass", "shape": [4, 4, 4], "black_box": black_box}
    algorithm = {"preset": "hboa", "local_search": "dhc"}
    result = eda.run({"problem": problem, "algorithm": algorithm}, max_evaluations=budget, seed=0)
    assert result.evaluations == budget
    assert black_box or result.candidates <= budget / 3

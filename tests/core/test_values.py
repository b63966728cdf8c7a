"""Values as users' code returns them."""

from decimal import Decimal

import numba
import numpy as np
import pytest

import edacore as eda
from tests.core.samples import same
from tests.core.toy import TOY, solve

WHOLE_OPENING = True


class Tensor:
    """Refuses numpy, as a torch tensor with a gradient does."""

    def __init__(self, numbers):
        self.numbers = np.asarray(numbers)

    def __array__(self, *_, **__):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad.")

    def detach(self):
        return self.numbers

    def tolist(self):
        return self.numbers.tolist()


@pytest.mark.parametrize("wrap", [Tensor, Decimal, np.float32, lambda v: [Tensor(v)]])
def test_numbers_of_other_libraries(wrap):
    assert same(solve(lambda x: wrap(int(x.sum()))), solve())


@pytest.mark.parametrize(
    "keywords",
    [
        {"objective": lambda x: np.ma.array(-1.0 - x.sum(), mask=x[0])},
        {"objective": lambda x: np.ma.masked if x[0] else -1.0 - x.sum()},
        {"objective": lambda b: np.ma.array(-1 - b.sum(1), mask=b[:, 0]), "vectorized": True},
        {"objective": lambda x: (-1.0 - x.sum(), [np.ma.masked if x[0] else 0])},
    ],
)
def test_a_masked_value_is_a_failure(keywords):
    assert same(solve(**keywords), solve(lambda x: np.nan if x[0] else -1.0 - x.sum()))


@pytest.mark.parametrize("scale", [1e-300, 1e289, 5e306])
@pytest.mark.parametrize("constraints", [None, lambda x: [x[:3].sum() - 1]])
def test_any_finite_value_steers(scale, constraints):
    scaled = solve(lambda x: -scale * (1 + x.sum()), constraints=constraints)
    assert (scaled.x == solve(lambda x: -1 - x.sum(), constraints=constraints).x).all()


def test_values_far_beyond_the_first_ones_keep_their_order():
    problem = eda.Problem(eda.Real(0, 1))
    context = eda.Context.standalone(problem, eda.Algorithm(), 0)
    values, excess = np.array([[1, 2, 1e20, 2e20, 1e300, 0, 0], [0, 9, 0, 0, 0, 1e-9, 10.0]])
    outputs = eda.Outputs(np.column_stack([excess, 0 * values, values]), eda.Columns())
    run = context.history
    costs = np.append(run.rank(outputs.take(slice(2)))[0], run.rank(outputs.take(slice(2, 7)))[0])
    assert costs.argsort().tolist() == [0, 2, 3, 4, 5, 1, 6]
    assert (context.is_feasible(costs) == (excess == 0)).all()


@pytest.mark.parametrize(
    "keywords",
    [
        {"objective": lambda x: 2**60 + int(x.sum())},
        {"objective": lambda x: 2**90 + int(x.sum()), "target": 2**90 + 4},
        {"objective": lambda b: 2**60 + b.sum(1), "vectorized": True},
        {"objective": numba.njit(lambda x: 2**60 + x.sum())},
    ],
)
def test_a_target_is_judged_on_the_value_as_returned(keywords, tmp_path):
    keywords = {"target": 2**60 + 4, "algorithm": TOY | {"population": "auto"}} | keywords
    reached = solve(size=4, **keywords)
    assert (reached.stop_reason, reached.value, reached.x.sum()) == (
        "target",
        keywords["target"],
        4,
    )
    assert solve(size=3, **keywords).stop_reason == "max_evaluations"
    reached.save(tmp_path / "run.json")
    assert eda.Result.load(tmp_path / "run.json").value == keywords["target"]


@pytest.mark.parametrize("scale", [1e-300, 1e150, -1e306])
def test_extreme_values_steer_a_small_budget_too(scale):
    pytest.importorskip("edacore_realvalued")
    optimize = eda.minimize if scale > 0 else eda.maximize
    result = optimize(lambda x: scale * (1 + x @ x), [(-3, 4)] * 2, max_evaluations=50, seed=1)
    assert result.x @ result.x < 1e-2

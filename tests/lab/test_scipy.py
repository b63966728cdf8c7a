from unittest import mock

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, minimize, rosen

import edacore as eda
from edacore_lab import eda_method
from edacore_lab.adapters import scipy as scipy_adapter

BOX = [(-3, 3)] * 2


def solve(function, bounds=BOX, options=None, **arguments):
    options = {"seed": 1, "maxfev": 3000} | (options or {})
    return minimize(
        function, [0, 0], method=eda_method, bounds=bounds, options=options, **arguments
    )


def test_it_solves_rosenbrock():
    found = solve(rosen, Bounds(-3, 3), {"target": 1e-9})
    assert found.success and found.nfev < 3000
    assert found.x == pytest.approx([1, 1], abs=1e-3)


def test_it_starts_at_x0_and_passes_args():
    found = solve(lambda x, shift: x @ x + shift, options={"maxfev": 1}, args=(7,))
    assert (found.fun, found.nfev, found.success, found.status) == (7, 1, False, 1)


@pytest.mark.parametrize(
    "constraint",
    [
        {"type": "ineq", "fun": lambda x, least: x.sum() - least, "args": (2,)},
        LinearConstraint([[1, 1]], 2, np.inf),
        [NonlinearConstraint(lambda x: -x.sum(), -np.inf, -2)],
        {"type": "eq", "fun": lambda x: x.sum() - 2},
    ],
)
def test_it_takes_each_form_of_constraint(constraint):
    options = {"equality_tolerance": 0.01, "maxfev": 5000}
    found = solve(lambda x: x @ x, options=options, constraints=constraint)
    is_equality = isinstance(constraint, dict) and constraint["type"] == "eq"
    assert found.status != 2 and found.maxcv <= 0.01 * is_equality
    assert found.x == pytest.approx([1, 1], abs=0.05)


def test_inequalities_and_equalities_reach_the_run_apart():
    constraints = [
        LinearConstraint(np.eye(2), [1, -2], [1, 5]),
        NonlinearConstraint(lambda x: x + 3, [-np.inf, 7], [4, 7]),
        {"type": "ineq", "fun": lambda x: x[0] - 2},
    ]
    with mock.patch.object(scipy_adapter, "_found", wraps=scipy_adapter._found) as spy:
        found = solve(rosen, options={"maxfev": 1}, constraints=constraints)
    result = spy.call_args.args[0]
    assert (list(result.constraints), list(result.equalities)) == ([-2, -5, -1, 2], [-1, -4])
    assert (found.maxcv, found.status) == (4, 2)


def test_both_forms_of_callback_can_stop_it():
    seen = []

    def new(intermediate_result):
        seen.append(intermediate_result.x)
        raise StopIteration

    def old(x):
        seen.append(x)
        raise StopIteration

    assert [solve(rosen, callback=each).message for each in (new, old)] == ["callback"] * 2
    assert np.shape(seen) == (2, 2)


@pytest.mark.parametrize("bounds", [None, [(0, None), (0, 1)]])
def test_it_needs_finite_bounds(bounds):
    with pytest.raises(eda.ConfigError, match="bounds"):
        solve(rosen, bounds)


def test_it_says_what_it_does_not_use():
    with pytest.warns(RuntimeWarning, match="does not use tol"):
        solve(rosen, options={"maxfev": 5}, tol=1e-3)

"""A `method=` for `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, OptimizeResult

import edacore as eda
from edacore import Array

_UNFINISHED = ("max_evaluations", "max_generations", "max_seconds", "callback")
_SCIPY_NAMES = {"maxfev": "max_evaluations", "maxiter": "max_generations", "disp": "progress"}


def eda_method(
    fun: Callable[..., Any],
    x0: Array,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    equality_tolerance: float = 1e-6,
    **options: Any,
) -> Any:
    """Pass it to `scipy.optimize.minimize` as `method`, with finite `bounds`.

    `options` are `maxfev`, `maxiter`, `disp`, and the keywords of `edacore.minimize`.
    """
    for name in ("jac", "hess", "hessp", "tol"):
        if options.pop(name, None) is not None:
            warnings.warn(f"eda_method does not use {name}", RuntimeWarning, stacklevel=3)
    keywords: Any = {_SCIPY_NAMES.get(name, name): value for name, value in options.items()}
    if "equalities" in keywords:
        raise eda.ConfigError('equalities: give them among the constraints, with "type": "eq"')
    low, high = _box(bounds, len(x0))
    objective: Any = _WithArguments(fun, args) if args else fun
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    if listed := [_standard(each) for each in listed if each is not None]:
        if keywords.get("vectorized"):
            raise eda.ConfigError("vectorized: SciPy's constraints take one solution at a time")
        objective = _Constrained(objective, listed)
        keywords["equality_tolerance"] = equality_tolerance
    result = eda.minimize(
        objective,
        eda.Real(low, high),
        initial=np.clip(x0, low, high),
        callback=_relay(callback) if callback else None,
        **keywords,
    )
    if result.stop_reason == "interrupted":
        raise KeyboardInterrupt
    status = 2 if not result.feasible else int(result.stop_reason in _UNFINISHED)
    message = result.stop_reason + ("" if result.feasible else ", with no feasible solution")
    verdict = {"success": status == 0, "status": status, "message": message}
    return OptimizeResult(_found(result), maxcv=_worst_violation(result), **verdict)


def _worst_violation(result: eda.Result) -> float:
    """SciPy's `maxcv` is the largest single one, with no tolerance taken off."""
    return float(np.max(np.hstack([0, result.constraints, np.abs(result.equalities)])))


def _found(result: eda.Result) -> Any:
    counts = {"nfev": result.evaluations, "nit": result.generations}
    return OptimizeResult(x=result.x, fun=result.value, **counts)


def _box(bounds: Any, size: int) -> Array:
    if isinstance(bounds, Bounds):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    box = np.array([] if bounds is None else bounds, float)
    if box.shape not in ((size, 2), (1, 2)) or not np.isfinite(box).all():
        raise eda.ConfigError(f"bounds: each of the {size} variables needs two finite ones")
    return np.broadcast_to(box, (size, 2)).T


def _relay(callback: Callable[..., Any]) -> Callable[[eda.Result], bool]:
    """SciPy tells the two forms of callback apart by the name of their parameter."""
    wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}

    def relay(result: eda.Result) -> bool:
        try:
            callback(intermediate_result=_found(result)) if wants_result else callback(result.x)
        except StopIteration:
            return True
        return False

    return relay


@dataclass(frozen=True)
class _WithArguments:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __call__(self, x: Array) -> Any:
        return self.function(x, *self.arguments)


def _standard(constraint: Any) -> Any:
    if isinstance(constraint, NonlinearConstraint):
        return constraint
    if isinstance(constraint, LinearConstraint):
        return NonlinearConstraint(constraint.A.dot, constraint.lb, constraint.ub)
    kind = str(constraint.get("type")).lower() if isinstance(constraint, dict) else None
    if kind not in ("eq", "ineq") or "fun" not in constraint:
        raise eda.ConfigError(f"constraints: {constraint!r} is in none of SciPy's forms")
    function = _WithArguments(constraint["fun"], tuple(constraint.get("args", ())))
    return NonlinearConstraint(function, 0, 0 if kind == "eq" else np.inf)


@dataclass(frozen=True)
class _Constrained:
    """Gives the value, the excess over each finite limit, and the error of each equality."""

    objective: Callable[[Array], Any]
    constraints: list[Any]

    def __call__(self, x: Array) -> tuple[Any, Array, Array]:
        excesses, errors = [], []
        for each in self.constraints:
            values, low, high = np.broadcast_arrays(np.ravel(each.fun(x.copy())), each.lb, each.ub)
            equal = low == high
            below, above = ~equal & (low > -np.inf), ~equal & (high < np.inf)
            excesses += [low[below] - values[below], values[above] - high[above]]
            errors.append(values[equal] - low[equal])
        return self.objective(x), np.concatenate(excesses), np.concatenate(errors)

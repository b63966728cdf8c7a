"""The problems of IOHexperimenter."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

import edacore as eda
from edacore_lab.extras import needing

# How near its optimum a value must be, by the convention of BBOB.
_PRECISION = 1e-8
# MIS, NQueens and ConcatenatedTrap: for some sizes and instances, enumeration refutes ioh's figure.
_WRONG_PBO_OPTIMA = (22, 23, 24)
# The default of ioh's logger.
_LEAST_LOGGED_GAIN = 1e-10

# The best cost; and the numbers and genomes of the evaluations that improved it, then of the last.
_Improvements = tuple[float, eda.Array, eda.Genomes]


def solve_ioh(problem: Any, **keywords: Any) -> eda.Result:
    """Run on an `ioh` problem, whose loggers see every evaluation, until its optimum or a limit.

    `keywords` are those of `edacore.minimize`.
    """
    for keyword in filter(keywords.get, ("workers", "executor", "timeout")):
        raise eda.ConfigError(f"{keyword}: an ioh problem counts and logs in this process only")
    table = {"objective": problem, "space": _space(problem), "direction": _direction(problem)}
    defaults: Any = {"vectorized": True, "target": _target(problem)}
    return eda.run({"problem": table}, **(defaults | keywords))


class Ioh(eda.ProblemSpec):
    """A function from one of IOHexperimenter's suites. It needs edacore-lab's extra "ioh"."""

    suite: str = Field("BBOB", description='A member of ioh.ProblemClass, such as "PBO".')
    function: int | str = Field(description="Its number or name in the suite.")
    size: int = Field(ge=1, le=100_000, description="The number of variables.")
    instance: int = Field(1, ge=0, lt=2**31, description="Chooses the transformation.")
    log: bool = Field(
        False, description='Keep what the logger of ioh would write, as result.details["log"].'
    )

    def build(self) -> eda.Problem:
        with needing("ioh"):
            import ioh
        suites = ioh.ProblemClass.__members__
        if (suite := suites.get(self.suite.upper())) is None:
            raise eda.Unfit(f'unknown suite "{self.suite}"; choose from: {", ".join(suites)}')
        if suite.is_real():
            eda.require_memory(64 * self.size**2, f"rotating {self.size:,} variables")
        try:
            problem = ioh.get_problem(self.function, self.instance, self.size, suite)
        except (ValueError, RuntimeError) as error:
            raise eda.Unfit(str(error)) from None
        space = _space(problem)

        def evaluate(genomes: eda.Genomes) -> eda.Array:
            return np.array(problem(space.decode(genomes)), float)

        built = eda.Problem(
            space, _direction(problem), evaluate, optimum=_target(problem), costly=True
        )
        if not self.log:
            return built
        return replace(built, observe=_noting, details=partial(_log, problem, space))


def _noting(seen: _Improvements | None, genomes: eda.Genomes, costs: eda.Costs) -> _Improvements:
    best, numbers, kept = seen or (math.inf, np.zeros(1, np.int64), genomes[:1])
    bars = np.minimum.accumulate(np.append(best, costs))
    rows = np.append(np.flatnonzero(bars[1:] < bars[:-1]), len(genomes) - 1)
    numbers = np.append(numbers[:-1], numbers[-1] + 1 + rows)
    return float(bars[-1]), numbers, np.concatenate([kept[:-1], genomes[rows]])


def _log(problem: Any, space: eda.Space, _: Any, seen: _Improvements) -> dict[str, Any]:
    """Each point is an evaluation's number and ioh's `raw_y`: on BBOB, its distance to the optimum.

    `best` is the last point that the logger takes for an improvement, and `x` its solution.
    """
    sign, points, bar, best = 1 if _direction(problem) == "minimize" else -1, {}, math.inf, {}
    for number, x in zip(seen[1].tolist(), space.decode(seen[2]), strict=True):
        cost = sign * problem(x)
        if improved := bar - cost > _LEAST_LOGGED_GAIN:
            bar, best = cost, {"best": number, "x": x.tolist()}
        if improved or number == seen[1][-1]:
            points[number] = problem.state.current_internal.y
    about = problem.meta_data
    names = {"function": about.problem_id, "name": about.name, "instance": about.instance}
    return {"log": names | best | {"points": [*map(list, points.items())]}}


def _space(problem: Any) -> eda.Space:
    low, high = np.asarray(problem.bounds.lb), np.asarray(problem.bounds.ub)
    if low.dtype.kind == "f":
        return eda.Real(low, high)
    return (
        eda.Binary(len(low)) if (low == 0).all() and (high == 1).all() else eda.Integer(low, high)
    )


def _direction(problem: Any) -> Literal["minimize", "maximize"]:
    return "maximize" if problem.meta_data.optimization_type.name == "MAX" else "minimize"


def _target(problem: Any) -> float | None:
    is_pbo = any(kind.__name__ == "PBO" for kind in type(problem).__mro__)
    if is_pbo and problem.meta_data.problem_id in _WRONG_PBO_OPTIMA:
        return None
    if not math.isfinite(best := float(problem.optimum.y)):
        return None
    return best + (_PRECISION if _direction(problem) == "minimize" else -_PRECISION)

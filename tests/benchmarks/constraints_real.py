"""`auto` under constraints on real and mixed variables, beside SciPy's SLSQP with restarts."""

import warnings
from contextlib import suppress

import numpy as np

from tests.benchmarks.harness import table
from tests.realvalued.constrained_problems import (
    DESIGNS,
    HOCK_SCHITTKOWSKI,
    WITH_INTEGERS,
    cec_2006,
)

BUDGET = 10_000
SEEDS = range(100, 105)


class _Stop(Exception):
    pass


class _Counter:
    """A problem on the unit box, which counts distinct points and stops at the target."""

    def __init__(self, design):
        self.design, self.known, self.solved = design, {}, False

    def __call__(self, unit):
        if (key := unit.tobytes()) not in self.known:
            low, high, cut = np.array(self.design.low), self.design.high, -self.design.integers
            x = low + unit.clip(0, 1) * (high - low)
            if cut:
                x[cut:] = np.rint(x[cut:])
            value, g, h = self.known[key] = self.design.function(x)
            # SLSQP comes from outside, so a peer may violate inequalities by 1e-6. edacore may not.
            feasible = np.all(np.less_equal(g, 1e-6)) and np.all(np.abs(h) <= 1e-4)
            self.solved = feasible and value <= self.design.target
            if self.solved or len(self.known) >= BUDGET:
                raise _Stop
        return self.known[key]


def _slsqp_once(problem, start):
    from scipy.optimize import minimize

    value, g, h = problem(start)
    scale = abs(value) or 1.0
    constraints = [{"type": "ineq", "fun": lambda x: np.negative(problem(x)[1])}] * (len(g) > 0)
    constraints += [{"type": "eq", "fun": lambda x: problem(x)[2]}] * (len(h) > 0)
    keywords = {"bounds": [(0, 1)] * len(start), "constraints": constraints, "tol": 1e-9}
    minimize(lambda x: problem(x)[0] / scale, start, method="SLSQP", **keywords)


def _restarted(design, seed, search):
    problem, rng = _Counter(design), np.random.default_rng(seed)
    with suppress(_Stop), warnings.catch_warnings(action="ignore"):
        while True:
            search(problem, rng.random(len(design.low)))
    return len(problem.known) if problem.solved else np.inf


def slsqp(design, seed):
    return _restarted(design, seed, _slsqp_once)


def random_search(design, seed):
    return _restarted(design, seed, _Counter.__call__)


def auto(design, seed):
    result = design.solve(seed, BUDGET)
    return result.evaluations if result.stop_reason == "target" else np.inf


def auto_rescaled(design, seed):
    return auto(design.rescaled(1e6), seed)


def _rows(designs, solvers):
    """Median evaluations, and their geometric mean with the budget for an unsolved problem."""
    medians = []
    for name, design in designs.items():
        row = [np.median([solve(design, seed) for seed in SEEDS]) for solve in solvers.values()]
        medians.append(np.minimum(row, BUDGET))
        cells = [count if count < np.inf else "unsolved" for count in row]
        yield {"problem": name, **dict(zip(solvers, cells, strict=True))}
    means = np.exp(np.log(medians).mean(axis=0)).round()
    yield {"problem": "geometric mean", **dict(zip(solvers, means, strict=True))}


def _cec(numbers):
    return {f"g{number:02}": cec_2006(number) for number in numbers}


@table("constraints-tuned")
def tuned():
    solvers = {"`auto`": auto, "`auto`, one constraint times 1e6": auto_rescaled, "SLSQP": slsqp}
    return _rows(DESIGNS | _cec(range(1, 14)), solvers | {"random search": random_search})


@table("constraints-further")
def further():
    """Without g20, of which no feasible solution is known."""
    return _rows(_cec(n for n in range(14, 25) if n != 20), {"`auto`": auto, "SLSQP": slsqp})


@table("constraints-unseen")
def unseen():
    return _rows(HOCK_SCHITTKOWSKI, {"`auto`": auto, "SLSQP": slsqp})


@table("constraints-integers")
def integers():
    return _rows(WITH_INTEGERS, {"`auto`": auto, "random search": random_search})

"""Small budgets: `auto` beside BOBYQA, lq-CMA-ES, Optuna's TPE and random search."""

import contextlib
import warnings

import numpy as np

import edacore as eda
from tests.benchmarks.expensive_jobs import tuning_jobs, two_objective_jobs
from tests.benchmarks.harness import table, timed

# BBOB's 51 distances from the optimum. Instance 1 served for tuning, so this does not.
TARGETS = 10 ** np.linspace(2, -8, 51)
INSTANCE = 11
PER_VARIABLE = (10, 20, 50)
CONDITIONS = {
    "smooth": lambda gap, x: gap,
    "rough": lambda gap, x: gap * (1 + 0.01 * np.sin(1e7 * x @ np.sqrt(np.arange(len(x)) + 1))),
    "four digits": lambda gap, x: float(f"{gap:.4g}"),
}


class Watched:
    """A BBOB function, which notes how far from the optimum its best-looking solution truly is."""

    def __init__(self, function, size, condition, budget, instance):
        import ioh

        self.problem = ioh.get_problem(function, instance, size)
        self.size, self.budget, self.shown = size, budget, CONDITIONS[condition]
        self.best, self.gaps = (np.inf, np.inf), []

    def __call__(self, x):
        gap = self.problem(x) - self.problem.optimum.y
        value = self.shown(gap, np.asarray(x))
        self.best = min(self.best, (value, gap))
        self.gaps.append(self.best[1])
        return value

    @property
    def left(self):
        return 0 if self.best[1] <= TARGETS[-1] else max(0, self.budget - len(self.gaps))

    def percent(self, evaluations):
        return 100 * np.mean(self.gaps[:evaluations][-1] <= TARGETS)


def own(watched, seed, algorithm="auto"):
    space, stop = eda.Real(-5, 5, size=watched.size), {"target": TARGETS[-1]}
    eda.minimize(
        watched, space, algorithm=algorithm, max_evaluations=watched.left, seed=seed, **stop
    )


def bobyqa(watched, seed):
    """From the centre with a step of 2, and then from random points."""
    import nlopt

    rng, start = np.random.default_rng(seed), np.zeros(watched.size)
    while watched.left:
        solver = nlopt.opt(nlopt.LN_BOBYQA, watched.size)
        solver.set_min_objective(lambda x, _: watched(x))
        solver.set_lower_bounds(-5)
        solver.set_upper_bounds(5)
        solver.set_initial_step(2)
        solver.set_xtol_abs(1e-9)
        solver.set_maxeval(watched.left)
        with contextlib.suppress(nlopt.RoundoffLimited):
            solver.optimize(start)
        start = rng.uniform(-4, 4, watched.size)


def lq_cma(watched, seed):
    import cma

    options = {"verbose": -9, "seed": seed, "maxfevals": watched.left, "ftarget": TARGETS[-1]}
    options["termination_callback"] = lambda _: not watched.left
    with warnings.catch_warnings(action="ignore"):
        cma.fmin_lq_surr2(watched, np.zeros(watched.size), 2, options, restarts=9)


def at_random(watched, seed):
    for x in np.random.default_rng(seed).uniform(-5, 5, (watched.left, watched.size)):
        watched(x)


def own_tpe(watched, seed):
    tpe(watched, eda.Real(-5, 5, size=watched.size), watched.left, seed)


SOLVERS = {"`auto`": own, "BOBYQA": bobyqa, "lq-CMA-ES": lq_cma, "random search": at_random}


def bbob_percents(solve, size, condition, marks, instance=INSTANCE):
    """For each of the 24 functions, the percentage of targets at each number of evaluations."""
    rows = []
    for function in range(1, 25):
        watched = Watched(function, size, condition, marks[-1], instance)
        solve(watched, function + 100 * instance)
        rows.append([watched.percent(mark) for mark in marks])
    return np.array(rows)


@table("small-budgets")
def small_budgets():
    sizes = (2, 5, 10, 20)
    for condition in CONDITIONS:
        for name, solve in SOLVERS.items():
            marks = {size: [size * each for each in PER_VARIABLE] for size in sizes}
            means = {
                f"{n} variables": bbob_percents(solve, n, condition, marks[n]).mean() for n in sizes
            }
            yield {"values": condition, "solver": name, **means, "all": np.mean([*means.values()])}


@table("half-the-evaluations")
def half_the_evaluations():
    for name, solve, budget in (("`auto`", own, 50), ("`auto`", own, 100), ("TPE", own_tpe, 100)):
        shares = {each: bbob_percents(solve, 5, each, [budget]).mean() for each in CONDITIONS}
        yield {"solver": name, "evaluations": budget, **shares}


@table("time-to-think")
def time_to_think():
    def rugged(x):
        return float(np.sum(np.sin(3.0 * x) + 0.1 * x * np.roll(x, 1)))

    spaces = {f"{size} reals": eda.Real(-5, 5, size=size) for size in (5, 10, 20)}
    for name, space in (
        spaces | {"100 bits": eda.Binary(100), "order of 20": eda.Permutation(20)}
    ).items():
        run = eda.Optimizer(
            space, direction="minimize", algorithm={"strategy": "surrogate-guided"}, seed=0
        )
        seconds = []
        for _ in range(1000):
            solutions, asking = timed(run.ask)
            seconds.append(asking + timed(run.tell, solutions, [rugged(x) for x in solutions])[1])
        yield {"space": name} | {
            f"ms at {n:,}": 1e3 * np.mean(seconds[n - 20 : n]) for n in (100, 1000)
        }


def _suggested(trial, space, name="x"):
    """A solution of the space, from Optuna."""
    if isinstance(space, eda.Mixed):
        x = {}
        for key, member in space.members.items():
            if all(
                x[parent] in values for parent, values in (space.when or {}).get(key, {}).items()
            ):
                x[key] = _suggested(trial, member, key)
        return x
    if isinstance(space, eda.Choice):
        return trial.suggest_categorical(name, space.values)
    if isinstance(space, eda.Binary):
        return np.array(
            [trial.suggest_categorical(f"{name}{i}", (0, 1)) for i in range(space.size)]
        )
    suggest = trial.suggest_int if isinstance(space, eda.Integer) else trial.suggest_float
    if space.is_scalar:
        return suggest(name, space.low, space.high, log=space.log)
    return np.array([suggest(f"{name}{i}", *ends) for i, ends in enumerate(space.bounds.T)])


def tpe(objective, space, budget, seed, objectives=1):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * objectives)
    study.optimize(lambda trial: np.ravel(objective(_suggested(trial, space))).tolist(), budget)


def _auto(objective, space, budget, seed, objectives=1):
    several = {"directions": ["minimize"] * objectives} if objectives > 1 else {}
    eda.minimize(objective, space, max_evaluations=budget, seed=seed, **several)


def _random(objective, space, budget, seed, objectives=1):
    for x in space.decode(space.random(budget, np.random.default_rng(seed))):
        objective(x)


TUNERS = {"`auto`": _auto, "TPE": tpe, "random search": _random}


def values_seen(tune, objective, *arguments):
    """All that the objective returned, in order."""
    values = []
    tune(lambda x: values.append(objective(x)) or values[-1], *arguments)
    return np.array(values)


def least_errors(tune, objective, space, seeds, marks=(50, 100)):
    runs = [values_seen(tune, objective, space, marks[-1], seed) for seed in seeds]
    return {mark: np.mean([run[:mark].min() for run in runs]) for mark in marks}


def hypervolumes(tune, objective, space, reference, seeds, marks=(50, 150)):
    from moocore import hypervolume

    runs = [values_seen(tune, objective, space, marks[-1], seed, 2) for seed in seeds]
    return {mark: np.mean([hypervolume(run[:mark], reference) for run in runs]) for mark in marks}


def _rows(job, figures):
    for mark in figures["TPE"]:
        yield {"job": job, "evaluations": mark} | {k: f"{v[mark]:.4f}" for k, v in figures.items()}


@table("tuning")
def tuning():
    for job, parts in tuning_jobs().items():
        yield from _rows(
            job, {k: least_errors(v, *parts, range(10, 16)) for k, v in TUNERS.items()}
        )


@table("two-objectives")
def two_objectives():
    for job, parts in two_objective_jobs().items():
        yield from _rows(
            job, {k: hypervolumes(v, *parts, range(10, 13)) for k, v in TUNERS.items()}
        )

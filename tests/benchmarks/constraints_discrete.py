"""`auto` on constrained and unconstrained black boxes, beside a plain annealer and random search.

Every job is minimised. The plain annealer has temperatures and a penalty picked for each job.
"""

import importlib.util
import math
import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import edacore as eda
from tests.benchmarks.harness import table

SEEDS = 5
JOBS = Path(__file__).parents[3] / "shared" / "jobs.py"


class Job(NamedTuple):
    """With a `penalty`, the function returns a value and its constraints."""

    function: Any
    space: eda.Space
    hot: float
    cold: float
    penalty: float = 0
    budget: int = 30_000
    optimum: float | None = None


def plain_annealer(job, seed):
    """The best feasible value, and the evaluations until it ends. It cools geometrically."""
    draw, size = random.Random(seed).random, job.space.width
    x = job.space.random(1, np.random.default_rng(seed))[0].astype(int)
    values = None if job.space.family == "permutation" else job.space.alphabet.tolist()
    energy = best = math.inf
    for step in range(job.budget):
        y, i, j, kind = x.copy(), int(draw() * size), int(draw() * size), draw()
        if values is None and kind < 2 / 3:
            part = y[min(i, j) : max(i, j) + 1]
            part[:] = part[::-1] if kind < 1 / 3 else np.roll(part, 1 if i > j else -1)
        elif values is None or (kind < 0.5 and x[i] != x[j]):
            y[i], y[j] = x[j], x[i]
        else:
            y[i] = (x[i] + 1 + int(draw() * (values[i] - 1))) % values[i]
        value, violation = judged(job, y)
        best = best if violation else min(best, value)
        if job.optimum is not None and best <= job.optimum:
            break
        temperature = job.hot * (job.cold / job.hot) ** (step / job.budget)
        if value + job.penalty * violation <= energy - temperature * math.log(1 - draw()):
            x, energy = y, value + job.penalty * violation
    return best, step + 1


def judged(job, x):
    returned = job.function(x)
    return (returned[0], np.maximum(returned[1], 0).sum()) if job.penalty else (returned, 0)


def random_search(job):
    drawn = job.space.random(job.budget, np.random.default_rng(0)).astype(int)
    return min(
        (v for v, violation in (judged(job, x) for x in drawn) if not violation), default=None
    )


def ours(job, seed, algorithm="auto"):
    keywords = {"max_evaluations": job.budget, "target": job.optimum, "algorithm": algorithm}
    result = eda.minimize(job.function, job.space, seed=seed, **keywords)
    return result.value if result.feasible else math.inf, result.evaluations


def medians(search, job):
    return np.median([search(job, seed) for seed in range(SEEDS)], axis=0)


def cell(value):
    return "infeasible" if value in (None, math.inf) else value


def shared_jobs():
    if not JOBS.exists():
        raise SystemExit(f"there is no {JOBS}")
    spec = importlib.util.spec_from_file_location("jobs", JOBS)
    spec.loader.exec_module(jobs := importlib.util.module_from_spec(spec))
    return jobs


def exact(costs, rows, low, high):
    """The optimum of a binary linear program."""
    from scipy.optimize import LinearConstraint, milp

    found = milp(costs, integrality=1, bounds=(0, 1), constraints=LinearConstraint(rows, low, high))
    return round(found.fun)


def assignment(agents, tasks, seed):
    rng, each = np.random.default_rng(seed), np.arange(tasks)
    loads, fees = rng.integers(5, 26, (agents, tasks)), rng.integers(10, 51, (agents, tasks))
    room = (0.8 * loads.sum(1) / agents).astype(int)
    rows = np.vstack(
        [np.tile(np.eye(tasks), agents), np.eye(agents).repeat(tasks, 1) * loads.ravel()]
    )
    optimum = exact(fees.ravel(), rows, [1] * tasks + [0] * agents, [1] * tasks + list(room))

    def function(x):
        return fees[x, each].sum(), np.bincount(x, loads[x, each], agents) - room

    return Job(function, eda.Categorical([agents] * tasks), 10, 0.5, 5, 2000, optimum)


def set_cover(sets, items, seed):
    rng = np.random.default_rng(seed)
    covers, costs = (rng.random((items, sets)) < 0.04).astype(int), rng.integers(1, 101, sets)
    optimum = exact(costs, covers, 1, np.inf)
    return Job(lambda x: (costs @ x, 1 - covers @ x), eda.Binary(sets), 20, 1, 60, 2000, optimum)


def quadratic_knapsack(items, seed):
    rng = np.random.default_rng(seed)
    profits = np.triu(rng.integers(1, 100, (items, items)) * (rng.random((items, items)) < 0.25))
    weights = rng.integers(1, 50, (3, items))

    def function(x):
        return -(x @ profits @ x), weights @ x - weights.sum(1) // 3

    return Job(function, eda.Binary(items), 200, 5, 30, 10_000)


def timetable(exams, slots, seed):
    """Exams that share a student are in different slots, and a slot has only so many seats."""
    rng, each = np.random.default_rng(seed), np.arange(exams)
    first, second = np.triu(rng.random((exams, exams)) < 0.12, 1).nonzero()
    dislikes, seats = rng.integers(0, 20, (exams, slots)), rng.integers(10, 60, exams)

    def function(x):
        crowding = np.bincount(x, seats, slots) - 1.1 * seats.sum() / slots
        return dislikes[each, x].sum(), [*crowding / 20, (x[first] == x[second]).sum()]

    return Job(function, eda.Categorical([slots] * exams), 8, 0.5, 15, 10_000)


def tour_with_deadlines(stops, seed):
    """A short path on which every third stop is reached in time."""
    rng = np.random.default_rng(seed)
    sites = rng.random((stops, 2)) * 100
    roads = np.linalg.norm(sites[:, None] - sites, axis=2)
    deadlines = rng.uniform(150, 900, stops)[::3]

    def function(order):
        times = np.append(0, roads[order[:-1], order[1:]].cumsum())
        return times[-1], times[order.argsort()][::3] - deadlines

    return Job(function, eda.Permutation(stops), 20, 1, 1)


def rescaled(job):
    """With its first constraint a million times as large."""

    def function(x):
        value, constraints = job.function(x)
        return value, [1e6 * constraints[0], *constraints[1:]]

    return job._replace(function=function)


def constrained_jobs():
    jobs = shared_jobs()
    return {
        "`assignment`": Job(jobs.assignment, eda.Categorical([5] * 100), 10, 0.5, 5, 2000, 1836),
        "`roster`": Job(jobs.roster, eda.Categorical([4] * 140), 3, 0.3, 10, optimum=196),
        "`deliveries`": Job(jobs.deliveries, eda.Permutation(54), 20, 1, 3),
        "assignment, 8 by 80": assignment(8, 80, 11),
        "set cover, 400 by 80": set_cover(400, 80, 12),
        "quadratic knapsack, 100": quadratic_knapsack(100, 13),
        "timetable, 60 by 6": timetable(60, 6, 14),
        "tour with deadlines, 40": tour_with_deadlines(40, 15),
    }


@table("constraints-discrete")
def constrained():
    for name, job in constrained_jobs().items():
        yield {
            "job": name,
            "budget": job.budget,
            "optimum": job.optimum or "",
            "`auto`": cell(medians(ours, job)[0]),
            "one constraint times 1e6": cell(medians(ours, rescaled(job))[0]),
            "plain annealer": cell(medians(plain_annealer, job)[0]),
            "random search": cell(random_search(job)),
        }


def from_ioh(problem, hot, cold):
    best = problem.optimum.y
    space, optimum = eda.Binary(problem.meta_data.n_variables), None
    if math.isfinite(best):
        optimum = -best + 1e-9
    return Job(lambda x: -problem(x.tolist()), space, hot, cold, optimum=optimum)


def beside_annealer(name, *jobs):
    """`jobs` differ in their temperatures, and the plain annealer counts with its best."""
    value, evaluations = medians(ours, jobs[0])
    peer_value, peer_evaluations = min(medians(plain_annealer, job).tolist() for job in jobs)
    return {
        "problem": name,
        "`auto`": -value,
        "evaluations": evaluations,
        "plain annealer": -peer_value,
        "its evaluations": peer_evaluations,
    }


@table("annealing-pbo")
def pbo():
    import ioh

    for number in range(1, 26):
        problem = ioh.get_problem(number, 1, 100, ioh.ProblemClass.PBO)
        unit = {18: 0.15, 24: 0.4, 25: 0.01}.get(number, 1)
        jobs = [from_ioh(problem, hot * unit, 0.05 * unit) for hot in (0.2, 1)]
        yield beside_annealer(f"{number} {problem.meta_data.name}", *jobs)


@table("annealing-graphs")
def graphs():
    import ioh

    temperatures = {20: (3, 0.3), 21: (2, 0.1), 23: (100, 1)}
    for number in (2000, 2101, 2105, 2109, 2113, 2121, 2128, 2131, 2135, 2300, 2301):
        problem = ioh.get_problem(number, 1, problem_class=ioh.ProblemClass.GRAPH)
        job = from_ioh(problem, *temperatures[number // 100])
        yield beside_annealer(problem.meta_data.name, job)

"""Jobs on subsets, on repeated items and on composite spaces, each to be minimised."""

import runpy
from pathlib import Path

import numpy as np
from numba import njit

import edacore as eda

SHARED = Path(__file__).parents[3] / "shared" / "jobs.py"


def distances(rng, count, dimensions=2):
    points = rng.random((count, dimensions))
    return np.linalg.norm(points[:, None] - points, axis=2)


@njit(cache=True)
def nearest(chosen, costs):
    """Each column is served by the cheapest of the chosen rows."""
    least = costs[chosen[0]].copy()
    for row in chosen:
        for column in range(len(least)):
            least[column] = min(least[column], costs[row, column])
    return least.sum()


@njit(cache=True)
def makespan(jobs, machines, durations):
    done, job_free = np.zeros(len(machines), np.int64), np.zeros(len(machines))
    machine_free = np.zeros(machines.max() + 1)
    for job in jobs:
        machine = machines[job, done[job]]
        end = max(job_free[job], machine_free[machine]) + durations[job, done[job]]
        job_free[job] = machine_free[machine] = end
        done[job] += 1
    return job_free.max()


@njit(cache=True)
def overloads(cars, options, limits):
    """Of any `limits[k, 1]` cars in a row, `limits[k, 0]` may have option k."""
    total = 0
    for option in range(len(limits)):
        (most, window), load = limits[option], 0
        for place in range(len(cars)):
            load += options[cars[place], option]
            load -= options[cars[place - window], option] if place >= window else 0
            total += max(0, load - most)
    return total


@njit(cache=True)
def travel(order, speeds, roads, tolls):
    total = 0.0
    for place, stop in enumerate(order):
        leg = roads[stop, order[(place + 1) % len(order)]]
        total += leg * (1 / speeds[stop] + tolls[stop] * speeds[stop])
    return total


@njit(cache=True)
def visits(order, shifts, centres):
    """A tour that may touch each city anywhere in a square around it."""
    x, y = (centres[0] + shifts[::2])[order], (centres[1] + shifts[1::2])[order]
    return np.hypot(x - np.roll(x, 1), y - np.roll(y, 1)).sum()


def coverage(items, size, seed=11):
    rng = np.random.default_rng(seed)
    gains = (rng.random((items, 400)) < 0.8 / size) * rng.uniform(-10, -1, 400)
    return eda.Subset(items, size), lambda x: nearest(x, gains)


def job_shop(jobs, operations, seed=12):
    rng = np.random.default_rng(seed)
    machines = np.array([rng.permutation(operations) for _ in range(jobs)])
    durations = rng.integers(1, 100, machines.shape)
    return eda.Permutation(jobs, repeats=operations), lambda x: makespan(x, machines, durations)


def _subsets(rng):
    depots, gaps = distances(rng, 300, 3), np.triu(rng.random((200, 200)), 1)
    table = rng.normal(size=(300, 30)) @ rng.normal(size=(30, 150))
    table += 2 * rng.normal(size=table.shape)
    target = table[:, :25] @ rng.normal(size=25) + rng.normal(size=300)
    gram, moments = table.T @ table, table.T @ target / np.linalg.norm(target)

    def unexplained(x):
        return 100 * (1 - moments[x] @ np.linalg.solve(gram[x][:, x], moments[x])) + 0.5 * len(x)

    return {
        "10 of 300 depots in space": (eda.Subset(300, 10), lambda x: nearest(x, depots)),
        "cover with 20 of 300": coverage(300, 20),
        "20 most diverse of 200": (eda.Subset(200, 20), lambda x: -gaps[x][:, x].sum()),
        "5 to 20 of 150 features": (eda.Subset(150, (5, 20)), unexplained),
    }


def _repeats(rng):
    options = (rng.random((12, 5)) < [0.5, 0.65, 0.3, 0.4, 0.2]).astype(np.int64)
    limits = np.array([(1, 2), (2, 3), (1, 3), (2, 5), (1, 5)])
    changes, wishes = rng.integers(1, 50, (6, 6)), rng.random((60, 6)) * 30
    np.fill_diagonal(changes, 0)
    return {
        "job shop, 15 by 8": job_shop(15, 8),
        "sequence of 96 cars": (
            eda.Permutation(12, repeats=8),
            lambda x: overloads(x, options, limits),
        ),
        "60 lots with changeovers": (
            eda.Permutation(6, repeats=[14, 12, 10, 10, 8, 6]),
            lambda x: changes[x[:-1], x[1:]].sum() + wishes[np.arange(60), x].sum(),
        ),
    }


def _composites(rng):
    centres = rng.random((2, 20)) * 100
    machines, durations = rng.integers(6, size=(3, 60)), rng.integers(10, 100, (3, 60))
    factors, returns = rng.normal(size=(80, 6)), rng.random(80)
    risks = factors @ factors.T + np.diag(rng.uniform(0.5, 2, 80))

    def flexible(x):
        way = x["way"], np.arange(60)
        return makespan(x["order"], machines[way].reshape(10, 6), durations[way].reshape(10, 6))

    def portfolio(x):
        held, shares = x["assets"], x["weights"] / x["weights"].sum()
        return shares @ risks[held][:, held] @ shares - shares @ returns[held]

    return {
        "tour of 20 squares": (
            eda.Mixed({"order": eda.Permutation(20), "shifts": eda.Real(-6, 6, size=40)}),
            lambda x: visits(x["order"], x["shifts"], centres),
        ),
        "flexible job shop": (
            eda.Mixed(
                {"order": eda.Permutation(10, repeats=6), "way": eda.Categorical(3, size=60)}
            ),
            flexible,
        ),
        "8 of 80 assets, with weights": (
            eda.Mixed({"assets": eda.Subset(80, 8), "weights": eda.Real(0.05, 1, size=8)}),
            portfolio,
        ),
    }


def _kernel_ridge(rng):
    """The held-out error of kernel ridge regression, whose kernels have options of their own."""
    points = rng.random((160, 5))
    target = np.sin(3 * points[:, 0] * points[:, 1]) + points[:, 2] ** 2 + rng.normal(0, 0.05, 160)
    gaps, products = np.abs(points[:, None] - points), points @ points.T
    squares, sums = (gaps**2).sum(axis=2), gaps.sum(axis=2)

    def error(x):
        if x["kernel"] == "polynomial":
            kernel = (products / 5 + x["offset"]) ** x["degree"]
        elif x["kernel"] == "linear":
            kernel = products + 1
        else:
            kernel = np.exp(-x["gamma"] * (squares if x["kernel"] == "gaussian" else sums))
        weights = np.linalg.solve(kernel[:80, :80] + x["ridge"] * np.eye(80), target[:80])
        return np.sqrt(np.mean((kernel[80:, :80] @ weights - target[80:]) ** 2))

    members = {
        "kernel": eda.Choice(["linear", "polynomial", "gaussian", "laplacian"]),
        "ridge": eda.Real(1e-8, 100, log=True),
        "gamma": eda.Real(1e-3, 100, log=True),
        "degree": eda.Integer(2, 6),
        "offset": eda.Real(0.01, 10, log=True),
    }
    polynomial = {"kernel": "polynomial"}
    when = {"gamma": {"kernel": ["gaussian", "laplacian"]}, "degree": polynomial}
    return eda.Mixed(members, when=when | {"offset": polynomial}), error


@njit(cache=True)
def _train(curvatures, rates, momentum, fading):
    """The loss left on a quadratic with rough slopes. `fading` scales steps as Adam does."""
    loss = 0.0
    for curvature in curvatures:
        place, velocity, square = 1.0, 0.0, 0.0
        for step, rate in enumerate(rates):
            slope = curvature * place + 0.1 * np.sin(1e3 * curvature * (step + 1) ** 2)
            velocity = momentum * velocity + (1 - momentum) * slope
            square = fading * square + (1 - fading) * slope**2
            scale = np.sqrt(square / (1 - fading ** (step + 1))) + 1e-8 if fading else 1.0
            place = min(max(place - rate * velocity / scale, -1e6), 1e6)
        loss += curvature * place**2
    return loss


def _training():
    """The logarithm of the loss after 60 steps of an optimiser with a schedule."""

    def loss(x):
        steps = np.arange(60)
        rates = x["rate"] * x.get("decay", 1.0) ** (steps // x.get("period", 1))
        momentum = x.get("momentum", x.get("beta", 0.0))
        fading = 1 - x["forgetting"] if "forgetting" in x else 0.0
        return np.log10(_train(np.geomspace(0.01, 10, 12), rates, momentum, fading))

    members = {
        "kind": eda.Choice(["sgd", "adam", "rmsprop"]),
        "rate": eda.Real(1e-4, 10, log=True),
        "heavy": eda.Choice([False, True]),
        "momentum": eda.Real(0, 0.99),
        "beta": eda.Real(0, 0.99),
        "forgetting": eda.Real(1e-4, 0.5, log=True),
        "schedule": eda.Choice(["constant", "exponential", "steps"]),
        "decay": eda.Real(0.3, 1),
        "period": eda.Integer(2, 32, log=True),
    }
    when = {
        "heavy": {"kind": "sgd"},
        "momentum": {"heavy": True},
        "beta": {"kind": "adam"},
        "forgetting": {"kind": ["adam", "rmsprop"]},
        "decay": {"schedule": ["exponential", "steps"]},
        "period": {"schedule": "steps"},
    }
    return eda.Mixed(members, when=when), loss


def _branches(rng):
    """Four methods with three options each. The best method's options matter most."""
    centres, floors = rng.uniform(0.2, 0.8, (4, 3)), [0.6, 0.0, 0.3, 0.9]
    members = {"method": eda.Choice(range(4)), "shared": eda.Real(0, 1)}
    members |= {f"{method}.{k}": eda.Real(0, 1) for method in range(4) for k in range(3)}
    when = {name: {"method": int(name[0])} for name in list(members)[2:]}

    def cost(x):
        method = x["method"]
        gaps = [x[f"{method}.{k}"] for k in range(3)] - centres[method]
        return floors[method] + (3 - 2 * floors[method]) * gaps @ gaps + (x["shared"] - 0.3) ** 2

    return eda.Mixed(members, when=when), cost


def tunings():
    """By name: a space with conditions, and an objective."""
    rng = np.random.default_rng(13)
    return {
        "kernel ridge regression": _kernel_ridge(rng),
        "optimiser and schedule": _training(),
        "four methods": _branches(rng),
    }


def all_jobs():
    """By name: a space, an objective, and the annealer's budget."""
    subsets, repeats, composites = {}, {}, {}
    if SHARED.is_file():
        data = runpy.run_path(str(SHARED))
        sites, shop = data["SITE_DISTANCES"], (data["MACHINES"], data["DURATIONS"])
        subsets["`sensors`"] = eda.Subset(200, 15), lambda x: nearest(x, sites)
        repeats["`job_shop`"] = eda.Permutation(10, repeats=10), lambda x: makespan(x, *shop)
        composites["`trip`"] = (
            eda.Mixed({"order": eda.Permutation(30), "speed": eda.Real(0.3, 3, size=30)}),
            lambda x: travel(x["order"], x["speed"], data["ROADS"], data["TOLLS"]),
        )
    rng = np.random.default_rng(10)
    kinds = subsets | _subsets(rng), repeats | _repeats(rng), composites | _composites(rng)
    budgets = 5_000, 30_000, 30_000
    return {
        name: (*job, budget)
        for jobs, budget in zip(kinds, budgets, strict=True)
        for name, job in jobs.items()
    }

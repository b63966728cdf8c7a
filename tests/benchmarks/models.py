"""How true `result.dependencies()`, `result.importance()` and the reports' groups are."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import networkx as nx
import numpy as np

import edacore as eda
import edacore_lab as lab
from tests.benchmarks.harness import table, timed

RUNS = 5


class Planted(NamedTuple):
    """A sum of terms, each over one of the `scopes`, within a space that has more variables."""

    space: eda.Space
    scopes: list
    objective: Callable


def planted(space, scopes, term, rng, noise=0.0):
    places = rng.permutation(space.width)
    scopes = [places[list(scope)] for scope in scopes]

    def objective(x):
        total = sum(term(x[:, scope], index) for index, scope in enumerate(scopes))
        return total + noise * rng.normal(size=len(x))

    return Planted(space, scopes, objective)


def blocks(count, size):
    return np.arange(count * size).reshape(count, size)


def onemax(rng, noise=0.0):
    return planted(eda.Binary(50), blocks(50, 1), lambda x, _: -x[:, 0], rng, noise)


def traps(rng, noise=0.0, count=6):
    def trap(x, _):
        ones = x.sum(axis=1)
        return -np.where(ones == 5, 5, 4 - ones)

    return planted(eda.Binary(5 * count + 10), blocks(count, 5), trap, rng, noise)


def tables(space, scopes, values, rng):
    cells = rng.random((len(scopes), *[values] * len(scopes[0])))
    return planted(space, scopes, lambda x, index: cells[index][tuple(x.T)], rng)


def ellipsoids(rng):
    turns = np.linalg.qr(rng.normal(size=(3, 3, 3)))[0]

    def term(x, index):
        return ((x - 1) @ turns[index]) ** 2 @ [1, 5, 25]

    return planted(eda.Real(-5, 5, size=12), blocks(3, 3), term, rng)


def rosenbrock(rng):
    def term(x, _):
        return 100 * (x[:, 1] - x[:, 0] ** 2) ** 2 + (1 - x[:, 0]) ** 2

    return planted(eda.Real(-2, 2, size=10), [(i, i + 1) for i in range(6)], term, rng)


def rastrigin(rng):
    def term(x, _):
        return (x[:, 0] - 1) ** 2 - 10 * np.cos(2 * np.pi * x[:, 0])

    return planted(eda.Real(-5, 5, size=10), blocks(7, 1), term, rng)


def valleys(rng):
    def term(x, _):
        return np.abs(x[:, 0] - np.sin(x[:, 1])) + np.abs(x[:, 1] - 1) ** 0.5

    return planted(eda.Real(-3, 3, size=9), blocks(3, 2), term, rng)


RING = [np.arange(i, i + 3) % 24 for i in range(24)]
CASES = {
    "OneMax, 50 bits": (onemax, ["auto", "hboa"], 3000),
    "OneMax with noise": (lambda rng: onemax(rng, 2.0), ["auto", "hboa"], 3000),
    "6 traps, 10 unused": (traps, ["auto", "hboa", "ecga"], 20_000),
    "the same with noise": (lambda rng: traps(rng, 0.5), ["auto", "hboa"], 20_000),
    "10 traps, 10 unused": (lambda rng: traps(rng, count=10), ["auto", "gomea"], 10_000),
    "NK ring of 24, 6 unused": (
        lambda rng: tables(eda.Binary(30), RING, 2, rng),
        ["auto", "hboa"],
        5000,
    ),
    "6 pairs of categories, 4 unused": (
        lambda rng: tables(eda.Categorical(4, size=16), blocks(6, 2), 4, rng),
        ["auto", "boa"],
        3000,
    ),
    "3 ellipsoids, 3 unused": (ellipsoids, ["auto", "cma"], 3000),
    "Rosenbrock of 7, 3 unused": (rosenbrock, ["auto", "cma"], 3000),
    "Rastrigin of 7, 3 unused": (rastrigin, ["auto", "cma"], 3000),
    "3 kinked valleys, 3 unused": (valleys, ["auto", "cma"], 3000),
}


def solve(case, algorithm, evaluations, seed):
    options = {"algorithm": algorithm, "max_evaluations": evaluations, "seed": seed}
    return eda.minimize(case.objective, case.space, vectorized=True, **options)


def pairs_within(groups):
    return {pair for group in groups for pair in itertools.combinations(sorted(group), 2)}


def matches(found, true):
    return np.array([len(found & true), len(found), len(true)])


def scores(counts):
    """Precision and recall over all runs; where nothing is planted, what was found."""
    right, found, true = counts
    return f"{right / max(found, 1):.0%} / {right / true:.0%}" if true else f"{found} pairs"


def measure(make, algorithm, evaluations, runs=RUNS):
    edges, groups, unused, seconds = np.zeros(3, int), np.zeros(3, int), [], []
    for seed in range(30, 30 + runs):
        case = make(np.random.default_rng(seed))
        result = solve(case, algorithm, evaluations, seed)
        shares, spent = timed(result.importance)
        true = pairs_within(case.scopes)
        edges += matches(set(result.dependencies()), true)
        components = nx.connected_components(nx.Graph(true))
        groups += matches(pairs_within(lab.variable_groups(result)), pairs_within(components))
        unused.append(sum(shares[v] for v in shares.keys() - set(np.concatenate(case.scopes))))
        seconds.append(spent)
    return {
        "edges": scores(edges),
        "groups": scores(groups),
        "unused, at most": f"{max(unused):.1%}",
        "seconds": float(np.median(seconds)),
    }


@table("planted-structure")
def planted_structure():
    for name, (make, algorithms, evaluations) in CASES.items():
        for algorithm in algorithms:
            place = {"problem": name, "algorithm": f"`{algorithm}`", "evaluations": evaluations}
            yield place | measure(make, algorithm, evaluations)

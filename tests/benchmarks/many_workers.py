"""Jobs for many workers, and a simulated clock on which they run through ask and tell."""

import heapq
import itertools
import math
from typing import Any, NamedTuple

import moocore
import numpy as np

import edacore as eda


class Job(NamedTuple):
    """A function to minimise. With two objectives, `reference` bounds the hypervolume."""

    space: Any
    objective: Any
    reference: Any = None

    @property
    def aim(self):
        return {"directions": ["minimize"] * 2} if self.reference else {"direction": "minimize"}


_rng = np.random.default_rng(7)
_SHIFT, _TURN = _rng.uniform(-3, 3, 10), np.linalg.qr(_rng.normal(size=(10, 10)))[0]
_CITIES = _rng.random((2, 40, 2))
_ROADS = np.linalg.norm(_CITIES[:, :, None] - _CITIES[:, None], axis=3)
_FLOWS = _rng.integers(10, size=(20, 20)) * (_rng.random((20, 20)) < 0.4)
_BONDS = _rng.normal(size=(2, 10, 10))
_TRIPLES, _TABLES = _rng.integers(60, size=(60, 3)), _rng.random((60, 8))


def _rosenbrock(x):
    z = (x - _SHIFT) / 2 + 1
    return float((100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2).sum())


def _ridges(x):
    return float(np.abs(_TURN @ (x - _SHIFT)) @ np.geomspace(1, 30, 10))


def _rastrigin(x):
    z = _TURN @ (x - _SHIFT)
    return float((z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum())


def _design(x):
    kinds, sizes = x["kinds"], x["sizes"]
    rates = np.log10(x["rates"]) + 2 - 0.3 * kinds
    misfit = np.abs(sizes - 4 * np.arange(1, 5) - 3 * rates).sum()
    return float(rates @ rates + 0.1 * misfit + _TABLES[np.arange(4), kinds].sum())


def _spin_glass(x):
    spins = 2 * x.reshape(10, 10) - 1
    return float(sum((_BONDS[axis] * spins * np.roll(spins, 1, axis)).sum() for axis in (0, 1)))


def _nk(x):
    return float(_TABLES[np.arange(60), x[_TRIPLES] @ [1, 2, 4]].sum())


def _tour(x, roads=0):
    return float(_ROADS[roads, x, np.roll(x, 1)].sum())


def _assignment(x):
    return float((_FLOWS * _ROADS[0][np.ix_(x, x)]).sum())


def _zdt(x):
    distance = 1 + 9 * np.abs(x[1:] - (_SHIFT[1:] + 5) / 10).mean()
    return float(x[0]), float(distance - math.sqrt(x[0] * distance))


_BOX = eda.Real(-5, 5, 10)
_DESIGN = {
    "rates": eda.Real(1e-5, 1, 4, log=True),
    "sizes": eda.Integer(1, 32, 4),
    "kinds": eda.Categorical(5, size=4),
}
JOBS = {
    "Rosenbrock, 10 reals": Job(_BOX, _rosenbrock),
    "sharp ridges, 10 reals": Job(_BOX, _ridges),
    "rotated Rastrigin, 10 reals": Job(_BOX, _rastrigin),
    "mixed, 12 variables": Job(eda.Mixed(_DESIGN), _design),
    "spin glass, 100 bits": Job(eda.Binary(100), _spin_glass),
    "NK landscape, 60 bits": Job(eda.Binary(60), _nk),
    "tour of 40": Job(eda.Permutation(40), _tour),
    "assignment of 20": Job(eda.Permutation(20), _assignment),
    "two objectives, 10 reals": Job(eda.Real(0, 1, 10), _zdt, (1.1, 2)),
    "two tours of 40": Job(eda.Permutation(40), lambda x: (_tour(x), _tour(x, 1)), (25, 25)),
}


def duration(rng):
    """Log-normal with a mean of 1. One in twenty takes over five times the median."""
    return rng.lognormal(-0.5, 1)


def simulated(ask, tell, job, workers, evaluations, seed):
    """Yields the time and the best cost so far, or minus the hypervolume, after each result.

    `ask(n)` gives up to n pairs of a ticket and a solution, and `tell(ticket, value)` takes one.
    """
    rng, out, serial = np.random.default_rng(seed), [], itertools.count()
    now, best, front = 0.0, math.inf, np.empty((0, 2))
    for done in range(evaluations):
        for ticket, x in ask(min(workers, evaluations - done) - len(out)):
            heapq.heappush(out, (now + duration(rng), next(serial), ticket, x))
        if not out:
            return
        now, _, ticket, x = heapq.heappop(out)
        tell(ticket, value := job.objective(x))
        if not job.reference:
            best = min(best, value)
        elif not (front <= value).all(axis=1).any():
            front = np.vstack([front[(front < value).any(axis=1)], value])
            best = -moocore.hypervolume(front, ref=job.reference)
        yield now, best


def with_edacore(job, workers, evaluations, seed, **keywords):
    optimizer = eda.Optimizer(
        job.space, max_evaluations=evaluations, workers=workers, seed=seed, **job.aim, **keywords
    )

    def ask(count):
        return [(x, x) for x in optimizer.ask(count)] if count and not optimizer.done else []

    def tell(x, value):
        optimizer.tell([x], np.array([value]))

    return simulated(ask, tell, job, workers, evaluations, seed)

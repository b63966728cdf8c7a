"""Classic engineering designs and the CEC 2006 problems, with their best known values."""

from collections.abc import Callable
from math import pi, sqrt
from typing import NamedTuple

import numpy as np

import edacore as eda


class Design(NamedTuple):
    """`function` gives the value, the inequalities and the equalities of an array."""

    function: Callable
    low: list
    high: list
    best: float
    # The last so many variables are integers.
    integers: int = 0

    @property
    def target(self):
        return self.best + 1e-3 * abs(self.best)

    def solve(self, seed, budget=10_000, **keywords):
        """edacore's result, which stops within 0.1% of the best value."""
        space, objective, cut = eda.Real(self.low, self.high), self.function, -self.integers
        if self.integers:
            reals = eda.Real(self.low[:cut], self.high[:cut])
            space = eda.Mixed({"x": reals, "k": eda.Integer(self.low[cut:], self.high[cut:])})

            def objective(parts):
                return self.function(np.append(parts["x"], parts["k"]))

        stop = {"target": self.target, "max_evaluations": budget}
        return eda.minimize(objective, space, seed=seed, **stop | keywords)

    def rescaled(self, factor):
        """The same problem with its first inequality, if any, in other units."""

        def function(x):
            value, g, h = self.function(x)
            return value, [*np.multiply(g[:1], factor), *g[1:]], h

        return self._replace(function=function)


def vessel(x):
    shell, head, radius, length = x
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = pi * radius**2 * length + 4 / 3 * pi * radius**3
    return cost, [1_296_000 - volume, 0.0193 * radius - shell, 0.00954 * radius - head], []


def vessel_of_plates(x):
    """Thicknesses come in sixteenths of an inch."""
    return vessel([x[2] / 16, x[3] / 16, x[0], x[1]])


def spring(x):
    wire, coil, turns = x
    shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4))
    limits = [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]
    return (turns + 2) * coil * wire**2, limits, []


def welded_beam(x):
    weld, length, height, width = x
    load, reach, young, rigidity = 6000, 14, 30e6, 12e6
    radius = sqrt(length**2 / 4 + (weld + height) ** 2 / 4)
    inertia = 2 * sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct = load / (sqrt(2) * weld * length)
    torsion = load * (reach + length / 2) * radius / inertia
    buckling = 4.013 * young * height * width**3 / 6 / reach**2
    buckling *= 1 - height / (2 * reach) * sqrt(young / (4 * rigidity))
    bar = 0.04811 * height * width * (reach + length)
    limits = [
        sqrt(direct**2 + direct * torsion * length / radius + torsion**2) - 13_600,
        6 * load * reach / (width * height**2) - 30_000,
        weld - width,
        0.10471 * weld**2 + bar - 5,
        0.125 - weld,
        4 * load * reach**3 / (young * height**3 * width) - 0.25,
        load - buckling,
    ]
    return 1.10471 * weld**2 * length + bar, limits, []


def speed_reducer(x):
    face, module, first, second, thin, thick, teeth = x
    weight = 0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    weight += -1.508 * face * (thin**2 + thick**2) + 7.4777 * (thin**3 + thick**3)
    weight += 0.7854 * (first * thin**2 + second * thick**2)
    pitch = module * teeth
    ratios = [
        sqrt((745 * first / pitch) ** 2 + 16.9e6) / (110 * thin**3),
        sqrt((745 * second / pitch) ** 2 + 157.5e6) / (85 * thick**3),
        27 / (face * module * pitch),
        397.5 / (face * pitch**2),
        1.93 * first**3 / (pitch * thin**4),
        1.93 * second**3 / (pitch * thick**4),
        pitch / 40,
        5 * module / face,
        face / (12 * module),
        (1.5 * thin + 1.9) / first,
        (1.1 * thick + 1.9) / second,
    ]
    return weight, np.subtract(ratios, 1), []


def truss(x):
    outer, middle = x
    area = sqrt(2) * outer**2 + 2 * outer * middle
    stresses = [(sqrt(2) * outer + middle) / area, middle / area, 1 / (outer + sqrt(2) * middle)]
    return 100 * (2 * sqrt(2) * outer + middle), np.subtract(stresses, 1), []


def cantilever(x):
    return 0.0624 * x.sum(), [[61, 37, 19, 7, 1] @ x**-3.0 - 1], []


def process_synthesis(x):
    """Three flows, and four units that are built or not."""
    a, b, c, p, q, r, s = x
    cost = (p - 1) ** 2 + (q - 2) ** 2 + (r - 1) ** 2 - np.log(s + 1)
    cost += (a - 1) ** 2 + (b - 2) ** 2 + (c - 3) ** 2
    used = [p + q + r + a + b + c, r * r + a * a + b * b + c * c, p + a, q + b, r + c, s + a]
    used += [q * q + b * b, r * r + c * c, q * q + c * c]
    return cost, np.subtract(used, [5, 5.5, 1.2, 1.8, 2.5, 1.2, 1.64, 4.25, 4.64]), []


_GEARS = [2.6, 0.7, 7.3, 7.3, 2.9, 5.0, 17], [3.6, 0.8, 8.3, 8.3, 3.9, 5.5, 28]
DESIGNS = {
    "vessel": Design(vessel, [0, 0, 10, 10], [99, 99, 200, 200], 5885.3328),
    "spring": Design(spring, [0.05, 0.25, 2], [2, 1.3, 15], 0.01266523),
    "welded beam": Design(welded_beam, [0.1] * 4, [2, 10, 10, 2], 1.724852),
    "speed reducer": Design(speed_reducer, *_GEARS, 2994.4711),
    "three-bar truss": Design(truss, [1e-3] * 2, [1, 1], 263.89584),
    "cantilever": Design(cantilever, [0.01] * 5, [100] * 5, 1.339956),
}
WITH_INTEGERS = {
    "vessel of plates": Design(vessel_of_plates, [10, 10, 1, 1], [200, 200, 99, 99], 6059.7143, 2),
    "speed reducer, whole teeth": Design(speed_reducer, *_GEARS, 2994.4711, 1),
    "process synthesis": Design(process_synthesis, [0] * 7, [1.2, 1.8, 2.5] + [1] * 4, 4.57958, 4),
}


def cec_2006(number):
    """pymoo's version of one of g01 to g24."""
    from pymoo.problems import get_problem

    problem = get_problem(f"g{number}")

    def function(x):
        out = {}
        # `evaluate` would take ten times as long.
        with np.errstate(all="ignore"):
            problem._evaluate(x[None], out)
        return np.ravel(out["F"])[0], *(np.ravel(out.get(key, [])) for key in "GH")

    return Design(function, [*problem.xl], [*problem.xu], problem.pareto_front().min())

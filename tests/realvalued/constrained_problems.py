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


def _hs35(a, b, c):
    value = 9 - 8 * a - 6 * b - 4 * c + 2 * a * a + 2 * b * b + c * c + 2 * a * b + 2 * a * c
    return value, [a + b + 2 * c - 3], []


def _hs39(a, b, c, d):
    return -a, [], [b - a**3 - c * c, a * a - b - d * d]


def _hs40(a, b, c, d):
    return -a * b * c * d, [], [a**3 + b * b - 1, a * a * d - c, d * d - b]


def _hs43(a, b, c, d):
    squares = a * a + b * b + c * c + d * d
    limits = [a - b + c - d - 8, b * b + d * d - a - d - 10, a * a - d * d + 2 * a - b - d - 5]
    return squares + c * c - 5 * a - 5 * b - 21 * c + 7 * d, np.add(limits, squares), []


def _hs64(a, b, c):
    value = 5 * a + 50_000 / a + 20 * b + 72_000 / b + 10 * c + 144_000 / c
    return value, [4 / a + 32 / b + 120 / c - 1], []


def _hs65(a, b, c):
    return (a - b) ** 2 + (a + b - 10) ** 2 / 9 + (c - 5) ** 2, [a * a + b * b + c * c - 48], []


def _hs71(a, b, c, d):
    return a * d * (a + b + c) + c, [25 - a * b * c * d], [a * a + b * b + c * c + d * d - 40]


def _hs77(a, b, c, d, e):
    value = (a - 1) ** 2 + (a - b) ** 2 + (c - 1) ** 2 + (d - 1) ** 4 + (e - 1) ** 6
    return value, [], [a * a * d + np.sin(d - e) - sqrt(8), b + c**4 * d * d - 8 - sqrt(2)]


def _hs79(a, b, c, d, e):
    value = (a - 1) ** 2 + (a - b) ** 2 + (b - c) ** 2 + (c - d) ** 4 + (d - e) ** 4
    return value, [], [a + b * b + c**3 - 2 - sqrt(18), b - c * c + d + 2 - sqrt(8), a * e - 2]


def _hs93(a, b, c, d, e, f):
    one, two = a * d * (a + b + c), b * c * (a + 1.57 * b + d)
    value = (0.0204 + 0.0607 * e * e) * one + (0.0187 + 0.0437 * f * f) * two
    heat = 0.00062 * e * e * one + 0.00058 * f * f * two
    return value, [2.07 - 0.001 * a * b * c * d * e * f, heat - 1], []


def _unpacking(function, low, high, size, best):
    return Design(lambda x: function(*x), [low] * size, [high] * size, best)


# Problems of Hock and Schittkowski (1981), in boxes of our own where they have none.
HOCK_SCHITTKOWSKI = {
    "hs35": _unpacking(_hs35, 0, 10, 3, 1 / 9),
    "hs39": _unpacking(_hs39, -5, 10, 4, -1),
    "hs40": _unpacking(_hs40, -2, 3, 4, -0.25),
    "hs43": _unpacking(_hs43, -5, 10, 4, -44),
    "hs64": _unpacking(_hs64, 1e-5, 1000, 3, 6299.842428),
    "hs65": _unpacking(_hs65, -4.5, 5, 3, 0.95352886),
    "hs71": _unpacking(_hs71, 1, 5, 4, 17.0140173),
    "hs77": _unpacking(_hs77, -3, 5, 5, 0.24150513),
    "hs79": _unpacking(_hs79, -3, 5, 5, 0.07877682),
    "hs93": _unpacking(_hs93, 0, 20, 6, 135.075961),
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

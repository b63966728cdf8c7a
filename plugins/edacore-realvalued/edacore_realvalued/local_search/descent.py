"""A quasi-Newton descent on the real variables: L-BFGS with differences for gradients."""

from dataclasses import dataclass, field

import numpy as np

from edacore import Array, Context, Costs, Steps
from edacore.kernels import jit
from edacore_realvalued.kernels.linear import ZERO, add_row, dot
from edacore_realvalued.layout import Layout, layout_of
from edacore_realvalued.local_search.turn import Turn

_MOST_PAIRS = 100
_BATCH_NUMBERS = 2**17
# Differences, in units: for curvature, and central and forward slopes.
_WIDE, _CENTRAL, _FORWARD = 1e-4, 1e-7, 1e-9
# A variable's unit is its range, but at most this many times its size, or else this much.
_LARGEST_UNIT = 1e3
_LENGTHS = np.array([0.4, 1.0, 2.2])


@dataclass
class Descent(Turn):
    """Vectors cover the real variables, in their `units`.

    Slopes come from forward differences until those stop helping, and then from central ones.
    """

    central: bool = False
    units: Array = field(default_factory=lambda: np.empty(0))
    # The first guess at the inverse Hessian, a diagonal.
    softness: Array = field(default_factory=lambda: np.empty(0))
    # Recent steps and the changes of gradient over them, oldest first.
    moves: Array = field(default_factory=lambda: np.empty((0, 0)))
    changes: Array = field(default_factory=lambda: np.empty((0, 0)))
    last: tuple[Array, Array] | None = None
    history: list[float] = field(default_factory=list)

    def step(self, rival: float, context: Context) -> Steps[None]:
        context.phase("local_search")
        layout, origin, cost = layout_of(context), self.genome, self.cost
        if not context.is_feasible(np.array(cost)):
            self.finished = True
            return
        point = origin[layout.reals]
        if not len(self.softness):
            self.units = _units(point, layout)
        gradient = yield from self._gradient(layout, context)
        # The probes count for the run's best, but the path goes on from where they were taken.
        probed = self.genome, self.cost
        self.genome, self.cost = origin, cost
        self._remember(point, gradient)
        direction = self._direction(point, gradient, layout)
        if direction.any():
            yield from self._search_line(direction, layout, context)
        self.history.append(cost)
        # Between very wide bounds, it may have reached another order of magnitude.
        if self.cost < cost and self._outgrown(layout):
            self.softness, self.central, self.last = np.empty(0), False, None
            return
        if self.cost < cost and not self._crawling(rival):
            return
        self.finished = self.central or self.cost > rival or len(self.history) == 1
        self.central, self.last, self.history = True, None, [self.cost]
        if probed[1] < self.cost:
            self.genome, self.cost = probed

    def _outgrown(self, layout: Layout) -> bool:
        ratios = _units(self.genome[layout.reals], layout) / self.units
        return bool(ratios.min() < 1e-3 or ratios.max() > 1e3)

    def _crawling(self, rival: float) -> bool:
        """Whether recent gains are too small to overtake the rival, or to be worth their price."""
        history = self.history
        # On a smooth function it would have converged by now.
        if len(history) > 60 + 10 * len(self.softness):
            return True
        if self.cost > rival and len(history) > 3:
            return history[-3] - self.cost < 1e-2 * (self.cost - rival)
        return len(history) > 5 and history[-5] - self.cost < 1e-13 * abs(self.cost)

    def _gradient(self, layout: Layout, context: Context) -> Steps[Array]:
        reals, origin, cost, first = layout.reals, self.genome, self.cost, not len(self.softness)
        point, span = origin[reals], self.units
        size = _WIDE if first else _CENTRAL if self.central else _FORWARD
        # Near zero in a wide range, a variable's own size is the better guide.
        reach = span if first else np.minimum(span, 10 * np.abs(point) + 1e-3 * span)
        step = np.minimum(np.maximum(size * reach, 1e-13 * np.abs(point)), span / 4)
        step = np.where(point + step > layout.high[reals], -step, step)
        ahead = (point + step - point) / span
        rise = yield from self._probe(origin, point + step, layout, context)
        with np.errstate(all="ignore"):
            slope = (rise - cost) / ahead
        if first or self.central:
            inside = (point - step >= layout.low[reals]) & (point - step <= layout.high[reals])
            other = np.where(inside, point - step, point + 2 * step)
            behind = (other - point) / span
            fall = yield from self._probe(origin, other, layout, context)
            with np.errstate(all="ignore"):
                bend = (slope - (fall - cost) / behind) / (ahead - behind)
                slope -= bend * ahead
        slope = np.where(np.abs(slope) < 1e150, slope, 0.0)
        if first:
            # No variable's first step is longer than a third of its unit.
            stiffness = np.fmax(np.minimum(2 * np.abs(bend), 1e150), 3 * np.abs(slope))
            self.softness = 1 / np.where(stiffness > 1e-150, stiffness, max(stiffness.max(), 1))
            self.moves = self.changes = np.empty((0, len(reals)))
        return slope

    def _probe(
        self, origin: Array, values: Array, layout: Layout, context: Context
    ) -> Steps[Costs]:
        """Costs with each real variable in turn set to its value; NaN where infeasible."""
        costs, rows = np.empty(len(values)), max(16, _BATCH_NUMBERS // len(origin))
        for start in range(0, len(values), rows):
            part = slice(start, start + rows)
            columns = layout.reals[part]
            genomes = origin[None].repeat(len(columns), axis=0)
            genomes[np.arange(len(columns)), columns] = values[part]
            costs[part] = yield from self.evaluate(genomes, context)
        return np.where(context.is_feasible(costs), costs, np.nan)

    def _remember(self, point: Array, gradient: Array) -> None:
        if self.last is not None:
            move = (point - self.last[0]) / self.units
            change = np.where(move, gradient - self.last[1], 0.0)
            if (move * change).sum() > 0:
                self.moves = np.concatenate([self.moves[1 - _MOST_PAIRS :], move[None]])
                self.changes = np.concatenate([self.changes[1 - _MOST_PAIRS :], change[None]])
        self.last = point, gradient

    def _direction(self, point: Array, gradient: Array, layout: Layout) -> Array:
        """The quasi-Newton step, among the variables that no bound holds back."""
        reals = layout.reals
        free = point != np.where(gradient > 0, layout.low[reals], layout.high[reals])
        moves, changes = self.moves, self.changes
        if not free.all():
            moves, changes = moves * free, changes * free
        direction = (-gradient * free)[None]
        _two_loops(moves, changes, self.softness, np.empty((2, len(moves))), direction)
        longest = np.abs(direction).max()
        if not longest < np.inf:
            return np.zeros(len(reals))
        return np.asarray(direction[0] * self.units / max(1.0, longest))

    def _search_line(self, direction: Array, layout: Layout, context: Context) -> Steps[None]:
        """Try a few lengths at once, and then longer or shorter ones while that may help."""
        origin, cost, reals, lengths = self.genome, self.cost, layout.reals, _LENGTHS
        for _ in range(4):
            genomes, before = origin[None].repeat(len(lengths), axis=0), self.cost
            points = origin[reals] + lengths[:, None] * direction
            genomes[:, reals] = np.minimum(
                np.maximum(points, layout.low[reals]), layout.high[reals]
            )
            costs = yield from self.evaluate(genomes, context)
            if self.cost == cost:
                lengths = lengths[0] * np.array([1 / 64, 1 / 16, 1 / 4])
            elif self.cost < before and costs.argmin() == len(costs) - 1 and lengths[-1] > 1:
                lengths = lengths[-1] * np.array([2.0, 5.0])
            else:
                return


def _units(point: Array, layout: Layout) -> Array:
    sizes = np.maximum(np.abs(point), 1.0)
    return np.asarray(np.minimum(layout.span[layout.reals], _LARGEST_UNIT * sizes))


@jit
def _two_loops(moves: Array, changes: Array, softness: Array, work: Array, vector: Array) -> None:
    """Multiply the one row of `vector` by the inverse Hessian. Nocedal (1980)."""
    size, scale = len(softness), 0.0
    for pair in range(len(moves) - 1, -1, -1):
        curvature = dot(moves, pair, changes, pair)
        work[0, pair] = 1 / curvature if curvature > 0 else 0.0
        work[1, pair] = work[0, pair] * dot(moves, pair, vector, ZERO)
        add_row(vector, ZERO, -work[1, pair], changes, pair, ZERO, size)
        if scale == 0 and curvature > 0:
            for i in range(size):
                scale += softness[i] * changes[pair, i] ** 2 / curvature
    for i in range(size):
        vector[0, i] *= softness[i] / (scale if scale else 1.0)
    for pair in range(len(moves)):
        correction = work[1, pair] - work[0, pair] * dot(changes, pair, vector, ZERO)
        add_row(vector, ZERO, correction, moves, pair, ZERO, size)

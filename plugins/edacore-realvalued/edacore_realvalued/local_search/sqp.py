"""Sequential quadratic programming in a trust region, on real and ordered integer variables.

Lengths are in each variable's unit, and outputs are the levels of a `Gauge`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Population, Problem, State, Steps, Unfit
from edacore_realvalued.layout import Layout, layout_of
from edacore_realvalued.local_search.base import (
    PointSearch,
    differences,
    is_outgrown,
    run,
    units_of,
)
from edacore_realvalued.local_search.levels import Gauge
from edacore_realvalued.local_search.local_model import LocalModel, secant_update
from edacore_realvalued.local_search.subproblem import Region, Subproblem, length, times
from edacore_realvalued.local_search.turn import Turn

# Its quadratic programs are dense.
MOST_VARIABLES = 1000
_FIRST_RADIUS, _GROWTH, _SHRINKAGE = 0.4, 2.5, 0.4
# Of the predicted gain, a step must make these parts to be taken, to be fair and to be good.
_TAKEN, _FAIR, _GOOD = 1e-3, 0.25, 0.6
# So many poor steps in a row show that the function is not smooth at the scale of the differences.
_MOST_POOR = 6
_DIFFERENCE, _LEAST_ROUGH_RADIUS = 1e-7, 1e-4
# Gains are judged beside the merit's size, or beside this part of the first cost if that is more.
_NOUGHT = 1e-4
# Steps aim this far inside each constraint, and corrections by this part of its violation too.
_MARGIN, _OVERSHOOT = 1e-11, 0.1
_MOST_CORRECTIONS = 3
# A step up to this part of the way to a limit is clear of it.
_INSIDE = 0.9
# A violation weighs so many times its multiplier, and at least this part of the gradient.
_SAFETY, _LEAST_WEIGHT = 1.5, 0.1
# It gives up when so many times the promised gain would not beat the rival.
_OPTIMISM = 20


class _Plan(NamedTuple):
    """A step, and the merit that judges it. A restoration has no `weights`."""

    move: Array
    subproblem: Subproblem
    norms: Array
    weights: Array | None

    def merit(self, levels: Array) -> float:
        excess = np.maximum(levels[1:], 0)
        if self.weights is None:
            return float(length(excess / self.norms))
        return float(levels[0] + times(self.weights, excess))


class _Trial(NamedTuple):
    genome: Array
    move: Array
    levels: Array


@dataclass
class _Iterate(State):
    """Where the search stands, which need not be feasible, and what it knows there."""

    genome: Array
    levels: Array
    units: Array
    gauge: Gauge
    model: LocalModel
    multipliers: Array
    weights: Array


@dataclass
class SqpSteps(Turn):
    """Each step solves a quadratic program, and is corrected for the constraints' curvature.

    Attributes:
        measured: whether the Jacobian is from differences at this iterate.
        trusted: whether the next step may do with a Jacobian that secants have updated.
        rough: whether differences span a part of the trust region, to see past a rough surface.
        reach: the part of the way to a bound that a step may go. It falls if one fails there.
        poor: the poor steps in a row.
    """

    at: _Iterate | None = None
    radius: float = _FIRST_RADIUS
    measured: bool = False
    trusted: bool = False
    rough: bool = False
    reach: float = 1.0
    poor: int = 0
    steps: int = 0

    def step(self, rival: float, context: Context) -> Steps[None]:
        context.phase("local_search")
        layout, self.steps = layout_of(context), self.steps + 1
        if self.at is None or not (self.measured or self.trusted):
            yield from self._differentiate(layout, context)
        if (at := self.at) is None or self.steps > 100 + 20 * len(layout.ordered):
            self.finished = True
            return
        plan = self._plan(at, layout)
        merit = plan.merit(at.levels)
        promise = merit - plan.merit(at.levels + times(at.model.jacobian, plan.move))
        if self._is_futile(at, plan, promise, rival, context):
            if self.measured and self.rough and self.radius > _LEAST_ROUGH_RADIUS:
                self.radius, self.measured = self.radius * _SHRINKAGE**2, False
            elif self.measured:  # a gradient of exactly 0 may be that of a rounded value
                self._give_up(widen=not at.model.jacobian[0].any())
            self.trusted = False
            return
        trial = yield from self._try(at, plan.move, layout, context)
        if np.isnan(trial.levels[0]) and self.reach == 1 and _on_bounds(trial.genome, layout).any():
            self.reach = _INSIDE
            return
        if plan.weights is not None:
            trial = yield from self._correct(at, plan, promise, trial, context)
        self._judge(at, plan, trial, (merit - plan.merit(trial.levels)) / promise, layout)
        if self.radius < _LEAST_ROUGH_RADIUS if self.rough else self.poor >= _MOST_POOR:
            self._give_up(widen=promise > 1e-6 * (abs(merit) + _NOUGHT))

    def _give_up(self, widen: bool) -> None:
        """End, unless wide differences may help and have not been tried."""
        self.finished = self.rough or not widen
        self.rough |= widen
        self.radius, self.poor, self.at = _FIRST_RADIUS / 2, 0, None

    def _differentiate(self, layout: Layout, context: Context) -> Steps[None]:
        """Measure the Jacobian by forward differences, and by backward ones where those fail."""
        at, columns, problem = self.at, layout.ordered, context.problem
        start, genome = self.best, at.genome if at else self.genome
        if self.cost == np.inf:
            return
        point, low, high = genome[columns], layout.low[columns], layout.high[columns]
        units = at.units if at else units_of(point, high - low)
        size = self.radius / 4 if self.rough else _DIFFERENCE
        steps = differences(point, units, high, size, fine=not self.rough)
        whole = np.sign(steps) * np.ceil(abs(steps)) if self.rough else 2 * (point < high) - 1
        steps = np.where(layout.discrete[columns], whole, steps)
        values = (point + steps).clip(low, high)
        probes = yield from self.probe(genome, columns, values, context)
        gauge = at.gauge if at else Gauge.of(start, probes, problem)
        levels = at.levels if at else gauge.read(start, problem)[0]
        found, other = gauge.read(probes, problem), (point - steps).clip(low, high)
        if (failed := np.isnan(found[:, 0]) & (other != point)).any():
            values[failed] = other[failed]
            probes = yield from self.probe(genome, columns[failed], values[failed], context)
            found[failed] = gauge.read(probes, problem)
        with np.errstate(all="ignore"):
            slopes = (found - levels).T / ((values - point) / units)
        jacobian = np.ascontiguousarray(np.where(np.isfinite(slopes), slopes, 0.0))
        self.measured = True
        if at and not self.rough:
            at.model.measure(point / units, jacobian)
        elif at:
            at.model = LocalModel.at(point / units, jacobian)
        elif not np.isnan(levels[0]):
            model, zeros = LocalModel.at(point / units, jacobian), np.zeros(len(levels) - 1)
            self.at = _Iterate(genome, levels, units, gauge, model, zeros, zeros)

    def _region(self, at: _Iterate, radius: float, layout: Layout) -> Region:
        columns = layout.ordered
        point, whole = at.genome[columns], layout.discrete[columns]
        # Integers stand still once the radius is a small part of 1.
        most = np.where(whole, np.ceil(radius * at.units - 0.25), radius * at.units)
        rooms = np.array([point - layout.low[columns], layout.high[columns] - point])
        below, above = np.minimum(most, rooms * np.where(whole, 1, self.reach)) / at.units
        return Region(-below, above, whole / at.units)

    def _plan(self, at: _Iterate, layout: Layout) -> _Plan:
        """The step of the quadratic program, or one towards feasibility if that has none."""
        gradient, jacobian = at.model.jacobian[0], at.model.jacobian[1:]
        norms = length(jacobian)
        margins = np.minimum(_MARGIN * norms, at.gauge.depths)
        sizes = np.abs(at.levels[1:])
        norms = np.where(norms > 1e-12 * sizes, norms, sizes + 1e-12)  # for flat constraints
        hessian, region = at.model.hessian(at.multipliers), self._region(at, self.radius, layout)
        subproblem = Subproblem(hessian, gradient, jacobian, at.levels[1:] + margins)
        if (step := subproblem.solve(region)) is None:
            return _Plan(subproblem.restoration(region, norms), subproblem, norms, None)
        # Powell's rule: an exact penalty needs weights above the multipliers.
        at.multipliers, least = step.multipliers, _SAFETY * step.multipliers
        at.weights = np.maximum(least, (at.weights + least) / 2)
        weights = np.maximum(at.weights, _LEAST_WEIGHT * (length(gradient) or 1.0) / norms)
        return _Plan(step.point, subproblem, norms, weights)

    def _is_futile(
        self, at: _Iterate, plan: _Plan, promise: float, rival: float, context: Context
    ) -> bool:
        """Whether the iterate is as good as stationary, or is settling above the rival."""
        size, merit = np.abs(plan.move).max(), plan.merit(at.levels)
        if size < 1e-12 or not promise > 0:
            return True
        if plan.weights is None:
            return bool(size < _INSIDE * self.radius and promise < 1e-3 * merit * min(1, 10 * size))
        if promise < 1e-13 * (abs(merit) + _NOUGHT) and (at.levels[1:] <= 0).all():
            return True
        if size > _INSIDE * self.radius or len(at.model.moves) < 2:
            return False
        hope = at.levels[0] - _OPTIMISM * (promise + merit - at.levels[0])
        return bool(
            context.is_feasible(np.array(rival)) and hope > rival / float(at.gauge.scales[0])
        )

    def _try(self, at: _Iterate, move: Array, layout: Layout, context: Context) -> Steps[_Trial]:
        points = at.genome[None].astype(float)
        points[0, layout.ordered] += move * at.units
        measured = yield from self.evaluate(layout.clipped(points), context)
        genome = measured.genomes[0]  # as repaired
        taken = (genome.astype(float) - at.genome)[layout.ordered] / at.units
        return _Trial(genome, taken, at.gauge.read(measured, context.problem)[0])

    def _correct(
        self, at: _Iterate, plan: _Plan, promise: float, trial: _Trial, context: Context
    ) -> Steps[_Trial]:
        """Second-order corrections: solve again with the constraints as the trial found them.

        Each costs one evaluation. They are made where the violation spoils the step, and near the
        end, so that the run has a feasible solution to report.
        """
        jacobian, merit = plan.subproblem.jacobian, plan.merit(at.levels)
        layout, is_feasible = layout_of(context), (at.levels[1:] <= 0).all()
        margins = plan.subproblem.levels - at.levels[1:]
        for _ in range(_MOST_CORRECTIONS):
            cost, excess = trial.levels[0], np.maximum(trial.levels[1:], 0)
            harmless = plan.merit(trial.levels) - cost < promise / 2 and promise > 1e-2 * abs(merit)
            if not excess.any() or harmless or np.isnan(cost) or (is_feasible and cost >= merit):
                break
            aims = np.minimum(at.gauge.depths, margins + _OVERSHOOT * excess)
            levels = trial.levels[1:] - times(jacobian, trial.move) + aims
            shifted = plan.subproblem._replace(jacobian=jacobian, levels=levels)
            step = shifted.solve(self._region(at, 1.5 * self.radius, layout))
            if step is None or not 0 < length(step.point - trial.move) <= length(trial.move):
                break
            better = yield from self._try(at, step.point, layout, context)
            move, change = better.move - trial.move, (better.levels - trial.levels)[1:]
            if not (move.any() and plan.merit(better.levels) < plan.merit(trial.levels)):
                break
            jacobian, trial = secant_update(jacobian, move, change), better
        return trial

    def _judge(
        self, at: _Iterate, plan: _Plan, trial: _Trial, ratio: float, layout: Layout
    ) -> None:
        """Take the step or not, and resize the region. `ratio` is its gain over its promise."""
        size, measured = min(self.radius, float(np.abs(plan.move).max())), self.measured
        self.poor = 0 if ratio > _FAIR else self.poor + measured
        if ratio > _GOOD:
            self.radius = min(1.0, max(self.radius, _GROWTH * size))
        elif measured and not ratio > _FAIR:
            self.radius = size * (0.7 if ratio > _TAKEN else _SHRINKAGE)
        if not (ratio > _TAKEN and trial.move.any()):
            self.trusted = False
            # Wide differences are taken again once the region has shrunk to less than their width.
            self.measured &= not (self.rough and self.poor % 2 == 0)
            return
        at.model.jacobian = secant_update(at.model.jacobian, trial.move, trial.levels - at.levels)
        at.genome, at.levels, self.measured = trial.genome, trial.levels, False
        # At a vertex the constraints alone fix the solution, and secants find it as Broyden's do.
        held = _on_bounds(at.genome, layout) | layout.discrete[layout.ordered]
        is_vertex = np.count_nonzero(at.multipliers) + held.sum() >= len(held)
        self.trusted = bool(ratio > _FAIR and (plan.weights is None or is_vertex))
        if is_outgrown(at.units, at.genome[layout.ordered], layout.span[layout.ordered]):
            self.at = None


def _on_bounds(genome: Array, layout: Layout) -> Array:
    gaps = np.minimum(genome - layout.low, layout.high - genome)
    return np.asarray((gaps <= 1e-9 * np.minimum(layout.span, 1e3))[layout.ordered])


class Sqp(PointSearch):
    """Steps within local models of the objective and of each constraint, in a trust region.

    Sequential quadratic programming, with finite differences. Unordered variables stay as they are.
    """

    steps: int = Field(30, ge=1, description="The most steps from one solution.")

    def check(self, problem: Problem) -> None:
        if not 0 < len(Layout.of(problem.space).ordered) <= MOST_VARIABLES:
            raise Unfit(f"it needs from 1 to {MOST_VARIABLES} real or integer variables")

    def search(self, start: Population, context: Context) -> Steps[Population]:
        return run(SqpSteps(start), self.steps, context)

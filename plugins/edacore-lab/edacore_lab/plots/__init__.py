"""Plotly figures of a run's `Result`, or of a study's `Results`."""

from edacore_lab.plots.model import model
from edacore_lab.plots.regression import fit, trade_off
from edacore_lab.plots.run import convergence, diversity, front, importance, marginals, phases
from edacore_lab.plots.solution import solution
from edacore_lab.plots.study import curves, fronts, scaling, speedups, successes

__all__ = [
    "convergence",
    "curves",
    "diversity",
    "fit",
    "front",
    "fronts",
    "importance",
    "marginals",
    "model",
    "phases",
    "scaling",
    "solution",
    "speedups",
    "successes",
    "trade_off",
]

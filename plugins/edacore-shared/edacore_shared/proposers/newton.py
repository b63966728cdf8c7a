"""Damped Newton steps towards the surrogate's constrained optimum."""

import numpy as np

from edacore import Array
from edacore_shared.surrogates.acquisition import CAUTION
from edacore_shared.surrogates.gaussian_process import Forecast
from edacore_shared.surrogates.local import LocalSurrogate

# Each damping, in units of the one that makes a step along the gradient as long as the radius.
_DAMPINGS = np.array([300, 3, 1.5, 1, 0.7, 0.4, 0.2, 0.07, 0.01, 1e-6])
# The weight of a squared violation, over the steepest curvature.
_PENALTY = 1e6
_MOST_ACTIVE_SETS = 6


def newton_steps(surrogate: LocalSurrogate, at: Array, blend: Array) -> Array:
    """Steps from the centre, in the numbers and within the radius, one for each damping.

    They minimise the expansion about the step `at` of the objectives' sum, weighted by `blend`.
    """
    slopes = [process.derivatives(at) for process in surrogate.objectives]
    hessian = sum(share * slope[1] for share, slope in zip(blend, slopes, strict=True))
    gradient = blend @ np.array([slope[0] for slope in slopes]) - hessian @ at
    curvatures = np.linalg.eigvalsh(hessian)
    dampings = _DAMPINGS * (np.linalg.norm(gradient) + 1e-12) / surrogate.radius
    dampings += 1.001 * max(0, -curvatures[0]) + 1e-9 * abs(curvatures[-1])
    damped = hessian + dampings[:, None, None] * np.eye(len(at))
    normals, offsets = _planes(surrogate, at)
    penalty = _PENALTY * (dampings[0] + abs(curvatures[-1]))
    active = np.zeros((len(dampings), len(offsets)), bool)
    for _ in range(_MOST_ACTIVE_SETS):
        pushes = normals.T * (penalty * active[:, None, :])
        sides = -gradient - pushes @ offsets
        steps = np.linalg.solve(damped + pushes @ normals, sides[..., None])[..., 0]
        crossed = steps @ normals.T + offsets > 0
        if (crossed == active).all():
            break
        active = crossed
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    return np.asarray(steps * (surrogate.radius / np.maximum(lengths, surrogate.radius)))


def _planes(surrogate: LocalSurrogate, at: Array) -> tuple[Array, Array]:
    """The bounds and the linearised constraints, as `normals @ step + offsets <= 0`."""
    frame = surrogate.frame
    normals, offsets = [frame.axes.T, -frame.axes.T], [frame.origin - 1, -frame.origin]
    point = np.zeros((1, surrogate.points.shape[1]))
    point[0, : len(at)] = at
    for process, _, tolerance in surrogate.limits:
        forecast = Forecast(process, point)
        normal = process.derivatives(at)[0][None] * process.warp.slope(forecast.levels[0])
        # Aim further inside than the acquisition asks, so that these steps pass it.
        value = forecast.bound(2 * CAUTION if tolerance is None else 0) - normal @ at
        normals += [normal] if tolerance is None else [normal, -normal]
        offsets += [value] if tolerance is None else [value - tolerance / 2, -value - tolerance / 2]
    matrix = np.vstack(normals)
    lengths = np.linalg.norm(matrix, axis=1) + 1e-150
    return matrix / lengths[:, None], (np.concatenate(offsets) / lengths).clip(-1e9, 1e9)

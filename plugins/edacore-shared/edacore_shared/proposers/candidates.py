"""The distribution that proposes: a Gaussian over numbers, and chains of moves over the rest."""

import numpy as np

from edacore import Array, Genomes
from edacore_shared.proposers.newton import newton_steps
from edacore_shared.surrogates.gaussian_process import Forecast
from edacore_shared.surrogates.local import LocalSurrogate

# The part of the Gaussian's draws that spread over the whole region, and not about its optimum.
_BROAD = 0.4
# Several changes at once teach a model more than one does.
_MOST_MOVES = 6


def around_centre(surrogate: LocalSurrogate, count: int, rng: np.random.Generator) -> Genomes:
    """About `count` canonical genomes for the numbers, and as many for what is discrete."""
    frame, drawn = surrogate.frame, []
    if len(frame.origin):
        drawn.append(frame.shifted(frame.centre, _steps(surrogate, count, rng)))
    if not frame.features.continuous:
        genomes = frame.centre.repeat(count, axis=0)
        moves = min(_MOST_MOVES, 2 + genomes.shape[1] // 8)
        for first in np.arange(moves) * count // moves:  # later rows make more moves
            genomes[first:] = _moved(surrogate, genomes[first:], rng)
        drawn.append(genomes)
    return np.concatenate(drawn)


def offspring(
    surrogate: LocalSurrogate, parents: Genomes, count: int, rng: np.random.Generator
) -> Genomes:
    """`count` canonical genomes, each a short step or one move from one of `parents`."""
    frame, children = surrogate.frame, parents[rng.integers(len(parents), size=count)]
    width = len(frame.origin)
    stepping = count if frame.features.continuous else count // 2 if width else 0
    if stepping:
        steps = _short(_normal(stepping, width, rng), surrogate.radius, rng)
        children[:stepping] = frame.shifted(children[:stepping], steps)
    if stepping < count:
        children[stepping:] = _moved(surrogate, children[stepping:], rng)
    return children


def _steps(surrogate: LocalSurrogate, count: int, rng: np.random.Generator) -> Array:
    """Newton steps, then draws about the centre and about the best of those steps."""
    width, objectives = len(surrogate.frame.origin), surrogate.objectives
    blend = rng.dirichlet(np.ones(len(objectives)))
    first = newton_steps(surrogate, np.zeros(width), blend)
    points = np.zeros((len(first), surrogate.points.shape[1]))
    points[:, :width] = first
    optimum = first[np.argmin(blend @ [Forecast(each, points).levels for each in objectives])]
    draws, broad = _normal(count, width, rng), int(_BROAD * count)
    # Every other draw is stretched along the valleys that the model sees.
    curvatures, directions = np.linalg.eigh(objectives[blend.argmax()].derivatives(0 * optimum)[1])
    stretch = (np.abs(curvatures) + 1e-6 * np.abs(curvatures).max() + 1e-100) ** -0.5
    draws[::2] = (draws[::2] * (stretch / np.sqrt(np.mean(stretch**2)))) @ directions.T
    narrow = optimum + _short(draws[broad:], surrogate.radius, rng)
    second = newton_steps(surrogate, optimum, blend)
    return np.vstack([first, second, draws[:broad] * surrogate.radius, narrow])


def _normal(count: int, width: int, rng: np.random.Generator) -> Array:
    """Rows of length about 1."""
    return np.asarray(rng.standard_normal((count, width)) / np.sqrt(width))


def _short(draws: Array, radius: float, rng: np.random.Generator) -> Array:
    return np.asarray(draws * (radius * rng.uniform(0, 0.8, (len(draws), 1)) ** 2))


def _moved(surrogate: LocalSurrogate, genomes: Genomes, rng: np.random.Generator) -> Genomes:
    """One of the space's own moves for each row. A number stays within the region."""
    frame = surrogate.frame
    space, reach = frame.features.space, 0.0
    if len(frame.origin):
        reach = min(0.5, float(frame.axes.diagonal().min()) * surrogate.radius / 2)
    return space.canonical(space.neighbours(genomes, rng, reach=reach))

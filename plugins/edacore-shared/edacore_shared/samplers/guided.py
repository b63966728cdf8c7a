"""Lets a surrogate choose among many more offspring than are wanted."""

from typing import Any

import numpy as np
from pydantic import Field

from edacore import Context, ExactSampling, Genomes, Population, Problem, Sampler
from edacore.kernels import single_blas_thread
from edacore_shared.surrogates.acquisition import Acquisition, Hypervolume
from edacore_shared.surrogates.evidence import Evidence
from edacore_shared.surrogates.features import features_of, require_features
from edacore_shared.surrogates.local import Frame, LocalSurrogate, neighbourhood_size

# The model is fitted to the nearest among this many of the latest evaluations.
_HEEDED = 1000
# Each fit tunes the covariance by a little, and a generation brings many evaluations.
_FITS = 3
# Candidates are scored in pieces of this many, which bounds the memory.
_PIECE = 4096
_LEAST_SPREAD = 1e-14


class GuidedSampler(Sampler):
    """Draws many solutions from the distribution, and keeps those that Gaussian processes of the
    objectives and constraints expect most of."""

    objectives = "any"
    needs = (ExactSampling,)

    candidates: int = Field(8, ge=2, le=1000, description="The draws for each solution kept.")
    optimism: float = Field(
        0.5, ge=0, le=10, description="The standard deviations by which predictions are hopeful."
    )

    def check(self, problem: Problem) -> None:
        require_features(problem.space)

    def sample(
        self, distribution: Any, count: int, population: Population, context: Context
    ) -> Genomes:
        evidence = Evidence.of(context.history.latest(_HEEDED), context)
        if np.count_nonzero(evidence.worked) < 3:
            return np.asarray(distribution.sample(count, context.rng))
        kept, share, surrogate = [], _PIECE // self.candidates, None
        with single_blas_thread():
            front = Hypervolume.of(evidence, context.rng)
            for start in range(0, count, share):
                wanted = min(share, count - start)
                drawn = distribution.sample(self.candidates * wanted, context.rng)
                context.space.repair(drawn, context.rng)
                canonical = context.space.canonical(drawn)
                surrogate = surrogate or _fitted(evidence, canonical, context)
                acquisition = Acquisition(surrogate, surrogate.frame.points(canonical), front)
                kept.append(drawn[acquisition.order(self.optimism)[:wanted]])
        return np.concatenate(kept)


def _fitted(evidence: Evidence, drawn: Genomes, context: Context) -> LocalSurrogate:
    """A surrogate in the frame in which the numbers that were `drawn` are white."""
    features, problem = features_of(context), context.problem
    numbers = features.numbers(drawn)
    mean, width = numbers.mean(axis=0), numbers.shape[1]
    covariance = (numbers - mean).T @ (numbers - mean) / len(numbers)
    # Few draws would leave it singular.
    covariance += np.diag(covariance.diagonal() * (width / len(numbers)) ** 2)
    variances, directions = np.linalg.eigh(covariance * width)
    spreads = np.sqrt(np.maximum(variances, 1e-15 * variances.max(initial=0))) + _LEAST_SPREAD
    axes = (directions * spreads) @ directions.T + np.diag(features.steps)
    centre = features.with_numbers(evidence.genomes[evidence.order()[:1]], mean[None])
    frame, size = Frame(features, centre, axes), neighbourhood_size(features, problem)
    tunings = context.saved.setdefault("surrogate tunings", {})
    for _ in range(_FITS):
        surrogate = LocalSurrogate.fit(evidence, frame, size, problem, tunings)
    return surrogate

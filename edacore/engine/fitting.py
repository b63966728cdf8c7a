"""Fits a model to an array, outside any run."""

from typing import Any

import numpy as np

from edacore.config.compose import compose
from edacore.contracts.distribution import FittedModel
from edacore.contracts.kinds import Model
from edacore.engine.context import Context
from edacore.errors import InputError
from edacore.population import Population
from edacore.problem.base import Problem
from edacore.spaces.base import Space
from edacore.spaces.discrete import Binary, Categorical
from edacore.spaces.permutation import Permutation
from edacore.spaces.real import Real


def fit(
    model: Model, data: Any, space: Space | None, seed: int | None, parts: dict[str, Any]
) -> FittedModel:
    if len(data) == 0:
        raise InputError("a model needs at least one row to learn from")
    space = space or _space_of(np.asarray(data), model)
    problem = Problem(space)
    algorithm = compose({**parts, "model": model}, problem, root="model")
    context = Context.standalone(problem, algorithm, seed)
    genomes = space.encode(data)
    selected = Population(genomes, np.zeros(len(genomes)))
    distribution = model.learn(selected, model.prior(context), context)
    return FittedModel.of(distribution, space)


def _space_of(data: Any, model: Model) -> Space:
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise InputError("expected a matrix of numbers with one solution a row, or else a space")
    if data.dtype.kind == "f":
        # Bounds well outside the data, so that they do not cut the fitted distribution.
        margin = 10 * np.ptp(data, axis=0)
        return Real(data.min(axis=0) - margin, data.max(axis=0) + margin)
    if model.spaces == ("permutation",):
        return Permutation(data.shape[1])
    return Binary(data.shape[1]) if data.max() <= 1 else Categorical(data.max(axis=0) + 1)

"""Components outside any run: a context of their own, and fitting a model to an array."""

from typing import Any

import numpy as np

from edacore.components.capability import implements
from edacore.config.compose import compose
from edacore.config.schema import Stop
from edacore.contracts.capabilities import ExactSampling
from edacore.contracts.kinds import Algorithm, Context, Model
from edacore.engine.context import RunContext, Scope
from edacore.engine.run import Books, Run
from edacore.errors import InputError
from edacore.plugins.registry import default_registry
from edacore.population import Population
from edacore.problem.base import Problem
from edacore.result.model import FittedModel, unframed
from edacore.spaces.base import Space
from edacore.spaces.discrete import Binary, Categorical
from edacore.spaces.mixed import Mixed
from edacore.spaces.permutation import Permutation
from edacore.spaces.real import Real


def standalone(problem: Problem, algorithm: Algorithm, seed: int | None) -> Context:
    """A context with no limits, whose yields the caller answers."""
    rng = np.random.default_rng(seed)
    run = Run(problem, Stop(), Books.empty(problem, rng))
    return RunContext(run, Scope.new(problem, rng), problem, algorithm, default_registry())


def fit(
    model: Model, data: Any, space: Space | None, seed: int | None, parts: dict[str, Any]
) -> FittedModel:
    """What `Model.fit` does."""
    if len(data) == 0:
        raise InputError("a model needs at least one row to learn from")
    space = space or _space_of(np.asarray(data), model)
    names = None if isinstance(space, Mixed) else getattr(data, "columns", None)
    problem = Problem(space)
    algorithm = compose({**parts, "model": model}, problem, root="model")
    context = standalone(problem, algorithm, seed)
    genomes = space.imputed(space.encode(unframed(data, space, None)), context.rng)
    selected = Population(genomes, np.zeros(len(genomes)))
    distribution = model.learn(selected, model.prior(context), context)
    variables = space.variables if names is None else list(names)
    # One that can be sampled speaks for itself, and not through a fit to the same data.
    good = None if implements(type(distribution), ExactSampling) else genomes
    return FittedModel(distribution, distribution.names() or variables, space, good=good)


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

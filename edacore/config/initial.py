"""The solutions with which a config starts a run."""

from os import PathLike
from pathlib import Path

from edacore.arrays import Genomes
from edacore.config.schema import Config
from edacore.errors import ConfigError, EdaError, InputError
from edacore.result.model import FittedModel, load_model
from edacore.spaces.base import Space

# The draws of an initial model that a run evaluates: a population, but at least so many, and at
# most this part of the budget. Models that start from a prior fit it to more of them.
_FEWEST_EVALUATED, _BUDGET_SHARE, _FEWEST_DRAWN = 16, 0.25, 256


def initial_genomes(config: Config, space: Space) -> Genomes:
    """Those of `initial`."""
    solutions = config.initial
    if solutions is None:
        return space.empty()
    try:
        return space.encode([solutions] if space.is_one(solutions) else solutions)
    except InputError as error:
        raise ConfigError(f"initial: {error}") from None


def initial_draws(config: Config, space: Space, population: int) -> tuple[Genomes, int]:
    """Draws from `initial_model`, and how many of them to evaluate."""
    if (model := config.initial_model) is None:
        return space.empty(), 0
    count = max(_FEWEST_EVALUATED, population)
    try:
        if isinstance(model, str | PathLike):
            model = load_model(config._folder / Path(model).expanduser(), space)
        if not isinstance(model, FittedModel):
            raise InputError(f"expected a model or its file, not a {type(model).__name__}")
        # Not by the run's drawn seed, which a checkpoint may yet replace.
        draws = space.encode(model.sample(max(count, _FEWEST_DRAWN), seed=config.seed or 0))
    except EdaError as error:
        raise ConfigError(f"initial_model: {error}") from None
    # A run that can be resumed must start alike whatever its budget.
    if config.stop.max_evaluations and config.checkpoint is None:
        count = min(count, max(1, int(_BUDGET_SHARE * config.stop.max_evaluations)))
    return draws, count

"""A run that has been checked and is ready to start."""

import secrets
from dataclasses import dataclass, replace
from typing import Any

from edacore.components.base import as_config
from edacore.components.messages import at
from edacore.config.compose import Algorithm, compose
from edacore.config.schema import Config
from edacore.errors import ConfigError, InputError
from edacore.memory import require_memory
from edacore.plugins.registry import Registry, default_registry
from edacore.population import Genomes
from edacore.problem.base import Problem
from edacore.problem.terms import Sum
from edacore.spaces.base import Space


@dataclass
class Plan:
    config: Config
    registry: Registry
    problem: Problem
    algorithm: Algorithm
    initial: Genomes
    seed: int

    def filled_config(self) -> dict[str, Any]:
        table: dict[str, Any] = as_config(self.config, self.registry)
        return table | {"seed": self.seed, "algorithm": self.algorithm.as_config(self.registry)}


def plan(config: Config, registry: Registry | None = None) -> Plan:
    registry = registry or default_registry()
    with at("problem"):
        problem = config.problem.build()
        if config.problem.black_box:
            problem = problem.as_black_box()
        if problem.directions and (config.evaluation.noisy or config.stop.target is not None):
            raise ConfigError("with several objectives there is neither target nor noisy")
        if config.evaluation.noisy or problem.noise:
            problem = _noisy(problem, config)
    algorithm = compose(config.algorithm, problem, registry, folder=config._folder)
    size = algorithm.strategy.first_population(problem, algorithm)
    with at("algorithm.population"):
        what = f"a population of {size:,} with {problem.space.width:,} variables"
        require_memory(algorithm.memory(problem, size), what)
    seed = secrets.randbits(32) if config.seed is None else config.seed
    return Plan(config, registry, problem, algorithm, _initial(config, problem.space), seed)


def _noisy(problem: Problem, config: Config) -> Problem:
    if isinstance(getattr(problem.objective, "function", None), Sum):
        raise ConfigError("a Sum remembers its terms' values, so it cannot be noisy")
    if config.evaluation.cache:
        raise ConfigError("cache would freeze the first draw of this problem's noise")
    # A structure would let a local search see past the noise.
    return replace(problem, noisy=True, structure=None)


def _initial(config: Config, space: Space) -> Genomes:
    solutions = config.initial
    if solutions is None:
        return space.empty()
    try:
        return space.encode([solutions] if space.is_one(solutions) else solutions)
    except InputError as error:
        raise ConfigError(f"initial: {error}") from None

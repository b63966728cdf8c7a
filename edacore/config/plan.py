"""A run that has been checked and is ready to start."""

import math
import secrets
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from edacore.arrays import Genomes
from edacore.components.base import as_config
from edacore.components.messages import at
from edacore.config.compose import compose
from edacore.config.initial import initial_draws, initial_genomes
from edacore.config.schema import Config
from edacore.contracts.kinds import Algorithm
from edacore.errors import ConfigError
from edacore.memory import require_memory
from edacore.plugins.registry import Registry, default_registry
from edacore.problem.base import Problem
from edacore.problem.terms import Sum


@dataclass
class Plan:
    """A config with its problem built, its algorithm composed, and its defaults decided."""

    config: Config
    registry: Registry
    problem: Problem
    algorithm: Algorithm
    initial: Genomes
    initial_draws: Genomes
    seed: int
    # What building the problem has used of the time limit.
    seconds: float = 0.0

    @property
    def asynchronous(self) -> bool:
        options = self.config.evaluation
        if options.asynchronous is not None:
            return options.asynchronous
        several = (options.workers or 1) > 1 or options.executor is not None
        return several and self.algorithm.proposer is not None

    @property
    def cached(self) -> bool:
        cache = self.config.evaluation.cache
        return self._is_left_to_auto if cache is None else cache

    @property
    def probed(self) -> bool:
        """Whether the run tests the objective for noise that was not declared."""
        options = self.config.evaluation
        undeclared = options.noisy is None and not options.cache and not self.problem.directions
        return undeclared and self._is_left_to_auto and not _is_sum(self.problem)

    @property
    def _is_left_to_auto(self) -> bool:
        problem = self.problem
        return self.algorithm.preset == "auto" and problem.is_users_own and not problem.noisy

    def filled_config(self) -> dict[str, Any]:
        """The config as a table, with every default and the seed."""
        table: dict[str, Any] = as_config(self.config, self.registry)
        return table | {"seed": self.seed, "algorithm": self.algorithm.as_config(self.registry)}


def plan(config: Config, registry: Registry | None = None) -> Plan:
    """Build and check all that a config describes, or raise `ConfigError`."""
    registry, stop, started = registry or default_registry(), config.stop, perf_counter()
    with at("problem"):
        limits = stop.max_evaluations or math.inf, stop.max_seconds or math.inf
        problem = config.problem.build_within(*limits)
        tabulating = (perf_counter() - started) * _is_sum(problem)
        if config.problem.black_box:
            problem = problem.as_black_box()
        if problem.directions and (config.evaluation.noisy or config.stop.target is not None):
            raise ConfigError("with several objectives there is neither target nor noisy")
        if config.evaluation.noisy or problem.noise:
            problem = _noisy(problem, config)
    algorithm = compose(config.algorithm, problem, registry, folder=config._folder)
    if config.evaluation.asynchronous and algorithm.proposer is None:
        raise ConfigError("evaluation.asynchronous: this needs an algorithm with a proposer")
    size = algorithm.strategy.first_population(problem, algorithm)
    with at("algorithm.population"):
        what = f"a population of {size:,} with {problem.space.width:,} variables"
        require_memory(algorithm.memory(problem, size), what)
    seed = secrets.randbits(32) if config.seed is None else config.seed
    draws, count = initial_draws(config, problem.space, size)
    initial = np.concatenate([initial_genomes(config, problem.space), draws[:count]])
    return Plan(config, registry, problem, algorithm, initial, draws, seed, tabulating)


def _is_sum(problem: Problem) -> bool:
    return isinstance(getattr(problem.objective, "function", None), Sum)


def _noisy(problem: Problem, config: Config) -> Problem:
    if _is_sum(problem):
        raise ConfigError("a Sum remembers its terms' values, so it cannot be noisy")
    if config.evaluation.cache:
        raise ConfigError("cache would freeze the first draw of this problem's noise")
    # A structure would let a local search see past the noise.
    return replace(problem, noisy=True, structure=None)

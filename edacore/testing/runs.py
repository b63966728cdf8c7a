"""Checks a component within short runs."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from unittest.mock import patch

import numpy as np

from edacore.api import run
from edacore.checkpoint import store
from edacore.components.base import Component
from edacore.contracts.kinds import Model, Proposer, Restriction
from edacore.contracts.metrics import CountMetric
from edacore.contracts.problem_spec import ProblemSpec
from edacore.errors import ConfigError
from edacore.problem.base import Problem
from edacore.problem.graph import Graph
from edacore.result.result import Result
from edacore.spaces.base import Space
from edacore.testing import direct
from edacore.testing.hosts import host
from edacore.testing.watching import require, watched

_GENERATIONS = 6
_EVALUATIONS = 20_000


def check(component: Component, *, problem: Any = None, algorithm: Any = None) -> None:
    """Raise `BrokenContract` unless the component keeps the contract of its kind.

    `problem` and `algorithm` are tables of a config within which to run it. By default a small
    problem is made for its spaces, within an installed preset that it fits.
    """
    direct.check_description(component)
    if isinstance(component, Space):
        return direct.check_space(component)
    if isinstance(component, ProblemSpec):
        return direct.check_problem(component)
    if isinstance(component, CountMetric):
        direct.check_count_metric(component)
    config = host(component, problem, algorithm)
    # A proposer is at work only beside workers.
    pool = {"executor": ThreadPoolExecutor(1), "workers": 5, "asynchronous": False}
    circumstances: Any = pool if isinstance(component, Proposer) else {}

    def outcome(
        part: Component, generations: int = _GENERATIONS, restriction: Any = None, **keywords: Any
    ) -> Any:
        parts = {component.kind: part} | ({"restriction": restriction} if restriction else {})
        table = config | {"algorithm": config["algorithm"] | parts}
        limits: Any = {"max_generations": generations, "max_evaluations": _EVALUATIONS}
        return _facts(run(table, seed=0, **limits, **circumstances, **keywords))

    first = outcome(watched(component), threads=1)
    if isinstance(component, Model):
        with suppress(ConfigError):  # it takes no restriction
            outcome(watched(component), restriction=_EveryThird())
    require(first == outcome(component, threads=2), "a seed gives one result, on any threads")
    with tempfile.TemporaryDirectory() as folder, patch.object(store, "SAVE_SECONDS", 0):
        outcome(component, _GENERATIONS // 2, checkpoint=folder)
        resumed = outcome(component, checkpoint=folder, allow_edited_objective=True)
    require(first == resumed, "all that changes during a run is in a State, so that it resumes")
    return None


class _EveryThird(Restriction):
    """Forbids the pairs that the sample problems join, and allows others."""

    def allowed(self, problem: Problem) -> Graph:
        first = np.arange(max(0, problem.space.width - 3))
        return Graph.from_edges(problem.space.width, np.column_stack([first, first + 3]))


def _facts(result: Result) -> Any:
    solutions = [(each.plain(), each.value) for each in result.solutions]
    return solutions, result.evaluations, result.generations

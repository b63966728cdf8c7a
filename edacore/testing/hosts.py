"""Finds a small problem and an algorithm within which a component can run."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from edacore.components.base import Component
from edacore.config.compose import compose
from edacore.config.load import load_config
from edacore.errors import ConfigError
from edacore.plugins.registry import default_registry
from edacore.problem.base import Problem
from edacore.problem.terms import Sum
from edacore.spaces.base import Space
from edacore.spaces.discrete import Binary, Categorical
from edacore.spaces.integer import Integer
from edacore.spaces.mixed import Mixed
from edacore.spaces.permutation import Permutation
from edacore.spaces.real import Real
from edacore.spaces.subset import Subset

_SIZE = 12


def host(component: Component, problem: Any, algorithm: Any) -> dict[str, Any]:
    """A config that the component fits, with the given problem and algorithm where not None."""
    fitting, refusals = [], []
    for spec in [problem] if problem else _problems(component):
        built = load_config({"problem": spec}).problem.build()
        for table in [algorithm] if algorithm else _algorithms(built.space.family):
            table = {"preset": table} if isinstance(table, str) else table
            try:
                compose(table | {component.kind: component}, built)
                fitting.append({"problem": spec, "algorithm": table})
                # A preset that names the component is the place that it was made for.
                if (component.kind, type(component)) in _members(table, built):
                    return fitting[-1]
            except ConfigError as refusal:
                refusals.append(refusal)
    if fitting:
        return fitting[0]
    reason = refusals[-1] if refusals else "there is no sample problem for its spaces"
    raise ConfigError(f"give check() a problem and an algorithm that the component fits: {reason}")


def _members(table: dict[str, Any], problem: Problem) -> list[tuple[str, type]]:
    return [(kind, type(part)) for kind, part in compose(table, problem).components()]


def _problems(component: Component) -> Iterator[dict[str, Any]]:
    chain = Sum([(pair, _unlike) for pair in pairwise(range(_SIZE))])
    mixed = Mixed({"a": Real(0, 3), "b": Categorical([3]), "c": Integer(0, 3)})
    composite = Mixed({"order": Permutation(6), "scales": Real(1, 2, 6)})
    samples: list[tuple[Space, Any]] = [
        (Binary(_SIZE), chain),
        (Categorical([3] * _SIZE), chain),
        (Integer(0, 3, _SIZE), chain),
        (Real(-2, 2, _SIZE), chain),
        (Permutation(_SIZE), lambda x: np.abs(np.diff(x)).sum()),
        (mixed, Sum([(["a", "b"], _unlike), (["b", "c"], _unlike)])),
        (Subset(3 * _SIZE, _SIZE), lambda x: np.sin(x).sum()),
        (Permutation(4, repeats=3), lambda x: np.abs(np.diff(x) - 1).sum()),
        (composite, lambda x: np.abs(np.diff(x["order"] * x["scales"])).sum()),
    ]
    for space, objective in samples:
        if space.family not in (component.spaces or [space.family]):
            continue
        if component.objectives == "several":
            both = {
                "objective": lambda x, f=objective: (f(x), x[0]),
                "directions": ["minimize"] * 2,
            }
            yield {"space": space, **both}
        else:
            plain = {"space": space, "objective": objective, "direction": "minimize"}
            # The optimum is out of bounds, so that there is something to rank.
            bound = {"constraints": lambda x, f=objective: [2 - f(x)]}
            yield plain | bound if component.kind == "ranking" else plain


def _unlike(first: float, second: float) -> float:
    return (abs(first - second) - 1) ** 2 + first / 8


def _algorithms(family: str) -> Iterator[dict[str, Any]]:
    yield {"strategy": "interleaved"}  # enough for a model
    for entry in default_registry().entries("preset"):
        if family in entry.target.spaces:
            yield {"preset": entry.name}

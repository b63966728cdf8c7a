"""Hard and soft restrictions on the pairs of variables that a model may connect."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from edacore import (
    Array,
    Context,
    Demes,
    DistanceMatrix,
    Distances,
    Graph,
    Need,
    PairBias,
    Population,
    Problem,
    Restriction,
    Unfit,
)
from edacore_bn.restrictions.widening import Widening, within_rung

# In nats: more than any gain, and finite in single precision.
_PROHIBITIVE = 1e30

# A networkx graph is kept as its edges, which a saved config can hold.
Pairs = Annotated[
    tuple[tuple[int | str, int | str], ...],
    BeforeValidator(lambda v: list(v.edges()) if hasattr(v, "edges") else _listed(v)),
]


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


class _ByDistance(Restriction):
    graph: Pairs | None = Field(None, description="A networkx graph or edges, for shortest paths.")
    matrix: Any = Field(None, description="The distance of every pair of variables.")

    def check(self, problem: Problem) -> None:
        self.distances(problem)

    def distances(self, problem: Problem) -> Distances:
        if self.graph is not None and self.matrix is not None:
            raise Unfit("give graph or matrix, not both")
        if self.graph is not None:
            return _graph(self.graph, problem)
        if self.matrix is not None:
            return _matrix(self.matrix, problem.space.width)
        return _own(problem, "graph or matrix")


class Distance(_ByDistance, Widening):
    """Allows only pairs within a distance. Hauschild and Pelikan (2008).

    The distance is the problem's own, unless `graph` or `matrix` gives another.
    """

    threshold: Annotated[float, Field(ge=0)] | Literal["auto"] = Field(
        "auto", description='The greatest distance allowed. "auto" widens it as the run needs.'
    )

    def needed(self) -> tuple[Need, ...]:
        return (Demes,) if self.threshold == "auto" else ()

    def allowed(self, problem: Problem) -> Graph | None:
        return None if self.threshold == "auto" else self.distances(problem).within(self.threshold)

    def allowed_now(self, context: Context) -> Graph | None:
        if self.threshold == "auto":
            return self.current_limit(context)
        return self.allowed(context.problem)

    def first_limit(self, context: Context) -> tuple[Graph | None, Distances]:
        distances = self.distances(context.problem)
        return within_rung(distances, 1), distances

    def review(self, selected: Population, context: Context) -> None:
        if self.threshold == "auto":
            self.widen_if_due(selected, context)


class SoftDistance(_ByDistance):
    """Makes a dependency less likely the farther apart its variables are, and forbids none."""

    needs = (PairBias,)

    decay: float = Field(
        1.0, gt=0, le=1e6, description="Nats for each unit of distance beyond the least."
    )

    def bias(self, pairs: Array, context: Context) -> Array:
        if not len(pairs):
            return np.empty((0, 1))
        matrix = np.minimum(self.distances(context.problem).matrix(), _PROHIBITIVE)
        least = matrix[matrix > 0].min(initial=matrix.max())
        beyond = np.maximum(0, matrix[pairs[:, 0], pairs[:, 1]] - least)
        return np.asarray(-np.minimum(self.decay * beyond, _PROHIBITIVE)[:, None])


class _ByEdges(Restriction):
    edges: Pairs | None = Field(
        None, description="A networkx graph or pairs. By default, those that interact."
    )

    def check(self, problem: Problem) -> None:
        self.listed(problem)

    def listed(self, problem: Problem) -> Graph:
        return (
            _own(problem, "edges").within(1) if self.edges is None else _graph(self.edges, problem)
        )


class Edges(_ByEdges):
    """Allows only the listed pairs, in either direction."""

    def allowed(self, problem: Problem) -> Graph:
        return self.listed(problem)


class SoftEdges(_ByEdges):
    """Favours the listed pairs, and forbids none. Schwarz and Ocenasek (2000)."""

    needs = (PairBias,)

    penalty: float = Field(
        6.0, gt=0, le=1e6, description="Nats for a dependency of any other pair."
    )

    def bias(self, pairs: Array, context: Context) -> Array:
        graph = self.listed(context.problem)
        known = np.isin(pairs @ [graph.size, 1], graph.sources * graph.size + graph.neighbours)
        return np.where(known, 0.0, -self.penalty)[:, None]


def _own(problem: Problem, options: str) -> Distances:
    if problem.distances is None:
        raise Unfit(f"the problem shows no distances between its variables; give {options}")
    return problem.distances


def _graph(pairs: tuple[tuple[Any, Any], ...], problem: Problem) -> Graph:
    size = problem.space.width
    columns: dict[Any, int] = {name: i for i, name in enumerate(problem.space.variables)}
    columns |= {i: i for i in range(size)}
    for pair in pairs:
        for end in set(pair) - columns.keys():
            raise Unfit(f"edge {list(pair)}: {end!r} is not a variable; they are 0 to {size - 1}")
    return Graph.from_edges(size, np.array([[columns[end] for end in pair] for pair in pairs]))


def _matrix(given: Any, size: int) -> Distances:
    try:
        matrix = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise Unfit(f"matrix must be {size} rows of {size} numbers") from None
    if matrix.shape != (size, size):
        raise Unfit(f"matrix must have shape {(size, size)}, not {matrix.shape}")
    for i, j in np.argwhere(~(matrix >= 0) | ~np.isclose(matrix, matrix.T))[:1]:
        raise Unfit(f"matrix[{i}][{j}] is negative, NaN or unlike matrix[{j}][{i}]")
    return DistanceMatrix(lambda: matrix)

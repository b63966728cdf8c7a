"""The dependencies that a run's models held, and the groups of variables that they form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

import edacore as eda
from edacore import Array

MOST_VARIABLES = 4096
# A pair that fewer of the models held is taken for chance when groups are formed.
_LEAST_SHARE = 0.1
_LONE_PAIR = 0.01
# The least weight of the model that sampled the best solution, beside all the others together.
_BEST_MODEL = 0.25


@dataclass(frozen=True)
class Links:
    """Distinct pairs of variables, the smaller first, and the share of models that held each."""

    size: int
    pairs: Array
    shares: Array

    @classmethod
    def of(cls, size: int, models: list[tuple[Array, float]]) -> "Links":
        """From the edges and the weight of each model."""
        keys, weights = [np.empty(0, np.int64)], [np.empty(0)]
        for edges, weight in models:
            first, second = np.sort(edges.astype(np.int64), axis=1).T
            known = (first >= 0) & (first < second) & (second < size)
            keys.append(np.unique((first * size + second)[known]))
            weights.append(np.full(len(keys[-1]), weight))
        distinct, which = np.unique(np.concatenate(keys), return_inverse=True)
        totals = np.bincount(which, np.concatenate(weights), len(distinct))
        shares = totals / (sum(weight for _, weight in models) or 1)
        return cls(size, np.column_stack(np.divmod(distinct, size)), shares)

    @cached_property
    def groups(self) -> list[list[int]]:
        """By label propagation, which unlike modularity keeps many small groups apart."""
        if not len(self.pairs):
            return []
        kept = self.shares >= _LEAST_SHARE * self.shares.max()
        half = sparse.csr_array((self.shares[kept], self.pairs[kept].T), (self.size, self.size))
        # Pairs within a group have neighbours in common, and pairs linked by chance seldom do.
        common = (half + half.T) @ (half + half.T)
        strengths = half.multiply(common) + half * (_LONE_PAIR * common.max())
        graph = nx.from_scipy_sparse_array(strengths.power(2))
        found = nx.community.asyn_lpa_communities(graph, weight="weight", seed=0)
        return sorted(sorted(map(int, group)) for group in found if len(group) > 1)

    @cached_property
    def order(self) -> Array:
        """The variables group by group, and then those in no group."""
        grouped = np.array([variable for group in self.groups for variable in group], np.int64)
        return np.concatenate([grouped, np.setdiff1d(np.arange(self.size), grouped)])


class Learned:
    """The dependencies that a run's models held."""

    def __init__(self, result: eda.Result) -> None:
        self.result = result
        if result.model is not None:
            variables = result.model.variables
        elif result.space is not None:
            variables = result.space.variables
        else:
            variables = range(len(result.trace[0].marginals) if result.trace else 0)
        self.names: list[Any] = list(variables[:MOST_VARIABLES])
        self.size = len(self.names)

    def single(self, edges: Array) -> Links:
        return Links.of(self.size, [(edges, 1.0)])

    @cached_property
    def best(self) -> Array:
        """The edges of the model that sampled the best solution."""
        return (self.result.model.distribution if self.result.model else eda.Distribution()).edges()

    @cached_property
    def overall(self) -> Links:
        """A model counts by how much it learned from, since small samples mislead."""
        trace, best = self.result.trace, self.best
        models = [(s.edges, float(s.population or s.evaluations)) for s in trace if len(s.edges)]
        if len(best):
            weights = [weight for _, weight in models] or [1.0]
            models.append((best, max(_BEST_MODEL * sum(weights), *weights)))
        return Links.of(self.size, models)

    def links(self, generation: int | None) -> Links:
        if generation is None:
            return self.overall
        kept = {each.generation: each for each in self.result.trace}
        if generation not in kept:
            raise eda.InputError(f"the trace keeps generations {list(kept)}, not {generation}")
        return self.single(kept[generation].edges)


def variable_groups(result: eda.Result, generation: int | None = None) -> list[list[Any]]:
    """The groups of variables that depend on each other, over the run or in one generation."""
    learned = Learned(result)
    return [[learned.names[v] for v in group] for group in learned.links(generation).groups]


def dependency_graph(result: eda.Result, generation: int | None = None) -> "nx.Graph[Any]":
    """An edge's `weight` is the share of the run's models that held it. Nodes have a `group`."""
    learned = Learned(result)
    links, names = learned.links(generation), learned.names
    graph: nx.Graph[Any] = nx.Graph()
    graph.add_nodes_from(names, group=-1)
    for number, group in enumerate(links.groups):
        graph.add_nodes_from((names[variable] for variable in group), group=number)
    for (first, second), share in zip(links.pairs.tolist(), links.shares.tolist(), strict=True):
        graph.add_edge(names[first], names[second], weight=round(share, 4))
    return graph

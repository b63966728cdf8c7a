"""What a model learns, as components and as users see it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.components.capability import placeholder
from edacore.errors import EdaError
from edacore.state import State

if TYPE_CHECKING:
    import networkx

    from edacore.spaces.base import Space


class Distribution(State):
    """A learned model: a dataclass of arrays. A run keeps the one that sampled its best."""

    @property
    def directed(self) -> bool:
        """Whether its `edges` have a direction."""
        return True

    @property
    def collapsed(self) -> bool:
        """Whether it can no longer sample anything new."""
        return False

    @placeholder
    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """`count` independent genomes. A subclass that has this offers `ExactSampling`."""
        raise NotImplementedError

    def edges(self) -> Array:
        """Its dependencies, as distinct rows of (parent, child)."""
        return np.empty((0, 2), np.int64)

    def names(self) -> list[str] | None:
        """Distinct names of what `edges` joins, if that is not the space's variables."""
        return None


@dataclass
class SavedStructure(Distribution):
    """The part of a model that a result file keeps."""

    pairs: Array
    is_directed: bool

    @property
    def directed(self) -> bool:
        return self.is_directed

    def edges(self) -> Array:
        return self.pairs


@dataclass(frozen=True)
class FittedModel:
    """A distribution in the user's terms. `space` is None in a result read from a file."""

    distribution: Distribution
    variables: range | list[str]
    space: Space | None = None

    @classmethod
    def of(cls, distribution: Distribution, space: Space) -> FittedModel:
        """A distribution over this space."""
        return cls(distribution, distribution.names() or space.variables, space)

    def sample(self, count: int, seed: int | None = None) -> Any:
        """Solutions, as an objective would get them."""
        if self.space is None:
            raise EdaError("a result file keeps the model's graph, which cannot be sampled")
        return self.space.decode(self.distribution.sample(count, np.random.default_rng(seed)))

    def graph(self) -> networkx.Graph[Any]:
        """The dependencies between variables: a DiGraph if they have a direction."""
        import networkx

        graph: networkx.Graph[Any]
        graph = networkx.DiGraph() if self.distribution.directed else networkx.Graph()
        names = self.variables
        graph.add_nodes_from(names)
        graph.add_edges_from((names[a], names[b]) for a, b in self.distribution.edges().tolist())
        return graph

"""The capabilities of models themselves, as against those of what they learn."""

from typing import Protocol

from edacore.arrays import Array, Genomes
from edacore.components.capability import capability
from edacore.contracts.distribution import Distribution
from edacore.contracts.kinds import Context


@capability
class Recentring(Protocol):
    """A model that can start from any solution, so that restarts need not all begin alike."""

    def around(self, genome: Array | None, narrowing: float, context: Context) -> Distribution:
        """A fresh distribution about `genome` or the centre, `narrowing` times as wide as usual."""


@capability
class ForestShape(Protocol):
    """A model that gives each variable at most one parent, and can choose them for any alphabet.

    It serves a plugin that keeps tables of its own, to each cell of which it adds `smoothing`.
    """

    smoothing: float

    def shape(self, genomes: Genomes, context: Context) -> tuple[Array, Array]:
        """An order with parents first, and each variable's parent or -1."""


@capability
class PairBias:
    """A base class of the models that heed `Restriction.bias`."""

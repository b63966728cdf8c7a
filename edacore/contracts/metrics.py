"""The contracts of metrics."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

from edacore.arrays import Array
from edacore.components.base import Component
from edacore.components.capability import capability


class Metric(Component):
    """Scores model structures. What it `offers` says which models can use it."""

    kind: ClassVar[str] = "metric"


class ScoreTables(NamedTuple):
    """A variable's score in one context is `total[sum(counts)] + sum(cell[counts]) - penalty`."""

    cell: Array
    total: Array
    penalty: float


@capability
class CountScores:
    """What every `CountMetric` offers."""


class CountMetric(Metric, CountScores):
    """A metric over discrete counts. Higher is better."""

    @abstractmethod
    def tables(self, rows: int, values: int, contexts: float) -> ScoreTables:
        """Tables for counts from 0 to `rows`, for a variable with this many `values`.

        The context is one of `contexts` equally likely ones: the configurations of the
        variable's parents, or 2**depth for a leaf of a decision tree.
        """

"""What answers users' questions about a run once it is over."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from edacore.arrays import Array
from edacore.components.base import Component
from edacore.contracts.distribution import Distribution, Law
from edacore.errors import EdaError
from edacore.plugins.registry import default_registry
from edacore.problem.structure import Structure
from edacore.spaces.base import Space
from edacore.spaces.variables import Variables

# The name of the analyst for every family of space that has none of its own.
_GENERAL = "any"


@dataclass(frozen=True)
class Effects:
    """What evaluations show of an objective.

    Attributes:
        shares: each variable's part of all effects. They sum to 1.
        pairs: rows of two variables that interact beyond chance, the smaller first.
        strengths: for each pair, the variance of its interaction over that of the objective.
        explained: the part of the evaluations' variance that all this accounts for.
    """

    shares: Array
    pairs: Array
    strengths: Array
    explained: float


class Analyst(Component):
    """Makes the laws behind `result.model`, and the effects behind `result.importance`."""

    kind: ClassVar[str] = "analyst"

    @abstractmethod
    def law_of(self, distribution: Distribution, variables: Variables) -> Law | None:
        """A search's own distribution as a law, if it can be one."""

    @abstractmethod
    def fit(self, rows: Array, variables: Variables) -> Law:
        """A law of these good solutions, the best first."""

    def effects(
        self, rows: Array, values: Array, variables: Variables, structure: Structure | None
    ) -> Effects:
        """From evaluated rows and their finite values, or from the problem's own terms."""
        raise EdaError(f"a {variables.space.family} space has no variables to tell apart")


def analyst_for(space: Space) -> Analyst:
    """The registered analyst of this space's family, or else the general one."""
    registry = default_registry()
    names = {entry.name for entry in registry.entries("analyst")}
    if not (fitting := [name for name in (space.family, _GENERAL) if name in names]):
        raise EdaError("questions to a model need a plugin: pip install edacore-shared")
    analyst: Analyst = registry.get("analyst", fitting[0])()
    return analyst

"""The contract of a registered problem."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from edacore.components.base import Component
from edacore.problem.base import Problem


class ProblemSpec(Component):
    """The `[problem]` table: options from which a `Problem` is built."""

    kind: ClassVar[str] = "problem"
    default_name = "custom"

    black_box: bool = Field(
        default=False, description="Hide the problem's structure from the algorithm."
    )

    @abstractmethod
    def build(self) -> Problem:
        """Read any files, and make the problem."""

    def build_within(self, evaluations: float, seconds: float) -> Problem:
        """`build`, for a run with these limits. Only one that calls a user's code need differ."""
        return self.build()

    @classmethod
    def recognises(cls, file: Path) -> bool:
        """Whether `edacore solve` may take this file for such a problem without being told."""
        return False

"""How a part tells a portfolio that it should not be cut short."""

from abc import ABC, abstractmethod

from edacore import Context, capability


@capability
class Insight(ABC):
    """A part that may find structure by which it solves a problem outright."""

    @abstractmethod
    def has_insight(self, context: Context) -> bool:
        """Whether it is at work on such structure now."""

"""Sporadic model building (Pelikan, Sastry and Goldberg, 2008)."""

import math
from abc import abstractmethod
from typing import Annotated, Generic, Literal

from pydantic import Field

from edacore import Context, Demes, Model, Need, Population
from edacore_bn.models.base import D


class Sporadic(Model[D], Generic[D]):
    """A model whose structure can be kept for some generations, with fresh parameters."""

    rebuild_every: Annotated[int, Field(ge=1)] | Literal["auto"] = Field(
        1, description='Generations between new structures. "auto" is sqrt(variables) / 2.'
    )

    @abstractmethod
    def build(self, selected: Population, previous: D | None, context: Context) -> D:
        """Learn structure and parameters."""

    @abstractmethod
    def refit(self, selected: Population, previous: D, context: Context) -> D:
        """Learn new parameters for the structure of `previous`."""

    def needed(self) -> tuple[Need, ...]:
        return self.needs if self.rebuild_every == 1 else (*self.needs, Demes)

    def learn(self, selected: Population, previous: D | None, context: Context) -> D:
        period = self.rebuild_every
        if period == "auto":
            period = max(1, round(math.sqrt(context.space.width) / 2))
        if previous is None or context.deme is None or (context.deme.age - 1) % period == 0:
            return self.build(selected, previous, context)
        return self.refit(selected, previous, context)

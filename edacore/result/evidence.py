"""The evaluations that a result keeps, and what they show of its variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.contracts.analyst import Effects, analyst_for
from edacore.errors import EdaError, InputError
from edacore.spaces.base import Space
from edacore.spaces.variables import Variables


@dataclass
class Evidence:
    """Works out each objective's `Effects` when they are first asked for.

    Attributes:
        evaluated: gives genomes and their values. None, like `space`, in a result from a file.
        names: of the variables, where they are not the space's.
    """

    space: Space | None = None
    evaluated: Callable[[], Sequence[Any]] | None = None
    names: Sequence[Any] | None = None
    known: dict[int, Effects] = field(default_factory=dict)

    @property
    def variables(self) -> Sequence[Any]:
        """Their names."""
        return self.names or (Variables(self.space).names if self.space else ())

    def effects(self, objective: int) -> Effects:
        """Those on the objective of this number."""
        if objective not in self.known:
            if self.space is None or self.evaluated is None:
                raise EdaError("this result file holds no importances or dependencies for that")
            self.known[objective] = _effects(self.space, *self.evaluated(), objective=objective)
        return self.known[objective]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"evaluated": self.evaluated and list(self.evaluated()).copy}


def _effects(space: Space, genomes: Genomes, values: Array, objective: int) -> Effects:
    columns = np.atleast_2d(values.T)
    if objective not in range(len(columns)):
        raise InputError(f"objective must be from 0 to {len(columns) - 1}, not {objective!r}")
    if not (worked := np.isfinite(columns[objective])).any():
        raise EdaError("the run has no finished evaluation to learn from")
    from edacore.kernels.threads import single_blas_thread

    variables = Variables(space)
    with single_blas_thread():  # so that the answer does not depend on the machine's cores
        rows = variables.rows(genomes[worked])
        return analyst_for(space).effects(rows, columns[objective, worked], variables)

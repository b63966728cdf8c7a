"""The evaluations that a result keeps, and what they show of its variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from edacore.contracts.analyst import Effects, analyst_for
from edacore.errors import EdaError, InputError
from edacore.problem.structure import Structure
from edacore.spaces.base import Space
from edacore.spaces.variables import Variables

# A subset's rows are far longer than its genomes, so they may have to be thinned.
_MOST_NUMBERS = 2**23


@dataclass
class Evidence:
    """Works out each objective's `Effects` when they are first asked for.

    Attributes:
        evaluated: gives genomes and their values. None, like `space`, in a result from a file.
        structure: the problem's terms, where the run saw them and so evaluated little in full.
        names: of the variables, where they are not the space's.
    """

    space: Space | None = None
    evaluated: Callable[[], Sequence[Any]] | None = None
    structure: Structure | None = None
    names: Sequence[Any] | None = None
    known: dict[int, Effects] = field(default_factory=dict)

    @property
    def variables(self) -> Sequence[Any]:
        """Their names."""
        return self.names or (Variables(self.space).names if self.space else ())

    def effects(self, objective: int) -> Effects:
        """Those on the objective of this number."""
        if objective not in self.known:
            self.known[objective] = self._work_out(objective)
        return self.known[objective]

    def _work_out(self, objective: int) -> Effects:
        from edacore.kernels.threads import single_blas_thread

        if self.space is None or self.evaluated is None:
            raise EdaError("this result file holds no importances or dependencies for that")
        (genomes, values), variables = self.evaluated(), Variables(self.space)
        columns = np.atleast_2d(values.T)
        if objective not in range(len(columns)):
            raise InputError(f"objective must be from 0 to {len(columns) - 1}, not {objective!r}")
        if not len(worked := np.flatnonzero(np.isfinite(columns[objective]))):
            raise EdaError("the run has no finished evaluation to learn from")
        worked = worked[:: -(-len(worked) * variables.size // _MOST_NUMBERS)]
        evaluations = variables.rows(genomes[worked]), columns[objective, worked]
        with single_blas_thread():  # so that the answer does not depend on the machine's cores
            return analyst_for(self.space).effects(*evaluations, variables, self.structure)

    def __getstate__(self) -> dict[str, Any]:
        evaluated = self.evaluated and list(self.evaluated()).copy
        return vars(self) | {
            "evaluated": evaluated,
            "structure": self.structure and replace(self.structure),
        }

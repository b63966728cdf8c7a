"""One solution of a result."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.outputs import Outputs
from edacore.result.containers import containers_of, restored, usual_containers
from edacore.spaces.base import Space


@dataclass(eq=False, repr=False)
class Solution:
    """A solution and its value. It unpacks as `x, value`.

    Attributes:
        space: None in a result read from a file, where `stored` is JSON data and not a genome.
        value: with several objectives a list. Under noise, the mean of `draws` evaluations.
        violation: by how much the constraints fail in all; 0 if it is feasible.
        labelled: the values behind `constraints` and `equalities`, as JSON data.
        containers: from a file, which lists in `stored` are arrays, tuples or lists.
    """

    space: Space | None
    stored: Any
    value: Any
    violation: float = 0.0
    draws: int = 1
    labelled: dict[str, Any] = field(default_factory=dict)
    containers: Any = None

    @classmethod
    def of_rows(
        cls, space: Space, genomes: Genomes, outputs: Outputs, draws: Array | None = None
    ) -> list["Solution"]:
        """One for each genome. `draws` counts the evaluations behind each row of means."""
        counts = [1] * len(genomes) if draws is None else draws.astype(int).tolist()
        values = outputs.values.tolist()
        for row in np.flatnonzero(outputs.residues).tolist():
            values[row] = outputs.value(row)
        rows = zip(genomes, values, outputs.violations.tolist(), counts, strict=True)
        solutions = [cls(space, *row) for row in rows]
        for row, solution in enumerate(solutions if outputs.columns.constrained else ()):
            solution.labelled = outputs.labelled(row)
        return solutions

    @property
    def x(self) -> Any:
        """As the objective gets it."""
        if self.space is not None:
            return self.space.decode(self.stored[None])[0]
        return restored(self.stored, self.containers)

    @property
    def constraints(self) -> Any:
        """The values of the inequalities: an array, or a dict if they were given by name."""
        return restored(self.labelled.get("constraints", []))

    @property
    def equalities(self) -> Any:
        """The values of the equalities: an array, or a dict if they were given by name."""
        return restored(self.labelled.get("equalities", []))

    def plain(self) -> Any:
        """`x` as JSON data."""
        return self.stored if self.space is None else self.space.plain(self.x)

    def unusual_containers(self) -> dict[str, Any]:
        """What a file needs beside `plain` to give `x` back, if anything."""
        plain = self.plain()
        containers = containers_of(self.x, plain)
        return {} if containers == usual_containers(plain) else {"containers": containers}

    def __iter__(self) -> Any:
        return iter((self.x, self.value))

    def __repr__(self) -> str:
        return f"Solution(x={self.x!r}, value={self.value!r})"

"""A problem as a run sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, cast

import numpy as np

from edacore.arrays import Array, Costs, Genomes
from edacore.components.capability import implements, offered_by
from edacore.objectives.functions import BuiltIn, Objective
from edacore.objectives.returns import Reader
from edacore.problem.graph import Distances
from edacore.problem.structure import Structure
from edacore.spaces.base import Space

T = TypeVar("T")
Direction = Literal["minimize", "maximize"]


@dataclass(frozen=True)
class Problem:
    """A space, a way to evaluate its solutions, and what else a search may know.

    Attributes:
        directions: in place of `direction`, for several objectives. Values then have a column each.
        evaluate: the values of a batch of genomes, which it must not change; or a tuple of
            values, constraint values and perhaps equality values, with a row for each genome.
        objective: a user's function, in place of `evaluate`. Both are None for ask/tell.
        repair: mends a batch of genomes in place. Every batch passes it before evaluation.
        valid: tells which of a batch of genomes may be evaluated at all.
        equality_tolerance: an equality holds within this of 0.
        optimum: a value that is proven unbeatable, and not read from a file. It ends a run.
        structure: the value as a sum of tables; offers "structure".
        distances: between variables; offers "distances". Those of `structure` by default.
        facts: typed objects that tell searches more, such as a tour's travel costs. Each offers
            the capabilities of its type.
        data: named arrays. Each offers its name.
        drawing: the arrays that results keep for reports. By default those of `data` that are
            named "coordinates" or end in "_edges". A function is called with the best solution.
        constrained: whether there are constraints of which `structure` knows nothing.
        costly: whether `evaluate` takes microseconds or more for a row, as code in Python does.
        noisy: whether values vary between evaluations. A run's `noisy` option sets it.
        noise: the standard deviation of Gaussian noise that the run adds to each value. The
            journal holds the values without it.
        least_gain: an improvement below this part of the value does not keep a run from stalling.
        details: further facts about a solution, as JSON data, for `result.details`.
        observe: gathers facts over a run. It gets what it last returned (None at first), and a
            batch of evaluated genomes with their costs. It changes none of them, and returns a
            value that a `State` can hold. `details` then gets the last as a second argument.
        solution_text: a solution in the field's own file format, for `--solution`.
    """

    space: Space
    direction: Direction = "minimize"
    evaluate: Callable[[Genomes], Array | tuple[Any, ...]] | None = None
    objective: Objective | None = None
    repair: Callable[[Genomes, np.random.Generator], None] | None = None
    optimum: float | None = None
    structure: Structure | None = None
    distances: Distances | None = None
    data: Mapping[str, Array] = field(default_factory=dict)
    directions: tuple[Direction, ...] = ()
    constrained: bool = False
    noisy: bool = False
    noise: float = 0.0
    least_gain: float = 1e-12
    details: Callable[..., dict[str, Any]] | None = None
    observe: Callable[[Any, Genomes, Costs], Any] | None = None
    solution_text: Callable[[Any], str] | None = None
    facts: tuple[object, ...] = ()
    drawing: Mapping[str, Array | Callable[[Any], Array]] = field(default_factory=dict)
    valid: Callable[[Genomes], Array] | None = None
    equality_tolerance: float = 1e-4
    costly: bool = False

    def __post_init__(self) -> None:
        drawn = {k: v for k, v in self.data.items() if k == "coordinates" or k.endswith("_edges")}
        object.__setattr__(self, "drawing", self.drawing or drawn)
        if self.distances is None and self.structure is not None:
            object.__setattr__(self, "distances", self.structure)

    @property
    def is_users_own(self) -> bool:
        """Whether the user's code gives the values, so that each may be slow or noisy."""
        return self.evaluate is None

    @property
    def objectives(self) -> int:
        """How many values a solution has."""
        return len(self.directions) or 1

    @property
    def value_shape(self) -> tuple[int, ...]:
        """The shape of one solution's value."""
        return (len(self.directions),) if self.directions else ()

    @property
    def signs(self) -> Any:
        """`sign`, or with several objectives an array of them."""
        return (
            np.where(np.array(self.directions) == "minimize", 1.0, -1.0)
            if self.directions
            else self.sign
        )

    @property
    def sign(self) -> float:
        """The factor that turns values into costs."""
        return 1.0 if self.direction == "minimize" else -1.0

    @property
    def offers(self) -> set[str]:
        """The names of its capabilities."""
        known = {"structure": self.structure, "distances": self.distances, **self.data}
        named = {name for name, value in known.items() if value is not None}
        return named.union(offered_by(*map(type, self.facts)))

    def has(self, kind: type) -> bool:
        """Whether one of its `facts` has this capability."""
        return any(implements(type(fact), kind) for fact in self.facts)

    def fact(self, kind: type[T]) -> T:
        """The fact with this capability. A part that calls this lists `kind` in its `needs`."""
        return next(cast(T, fact) for fact in self.facts if implements(type(fact), kind))

    def callable_objective(self) -> Objective | None:
        """What gives the outputs of genomes: `evaluate`, or else `objective`. None for ask/tell."""
        if self.evaluate is None:
            return self.objective
        return BuiltIn(self.space, self.evaluate, Reader(self.objectives, self.equality_tolerance))

    def as_black_box(self) -> Problem:
        """The same problem, with nothing but its values to go by."""
        return replace(self, structure=None, distances=None, data={}, facts=())

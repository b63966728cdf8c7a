"""The contract of a representation."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError

from edacore.components.base import Component
from edacore.components.messages import explain
from edacore.errors import InputError
from edacore.population import Array, Genomes

T = TypeVar("T")

Size = Annotated[int, Field(ge=1, le=2**40)]
# Lets a field take numpy arrays and scalars.
FromNumpy = BeforeValidator(lambda value: value.tolist() if hasattr(value, "tolist") else value)


class Space(Component):
    """Says how solutions are stored (genomes: one row each) and how an objective sees them."""

    kind: ClassVar[str] = "representation"
    # The key under which presets and components find it.
    family: ClassVar[str]
    # The fields that the constructor takes by position.
    positional: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any, **options: Any) -> None:
        title = type(self).__name__
        if len(args) > len(self.positional):
            raise TypeError(f"{title} takes by position only: {', '.join(self.positional)}")
        try:
            super().__init__(**dict(zip(self.positional, args, strict=False)), **options)
        except ValidationError as error:
            raise explain(error, title) from None

    # Configs bypass this constructor, so that their errors keep the config path.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of columns in a genome."""

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]: ...

    @abstractmethod
    def random(self, count: int, rng: np.random.Generator) -> Genomes:
        """Genomes drawn without any knowledge of the problem."""

    @abstractmethod
    def decode(self, genomes: Genomes) -> Any:
        """A sequence of solutions for the objective, sharing no memory with `genomes`."""

    @abstractmethod
    def encode(self, solutions: Any) -> Genomes:
        """The inverse of `decode`, also from `plain` forms. Raises `InputError` on a stray."""

    def repair(self, genomes: Genomes, rng: np.random.Generator) -> None:
        """Restore the space's invariant in place. Every batch passes this before evaluation."""

    def canonical(self, genomes: Genomes) -> Genomes:
        """The rows in a form in which two that decode to one solution are equal."""
        return genomes

    def is_one(self, given: Any) -> bool:
        """Whether a user has given one solution, rather than a sequence of them."""
        if isinstance(given, Mapping | str) or not hasattr(given, "__getitem__"):
            return True
        if hasattr(given, "to_numpy"):  # pandas indexes by label
            given = given.to_numpy()
        return len(given) > 0 and isinstance(given[0], int | float | np.number | np.bool_)

    def plain(self, solution: Any) -> Any:
        """One solution as JSON data."""
        return solution.tolist() if hasattr(solution, "tolist") else solution

    @property
    def spans(self) -> Array:
        """For distances: each ordered column's range, and 0 where values only match or differ."""
        return np.zeros(self.width)

    @property
    def variables(self) -> range | list[str]:
        """What the user calls the variables."""
        return range(self.width)

    @property
    def volume(self) -> float:
        """The number of distinct solutions, or infinity if they are too many to try."""
        return np.inf

    def empty(self, count: int = 0) -> Genomes:
        return np.empty((count, self.width), self.dtype)

    def _matrix(self, solutions: Any, allowed: Callable[[Array], Array], rule: str) -> Array:
        """`solutions` as a matrix of numbers, each of which is `allowed`."""
        try:
            matrix = np.asarray(solutions)
        except ValueError:
            raise InputError(f"each solution must have {self.width} numbers") from None
        if len(matrix) == 0:
            return np.empty((0, self.width))
        if matrix.dtype.kind not in "biuf" or matrix.shape[1:] != (self.width,):
            raise InputError(f"a solution must be {self.width} numbers, not {matrix[0]!r}")
        for row, column in np.argwhere(~allowed(matrix))[:1]:
            found = matrix[row, column]
            raise InputError(f"solution {row}, variable {column}: {found} is not {rule}")
        return matrix


def bounded_width(low: Any, high: Any, size: int | None) -> int:
    """The number of variables that these bounds describe. Raises if they disagree."""
    lengths = {len(bound) for bound in (low, high) if isinstance(bound, tuple)}
    lengths |= {size} if size else set()
    if len(lengths) > 1 or 0 in lengths:
        raise ValueError(f"low, high and size must agree on one length, not {sorted(lengths)}")
    for variable in np.flatnonzero(np.greater(low, high))[:1]:
        raise ValueError(f"low is above high for variable {variable}")
    return lengths.pop() if lengths else 1

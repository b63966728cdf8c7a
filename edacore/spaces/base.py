"""The contract of a representation."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from edacore.arrays import Array, Genomes
from edacore.components.base import Component
from edacore.components.messages import explain
from edacore.errors import InputError, unknown
from edacore.spaces.shorthand import spelled_out
from edacore.spaces.strays import screening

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

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        if "encode" in vars(cls) and "repair" not in vars(cls):
            cls.repair = screening(cls.repair)  # type: ignore[method-assign, assignment]

    @model_validator(mode="wrap")
    @classmethod
    def _spell_out(cls, value: Any, handler: Any) -> Any:
        return handler(spelled_out(value) if cls is Space else value)

    def __eq__(self, other: object) -> bool:
        # pydantic's own would also compare cached arrays.
        return type(other) is type(self) and dict(self) == dict(other)

    def __hash__(self) -> int:
        return hash((type(self), self.width))

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of columns in a genome."""

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]:
        """The type of a genome's entries."""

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
        """Restore the space's invariant in place. Every batch passes this before evaluation.

        A class that writes `encode` and not this gets a slow one, which replaces whatever its
        `encode` refuses. If models cannot make a stray, say `repair = Space.repair`.
        """

    @property
    def has_invariant(self) -> bool:
        """Whether `repair` may change a genome whose columns are each within their range."""
        return type(self).repair is not Space.repair

    def canonical(self, genomes: Genomes) -> Genomes:
        """The rows in a form in which two that decode to one solution are equal."""
        return genomes

    def active_columns(self, genomes: Genomes) -> Array:
        """A mask in the shape of `genomes`: the entries that the objective sees."""
        return np.ones(genomes.shape, bool)

    def imputed(self, genomes: Genomes, rng: np.random.Generator) -> Genomes:
        """The rows for a model to learn from: inactive entries are copies of active ones."""
        return genomes

    def neighbours(
        self,
        genomes: Genomes,
        rng: np.random.Generator,
        move: str | None = None,
        reach: float = 0.0,
    ) -> Genomes:
        """New valid genomes, each one random move from its row of `genomes`.

        Args:
            move: one of `move_kinds`. By default each row draws one by `move_weights`.
            reach: the mean length of a step as a share of its range, and in an ordering the
                greatest distance as a share of its length. 0 draws from all lengths.
        """
        moved, kinds = genomes.copy(), self.move_kinds
        if move is not None and move not in kinds:
            raise InputError(unknown("move", move, kinds))
        if move is not None or len(kinds) == 1:
            self.vary(moved, move or kinds[0], reach, rng)
        elif kinds:
            weights = self.move_weights(genomes).cumsum(axis=1)
            picks = (weights > rng.random((len(moved), 1)) * weights[:, -1:]).argmax(axis=1)
            for pick in sorted(set(picks.tolist())):
                part = moved[picks == pick]
                self.vary(part, kinds[pick], reach, rng)
                moved[picks == pick] = part
        self.repair(moved, rng)
        return moved

    @property
    def move_kinds(self) -> tuple[str, ...]:
        """The names of the moves that `vary` makes; none if the space holds one solution."""
        return ("change",)

    def move_weights(self, genomes: Genomes) -> Array:
        """For each row, how often to draw each of `move_kinds`; 0 if it would change nothing."""
        return np.ones((len(genomes), len(self.move_kinds)))

    def vary(self, genomes: Genomes, move: str, reach: float, rng: np.random.Generator) -> None:
        """Make a random move of this kind in each row, in place. See `neighbours`.

        By default one column is copied from a random genome.
        """
        donors, rows = self.random(len(genomes), rng), np.arange(len(genomes))
        columns = (rng.random(genomes.shape) * (donors != genomes)).argmax(axis=1)
        genomes[rows, columns] = donors[rows, columns]

    @property
    def is_scalar(self) -> bool:
        """Whether a solution is a row of one number, which a `Mixed` space gives as a number."""
        return False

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

    def upgraded(self, plain: Any) -> Any:
        """Today's `plain` form of a solution that a file of any release holds."""
        return plain

    @property
    def lows(self) -> Array:
        """Where each ordered column's range starts."""
        return np.zeros(self.width)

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
        """Room for `count` genomes."""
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
        if matrix.dtype.kind == "f":  # or the bounds would be rounded to its precision
            matrix = matrix.astype(np.float64, copy=False)
        for row, column in np.argwhere(~allowed(matrix))[:1]:
            found = matrix[row, column]
            raise InputError(f"solution {row}, variable {column}: {found} is not {rule}")
        return matrix


def compiled(rng: np.random.Generator) -> tuple[Any, np.uint64]:
    """The module `moves`, which imports numba and so loads late, and a key for its draws."""
    return _moves(), np.uint64(rng.bit_generator.random_raw())


@cache
def _moves() -> Any:
    return import_module("edacore.spaces.moves")


def bounded_width(low: Any, high: Any, size: int | None) -> int:
    """The number of variables that these bounds describe. Raises if they disagree."""
    lengths = {len(bound) for bound in (low, high) if isinstance(bound, tuple)}
    lengths |= {size} if size else set()
    if len(lengths) > 1 or 0 in lengths:
        raise ValueError(f"low, high and size must agree on one length, not {sorted(lengths)}")
    for variable in np.flatnonzero(np.greater(low, high))[:1]:
        raise ValueError(f"low is above high for variable {variable}")
    return lengths.pop() if lengths else 1

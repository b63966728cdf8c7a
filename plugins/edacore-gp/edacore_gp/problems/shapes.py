"""Problems that score a tree's shape and symbols, and never run it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, Genomes, Problem, ProblemSpec
from edacore.kernels import jit
from edacore_gp.kernels.trees import find_ends
from edacore_gp.spaces.programs import Programs
from edacore_gp.spaces.symbols import ARITY

_FULL_BONUS, _PARTIAL_BONUS, _PENALTY, _COMPLETE_BONUS = 2.0, 1.0, 1 / 3, 2.0


# Run as programs, these trees give the nested tuple of their leaves.
def A(a: Any) -> Any:
    """The royal tree's function of level 1."""
    return (a,)


def B(a: Any, b: Any) -> Any:
    """The royal tree's function of level 2."""
    return a, b


def C(a: Any, b: Any, c: Any) -> Any:
    """The royal tree's function of level 3."""
    return a, b, c


def D(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The royal tree's function of level 4."""
    return a, b, c, d


def E(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    """The royal tree's function of level 5."""
    return a, b, c, d, e


def join(left: Any, right: Any) -> Any:
    """The trap's only function."""
    return left, right


_LEVELS: tuple[Callable[..., Any], ...] = A, B, C, D, E


class RoyalTree(ProblemSpec):
    """Maximise the royal tree's score: a function is perfect over perfect ones of the level below.

    Punch, Zongker and Goodman (1996). The function of level k takes k arguments.
    """

    level: int = Field(
        4, ge=1, le=len(_LEVELS), description="The highest function: 1 is A, 5 is E."
    )

    def build(self) -> Problem:
        size, optimum = 1, 1.0
        for level in range(1, self.level + 1):
            size, optimum = 1 + level * size, _COMPLETE_BONUS * level * _FULL_BONUS * optimum
        space = Programs(_LEVELS[: self.level], max_size=2 * size, max_depth=self.level + 1)

        def evaluate(genomes: Genomes) -> Array:
            values, ends = np.empty(len(genomes)), np.empty(space.max_size, np.int64)
            _royal(genomes, space.tables.symbols, ends, np.empty((2, space.max_size)), values)
            return values

        return Problem(space, "maximize", evaluate, optimum=optimum)


@jit(_nrt=False)
def _royal(genomes: Genomes, symbols: Array, ends: Array, room: Array, values: Array) -> None:
    """Score each tree from its leaves up. `room` holds each node's score and if it is perfect."""
    scores, perfect = room[0], room[1]
    for row in range(len(genomes)):
        genome = genomes[row]
        for node in range(find_ends(genome, symbols, ends) - 1, -1, -1):
            level, score, complete, child = symbols[int(genome[node]), ARITY], 0.0, True, node + 1
            for _ in range(level):
                right = symbols[int(genome[child]), ARITY] == level - 1
                bonus = _FULL_BONUS if perfect[child] else _PARTIAL_BONUS
                score += scores[child] * (bonus if right else _PENALTY)
                complete, child = complete and right and perfect[child] > 0, ends[child]
            perfect[node] = complete
            scores[node] = score * (_COMPLETE_BONUS if complete else 1) if level else 1.0
        values[row] = scores[0]


class TreeTrap(ProblemSpec):
    """Maximise deceptive traps over the leaves of a binary tree, taken from the left.

    Each group of `order` leaves scores `order` if all are `one`, and otherwise one less than its
    number of `zero` leaves. A group that the tree is too small to complete scores nothing.
    """

    size: int = Field(16, ge=2, le=1024, description="The leaves of the full tree: a power of 2.")
    order: int = Field(4, ge=2, description="The leaves in one trap.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.size.bit_count() != 1 or self.size % self.order:
            raise ValueError("size must be a power of 2, and a multiple of order")
        return self

    def build(self) -> Problem:
        depth = self.size.bit_length()
        space = Programs([join], ["zero", "one"], max_size=2 * self.size - 1, max_depth=depth)

        def evaluate(genomes: Genomes) -> Array:
            symbols = genomes[:, : space.max_size]
            is_leaf = symbols >= space.codes["zero"]
            leaves = np.full((len(genomes), self.size), np.nan)
            slots = np.nonzero(is_leaf)[0], is_leaf.cumsum(axis=1)[is_leaf] - 1
            leaves[slots] = symbols[is_leaf] == space.codes["one"]
            ones = leaves.reshape(len(genomes), -1, self.order).sum(axis=2)
            values: Array = np.nansum(
                np.where(ones == self.order, ones, self.order - 1 - ones), axis=1
            )
            return values

        return Problem(space, "maximize", evaluate, optimum=float(self.size))

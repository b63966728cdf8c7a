"""Seeding: prior knowledge in the first population."""

import math
from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from edacore import (
    Context,
    Function,
    Genomes,
    InputError,
    Problem,
    Seeding,
    Space,
    Unfit,
    load_function,
)

_VECTORS = ("binary", "categorical", "integer", "real", "mixed")

Solutions = Annotated[
    list[Any],
    BeforeValidator(lambda given: _plain(given)),
    Field(min_length=1, description="A list of solutions."),
]


def _plain(given: Any) -> Any:
    """Lists, which a saved config can hold."""
    if isinstance(given, list | tuple):
        return [_plain(each) for each in given]
    return given.tolist() if hasattr(given, "tolist") else given


class _Share(Seeding):
    fraction: float = Field(0.1, gt=0, le=1, description="The part of the population it makes.")
    mutation: float = Field(
        0.0, ge=0, le=1, description="The chance that a seed's variable is drawn at random."
    )

    @abstractmethod
    def seeds(self, drawn: Genomes, context: Context) -> Genomes:
        """As many as were drawn at random."""

    def check(self, problem: Problem) -> None:
        if self.mutation and problem.space.family not in _VECTORS:
            raise Unfit(f"mutation does not work on a {problem.space.family} space")

    def seed(self, genomes: Genomes, context: Context) -> None:
        drawn = genomes[: math.ceil(self.fraction * len(genomes))]
        seeds = self.seeds(drawn, context)
        if self.mutation:
            seeds = np.where(context.rng.random(drawn.shape) < self.mutation, drawn, seeds)
        drawn[:] = seeds


class GivenSolutions(_Share):
    """Copies of given solutions, in turn."""

    solutions: Solutions

    def check(self, problem: Problem) -> None:
        super().check(problem)
        _encoded(self.solutions, problem.space, "solutions")

    def seeds(self, drawn: Genomes, context: Context) -> Genomes:
        return context.space.encode(self.solutions).take(range(len(drawn)), axis=0, mode="wrap")


class Heuristic(_Share):
    """Solutions from your own function of a numpy random generator."""

    function: Function = Field(description='Gives one solution. Or "file.py:function".')

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not callable(load_function(self.function)):
            raise Unfit("function must be given")

    def seeds(self, drawn: Genomes, context: Context) -> Genomes:
        function = context.derived("heuristic", lambda: load_function(self.function))
        made = [function(context.rng) for _ in drawn]
        return _encoded(made, context.space, "algorithm.seeding.function")


class SmallerInstances(_Share):
    """Solutions of smaller instances, filled up to the full length. After Sastry (2001)."""

    spaces = ("binary", "categorical", "integer", "real")

    solutions: Solutions
    fill: Literal["random", "repeat"] = Field(
        "random", description="What follows a solution: random values, or further solutions."
    )

    def check(self, problem: Problem) -> None:
        space = problem.space
        for index, piece in enumerate(self.solutions):
            if not isinstance(piece, list) or not 0 < len(piece) <= space.width:
                raise Unfit(f"solutions[{index}] must be a list of 1 to {space.width} values")
        rng = np.random.default_rng(0)
        self._filled(space.random(len(self.solutions), rng), space, rng)

    def seeds(self, drawn: Genomes, context: Context) -> Genomes:
        return self._filled(drawn, context.space, context.rng)

    def _filled(self, drawn: Genomes, space: Space, rng: np.random.Generator) -> Genomes:
        rows = []
        for index, rest in enumerate(space.decode(drawn)):
            row = list(self.solutions[index % len(self.solutions)])
            while self.fill == "repeat" and len(row) < space.width:
                row += self.solutions[rng.integers(len(self.solutions))]
            rows.append([*row[: space.width], *rest[len(row) :]])
        return _encoded(rows, space, "solutions")


def _encoded(solutions: list[Any], space: Space, source: str) -> Genomes:
    try:
        return space.encode(solutions)
    except InputError as error:
        raise Unfit(f"{source}: {error}") from None

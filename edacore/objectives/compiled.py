"""Calls a numba-compiled objective without Python between solutions."""

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from edacore.objectives.functions import Objective, Outcome
from edacore.population import Array, Genomes


class Compiled(Objective):
    def compile(self) -> None:
        self(self.space.empty())

    def __call__(self, genomes: Genomes, deadline: float = math.inf) -> Outcome:
        solutions = self.space.decode(genomes)
        values, finished = np.empty(len(genomes)), np.zeros(1, np.int64)
        try:
            loop = _loop(self.function, solutions.dtype) if hasattr(solutions, "dtype") else None
            if loop is None:
                return super().__call__(genomes, deadline)
            loop(solutions, values, finished)
        except BaseException as error:
            return Outcome(values[: finished[0]], None, error)
        return Outcome(values)


@cache
def _loop(function: Any, dtype: np.dtype[Any]) -> Any:
    """None if the function returns anything but a number, which Python then has to read."""

    def each_row(solutions: Array, values: Array, finished: Array) -> None:
        for row in range(len(values)):
            values[row] = function(solutions[row])
            finished[0] = row + 1

    signature = (numba.from_dtype(dtype)[:, ::1], numba.float64[::1], numba.int64[::1])
    try:
        return numba.njit(signature, nogil=True)(each_row)
    except numba.TypingError:
        return None

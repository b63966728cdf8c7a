"""Calls a numba-compiled objective without Python between solutions."""

import math
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.np.numpy_support import as_dtype

from edacore.arrays import Array, Genomes
from edacore.objectives.functions import Objective, Outcome
from edacore.outputs import Outputs


class Compiled(Objective):
    """A jitted function of one solution."""

    def compile(self) -> None:
        self(self.space.empty())

    def __call__(self, genomes: Genomes, deadline: float = math.inf) -> Outcome:
        solutions = self.space.decode(genomes)
        loop, dtype = _loop(self.function, getattr(solutions, "dtype", None))
        if loop is None:
            return super().__call__(genomes, deadline)
        values, finished = np.empty(len(genomes), dtype), np.zeros(1, np.int64)
        try:
            loop(solutions, values, finished)
        except BaseException as error:
            return Outcome(Outputs.of(values[: finished[0]]), error)
        return Outcome(Outputs.of(values))


@cache
def _loop(function: Any, dtype: np.dtype[Any] | None) -> tuple[Any, Any]:
    """The loop and its values' type; None where Python has to call and read the function."""

    def each_row(solutions: Array, values: Array, finished: Array) -> None:
        for row in range(len(values)):
            values[row] = function(solutions[row])
            finished[0] = row + 1

    if dtype is None or dtype.kind not in "biuf":
        return None, None
    entry = numba.from_dtype(dtype)
    try:
        call = function.typingctx.resolve_function_type(numba.typeof(function), (entry[::1],), {})
        # Integers stay so, as a float would round the huge ones.
        whole = isinstance(getattr(call, "return_type", None), numba.types.Integer)
        value = call.return_type if whole else numba.float64
        signature = (entry[:, ::1], value[::1], numba.int64[::1])
        return numba.njit(signature, nogil=True)(each_row), as_dtype(value)
    except numba.TypingError:
        return None, None

"""The arrays over which components meet."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

# Any numpy array.
Array: TypeAlias = NDArray[Any]
# One solution a row, C-contiguous, in the space's own dtype.
Genomes: TypeAlias = NDArray[Any]
# The order of solutions, as the run's ranking gives it: lower is better, none is NaN, and a failure
# is infinite. A feasible solution's cost is its value, negated when maximising.
Costs: TypeAlias = NDArray[np.float64]
# Work that needs the objective: it yields genomes and is sent their costs.
Steps: TypeAlias = Generator[Genomes, Costs, T]

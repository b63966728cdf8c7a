"""An objective declared as a sum of subfunctions over small sets of discrete variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.components.capability import capability
from edacore.kernels.compiler import jit
from edacore.kernels.lanes import LANES, Couplings
from edacore.kernels.threads import parallel_for
from edacore.memory import require_memory
from edacore.problem.graph import Graph
from edacore.problem.quadratic import Quadratic, sum_couplings

# Sums of whole numbers are exact below this. Of any other sum, this part may be rounding.
_LARGEST_EXACT, _ROUNDING = 2.0**50, 2.0**-46


class Incidence(NamedTuple):
    """Variable `v` is in `terms[starts[v]:starts[v + 1]]`, with these strides."""

    starts: Array
    terms: Array
    strides: Array


@capability
@dataclass(frozen=True)
class Structure:
    """Term `t` is worth `table[origins[t] + sum(strides[s] * x[variables[s]])]`.

    The sum runs over `s` in `range(starts[t], starts[t + 1])`, in which no variable repeats.
    Strides of 1, 2, 4, ... index a full table. Strides of 1 and -1 count ones or true literals,
    so a trap or a clause of k variables needs only k + 1 entries. Terms may share entries.

    As `Distances`, it gives shortest paths between variables, where sharing a term is one step.
    """

    alphabet: Array
    starts: Array
    variables: Array
    strides: Array
    origins: Array
    table: Array

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            dtype = np.float64 if name == "table" else np.int64
            object.__setattr__(self, name, np.array(value, dtype=dtype).ravel())

    @classmethod
    def from_tables(
        cls, alphabet: Array, scopes: Sequence[Sequence[int]], tables: Sequence[Array]
    ) -> "Structure":
        """Term `t` is worth `tables[t][tuple(x[scopes[t]])]`."""
        strides = [np.cumprod([1, *table.shape[:0:-1]])[::-1] for table in tables]
        return cls(
            alphabet,
            np.cumsum([0, *map(len, scopes)]),
            np.concatenate(scopes),
            np.concatenate(strides),
            np.cumsum([0, *(table.size for table in tables)])[:-1],
            np.concatenate([table.ravel() for table in tables]),
        )

    @classmethod
    def regular(
        cls, alphabet: Array, scopes: Array, strides: Array, origins: Array, table: Array
    ) -> "Structure":
        """Terms of one order, a row of `scopes` each. `strides` and `origins` broadcast."""
        terms, order = scopes.shape
        strides, origins = np.broadcast_to(strides, scopes.shape), np.broadcast_to(origins, terms)
        return cls(alphabet, np.arange(terms + 1) * order, scopes, strides, origins, table)

    def evaluate(self, genomes: Genomes) -> Array:
        """The value of each genome."""
        if len(genomes) >= LANES // 4 and self._is_whole_quadratic:
            assert self.quadratic is not None and self.couplings is not None
            return sum_couplings(genomes, self.couplings) + self.quadratic.constant
        values = np.empty(len(genomes))
        terms = self.starts, self.variables, self.strides, self.origins, self.table
        parallel_for(_sum_terms, len(genomes), genomes, *terms, values, item_ns=len(self.variables))
        return values

    @cached_property
    def couplings(self) -> Couplings | None:
        """`quadratic` in the form that kernels take."""
        return self.quadratic.couplings() if self.quadratic else None

    @cached_property
    def _is_whole_quadratic(self) -> bool:
        """Only sums of integers come out the same in any order."""
        small = self.couplings is not None and self.couplings.weights.dtype.kind == "i"
        return (
            small and not (self.table % 1).any() and bool(np.abs(self.table).max(initial=0) < 2**24)
        )

    @cached_property
    def incidence(self) -> Incidence:
        """The terms in which each variable occurs."""
        order = np.argsort(self.variables, kind="stable")
        terms = np.repeat(np.arange(len(self.origins)), np.diff(self.starts))
        starts = np.searchsorted(self.variables[order], np.arange(len(self.alphabet) + 1))
        return Incidence(starts, terms[order], self.strides[order])

    @cached_property
    def graph(self) -> Graph:
        """The interaction graph: variables that share a term are neighbours."""
        return interaction_graph(len(self.alphabet), self.starts, self.variables)

    def within(self, threshold: float) -> Graph:
        """See `Distances`."""
        return self.graph.within(threshold)

    def matrix(self) -> Array:
        """See `Distances`."""
        return self.graph.matrix()

    @property
    def quadratic(self) -> Quadratic | None:
        """The same function as a polynomial, if no term has more than two bits.

        None, too, if rounding in the sums of its largest coefficients could hide its smallest.
        """
        return self._polynomial[0]

    @property
    def rounding(self) -> float:
        """The most that `quadratic` errs in the gain of a flip. It is 0 for whole numbers."""
        return self._polynomial[1]

    @cached_property
    def _polynomial(self) -> tuple[Quadratic | None, float]:
        orders = np.diff(self.starts)
        if (self.alphabet != 2).any() or (orders > 2).any() or (orders < 1).any():
            return None, 0.0
        first, last, pair = self.starts[:-1], self.starts[1:] - 1, orders == 2
        u, v, size = self.variables[first], self.variables[last], len(self.alphabet)
        step_u, step_v = self.strides[first], self.strides[last] * pair
        neither, only_u, only_v, both = (
            self.table[self.origins + step] for step in (0, step_u, step_v, step_u + step_v)
        )
        by_u, by_v, by_v_after_u = only_u - neither, only_v - neither, both - only_u
        changes = np.abs([by_u, by_v, by_v_after_u, both - only_v])
        reach = np.bincount(np.append(u, v), np.tile(changes.sum(axis=0), 2), size).max()
        is_exact = reach < _LARGEST_EXACT and (changes == np.rint(changes)).all()
        rounding = 0.0 if is_exact else float(_ROUNDING * reach)
        if not is_exact and not changes.min(initial=np.inf, where=changes > 0) > 4 * rounding:
            return None, 0.0
        graph, linear = self.graph, np.bincount(u, by_u, size) + np.bincount(v, by_v, size)
        keys = np.concatenate([(u * size + v)[pair], (v * size + u)[pair]])
        slots = np.searchsorted(graph.sources * size + graph.neighbours, keys)
        weights = np.bincount(slots, np.tile((by_v_after_u - by_v)[pair], 2), len(graph.neighbours))
        form = Quadratic(float(neither.sum()), linear.astype(float), graph, weights.astype(float))
        return form, rounding


def interaction_graph(size: int, starts: Array, variables: Array) -> Graph:
    """Joins the variables of each term `t`: `variables[starts[t]:starts[t + 1]]`."""
    orders = np.diff(starts)
    require_memory(50 * (orders.astype(float) ** 2).sum(), "the interaction graph")
    edges = [np.empty((0, 2), np.int64)]
    for order in np.flatnonzero(np.bincount(orders)).tolist():
        scopes = variables[starts[:-1][orders == order, None] + np.arange(order)]
        edges.append(scopes[:, np.transpose(np.triu_indices(order, 1))].reshape(-1, 2))
    return Graph.from_edges(size, np.concatenate(edges))


@jit
def _sum_terms(
    start: int,
    stop: int,
    genomes: Genomes,
    starts: Array,
    variables: Array,
    strides: Array,
    origins: Array,
    table: Array,
    values: Array,
) -> None:
    # Unsigned indices spare numba's test for negative ones.
    for row in range(start, stop):
        total = 0.0
        for term in range(len(origins)):
            index = origins[term]
            for slot in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                index += strides[slot] * genomes[row, np.uint64(variables[slot])]
            total += table[np.uint64(index)]
        values[row] = total

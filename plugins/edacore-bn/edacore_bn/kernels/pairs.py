"""The pairs of variables that a model may connect, and what each pair shares."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Context, Graph, require_memory
from edacore.kernels import Word, inline, jit
from edacore_bn.kernels.entropies import Entropies
from edacore_shared.kernels.heap import heap_item, heap_key

# The gain of a pair that can no longer be connected.
NEVER = np.float32(-np.inf)
# A smaller gain, in nats, is rounding.
NEGLIGIBLE = 1e-9
_BYTES_A_PAIR = 32


class Pairs(NamedTuple):
    """Values for the pairs of variable `v` lie at `starts[v]:starts[v + 1]`, one for each partner.

    If it `is_complete`, all variables share one list of partners that includes themselves, so
    values form a matrix. Otherwise `partners` lines up with the values.
    """

    starts: Array
    partners: Array
    is_complete: bool

    @classmethod
    def along(cls, graph: Graph) -> "Pairs":
        """The graph's edges, from both ends."""
        return cls(graph.starts, graph.neighbours, False)

    @property
    def size(self) -> int:
        """The number of variables."""
        return len(self.starts) - 1

    def ends(self, values: Array) -> tuple[Array, Array]:
        """A value by variable at each pair's own end and at its partner's, for broadcasting."""
        if self.is_complete:
            return values[:, None], values[self.partners]
        return values.repeat(np.diff(self.starts)), values[self.partners]

    def listed(self) -> tuple[Array, Array]:
        """Each pair's variable and partner."""
        own, partners = np.broadcast_arrays(*self.ends(np.arange(self.size, dtype=np.int32)))
        return own.flatten(), partners.flatten()


def candidates(context: Context) -> Pairs:
    """The pairs that the run's restrictions allow."""
    if context.allowed is not None:
        return Pairs.along(context.allowed)

    def all_pairs() -> Pairs:
        size = context.space.width
        require_memory(
            _BYTES_A_PAIR * size**2, f"a model of {size:,} variables with no restriction"
        )
        return Pairs(np.arange(size + 1) * size, np.arange(size, dtype=np.int32), True)

    return context.derived("pairs", all_pairs)


@inline
def span(pairs: Pairs, variable: Word) -> slice:
    """Where the values of a variable's pairs lie."""
    return slice(pairs.starts[variable], pairs.starts[variable + 1])


@inline
def partner_span(pairs: Pairs, variable: Word) -> slice:
    """Where a variable's partners lie."""
    shift = pairs.starts[variable] if pairs.is_complete else 0
    return slice(pairs.starts[variable] - shift, pairs.starts[variable + 1] - shift)


@inline
def best_of(gains: Array) -> tuple[Word, Word]:
    """The index and size of the largest of some float32 gains, or a size of 0 if none counts."""
    key = 0
    for i in range(np.uint64(len(gains))):
        key = max(key, heap_key(gains[i], np.int64(i)))
    position = heap_item(key)
    return position, gains[position] if key and gains[position] > NEGLIGIBLE else np.float32(0)


def joint_entropies(entropies: Entropies, pairs: Pairs) -> Array:
    """The joint entropy of each pair."""
    return entropies.matrix().ravel() if pairs.is_complete else entropies.of_pairs(*pairs.listed())


def information(single: Array, joint: Array, pairs: Pairs) -> Array:
    """Turn the pairs' joint entropies into mutual information; 0 for a variable with itself."""
    _subtract_from_singles(pairs, single, joint)
    return joint


@jit(_nrt=False)
def _subtract_from_singles(pairs: Pairs, single: Array, joint: Array) -> None:
    for variable in range(len(single)):
        own, partners = joint[span(pairs, variable)], pairs.partners[partner_span(pairs, variable)]
        for i in range(np.uint64(len(own))):
            own[i] = single[variable] + single[np.uint64(partners[i])] - own[i]
        if pairs.is_complete:
            own[variable] = 0

"""The small sets of variables that a model ties together."""

from collections import defaultdict
from typing import NamedTuple, cast

import numpy as np

from edacore import (
    Array,
    Context,
    Discrete,
    Distribution,
    LinkageSets,
    ParentConditionals,
    implements,
)
from edacore_bn.alphabets import MOST_TRIED


class Families(NamedTuple):
    """If `conditional`, each scope is a variable's parents and then itself, children first."""

    alphabet: Array
    scopes: list[list[int]]
    conditional: bool

    @classmethod
    def of(cls, distribution: Distribution, context: Context) -> "Families":
        """A distribution's linkage sets; or each variable with its parents or neighbours."""
        assert isinstance(context.space, Discrete)
        alphabet = context.space.alphabet
        values = alphabet.tolist()
        is_network = implements(type(distribution), ParentConditionals)
        if implements(type(distribution), LinkageSets) and not is_network:
            sets = (group.tolist() for group in cast(LinkageSets, distribution).linkage_sets())
            return cls(alphabet, [piece for each in sets for piece in _pieces(each, values)], False)
        pairs = dependencies(distribution)
        if not distribution.directed:
            pairs = np.concatenate([pairs, pairs[:, ::-1]])
        members = [{child: None} for child in range(len(values))]
        for parent, child in pairs.tolist():
            members[child][parent] = None
        # Where a family is too large, the parents that were added last are left out.
        order = getattr(distribution, "order", range(len(values)))[::-1]
        scopes = [_pieces(list(members[child]), values)[0][::-1] for child in order]
        return cls(alphabet, scopes, distribution.directed)

    def maximal(self) -> "Families":
        """Those that lie within no other, as plain sets."""
        kept, holding = [], defaultdict[int, list[set[int]]](list)
        for scope in sorted(self.scopes, key=len, reverse=True):
            members = set(scope)
            if not any(members <= other for other in holding[scope[0]]):
                kept.append(scope)
                for variable in scope:
                    holding[variable].append(members)
        return Families(self.alphabet, kept, False)

    def configurations(self, scope: list[int]) -> Array:
        """A row for each cell of the scope's table."""
        return np.indices(self.alphabet[scope].tolist()).reshape(len(scope), -1).T


def dependencies(distribution: Distribution) -> Array:
    """Rows (parent, child): one for each split of a decision tree, or else for each edge."""
    return np.asarray(getattr(distribution, "splits", distribution.edges)())


def _pieces(variables: list[int], values: list[int]) -> list[list[int]]:
    pieces: list[list[int]] = []
    cells = MOST_TRIED + 1
    for variable in variables:
        cells *= values[variable]
        if cells > MOST_TRIED:
            pieces.append([])
            cells = values[variable]
        pieces[-1].append(variable)
    return pieces

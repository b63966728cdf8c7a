"""Follows the terms of a `Structure` while one solution changes."""

from typing import NamedTuple

import numpy as np

from edacore import Array, Structure
from edacore.kernels import Word, inline


class Terms(NamedTuple):
    """Variable `v` is in the terms `incident[starts[v]:starts[v + 1]]`, with these strides."""

    starts: Array
    incident: Array
    strides: Array
    table: Array
    origins: Array
    # The interaction graph.
    neighbour_starts: Array
    neighbours: Array
    # By term: its index in the table, and scratch that is zero between uses.
    indices: Array
    shifts: Array

    @classmethod
    def of(cls, structure: Structure) -> "Terms":
        """A fresh record, for one thread."""
        graph, scratch = structure.graph, np.zeros((2, len(structure.origins)), np.int64)
        tables = structure.table, structure.origins
        return cls(*structure.incidence, *tables, graph.starts, graph.neighbours, *scratch)


@inline
def load_terms(terms: Terms, x: Array) -> None:
    """Set each term's index to that of the solution `x`."""
    for term in range(len(terms.origins)):
        terms.indices[term] = terms.origins[term]
    for variable in range(len(x)):
        shift_terms(terms, terms.indices, variable, np.int64(x[variable]))


@inline
def shift_terms(terms: Terms, indices: Array, variable: Word, change: Word) -> None:
    """Move the `indices` of a variable's terms as its value moves by `change`."""
    for slot in range(np.uint64(terms.starts[variable]), np.uint64(terms.starts[variable + 1])):
        indices[np.uint64(terms.incident[slot])] += change * terms.strides[slot]

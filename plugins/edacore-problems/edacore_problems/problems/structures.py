"""The common form of problems over bits that declare their structure."""

from typing import Any, Literal

import numpy as np

from edacore import Array, Binary, Problem, Structure


def bit_structure(size: int, scopes: Array, strides: Any, origins: Any, table: Any) -> Structure:
    """`Structure.regular` over `size` bits."""
    return Structure.regular(np.full(size, 2), scopes, strides, origins, table)


def weighted_structure(size: int, scopes: Array, weights: Array, by_ones: list[int]) -> Structure:
    """Term `t` is worth `weights[t] * by_ones[number of ones in its scope]`."""
    distinct, kinds = np.unique(weights, return_inverse=True)
    return bit_structure(size, scopes, 1, len(by_ones) * kinds, np.outer(distinct, by_ones))


def joined(*parts: Structure) -> Structure:
    """The sum of structures over the same variables."""
    offsets = np.cumsum([0, *(len(part.table) for part in parts[:-1])])
    return Structure(
        parts[0].alphabet,
        np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum(),
        np.concatenate([part.variables for part in parts]),
        np.concatenate([part.strides for part in parts]),
        np.concatenate([part.origins + at for part, at in zip(parts, offsets, strict=True)]),
        np.concatenate([part.table for part in parts]),
    )


def structured(
    structure: Structure, direction: Literal["minimize", "maximize"], **more: Any
) -> Problem:
    """The problem whose value is this structure's. `more` holds other fields of `Problem`."""
    space = Binary(len(structure.alphabet))
    return Problem(space, direction, structure.evaluate, structure=structure, **more)

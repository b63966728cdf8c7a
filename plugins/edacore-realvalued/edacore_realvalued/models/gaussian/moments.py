"""Means, deviations and correlations of the selected solutions."""

import math
from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import jit, single_blas_thread

# BLAS cannot be interrupted, so one call multiplies at most this many pairs of numbers.
_PRODUCTS_PER_CALL = 2**32
_TILE = 8


class Standardized(NamedTuple):
    """`columns` has a row of length 1 for each variable, or of zeros for a constant one."""

    mean: Array
    deviations: Array
    columns: Array


def mean_and_deviations(rows: Array) -> tuple[Array, Array]:
    """Each variable's mean and standard deviation over the rows."""
    mean, deviations, reaches = np.zeros((3, rows.shape[1]))
    _measure(rows, mean, deviations, reaches)
    return mean, deviations


def standardize(rows: Array) -> Standardized:
    """The rows' variables, centred and scaled."""
    (mean, deviations), columns = mean_and_deviations(rows), np.empty(rows.shape[::-1])
    _transpose(rows, mean, deviations * math.sqrt(len(rows)), columns)
    return Standardized(mean, deviations, columns)


def correlations_of(columns: Array) -> Array:
    """The correlation matrix of standardised `columns`."""
    size, rows = columns.shape
    step = max(256, _PRODUCTS_PER_CALL // size**2)
    with single_blas_thread():
        parts = (columns[:, start : start + step] for start in range(0, rows, step))
        return np.asarray(sum(part @ part.T for part in parts))


@jit
def _measure(rows: Array, mean: Array, deviations: Array, reaches: Array) -> None:
    """Fill `mean` and `deviations`, which come as zeros, as does the scratch `reaches`."""
    count, size = rows.shape
    # Measured from one row, a constant variable is exactly 0.
    for row in range(count):
        for v in range(size):
            mean[v] += rows[row, v] - rows[0, v]
            reaches[v] = max(reaches[v], abs(rows[row, v] - rows[0, v]))
    for v in range(size):
        mean[v] = rows[0, v] + mean[v] / count
        reaches[v] = reaches[v] or 1.0
    # In units of its reach, no square underflows.
    for row in range(count):
        for v in range(size):
            deviations[v] += ((rows[row, v] - mean[v]) / reaches[v]) ** 2
    for v in range(size):
        deviations[v] = reaches[v] * math.sqrt(deviations[v] / count)


@jit
def _transpose(rows: Array, mean: Array, lengths: Array, columns: Array) -> None:
    """`columns = ((rows - mean) / lengths).T`, in tiles that stay in the cache."""
    for first in range(0, len(rows), _TILE):
        for v in range(len(columns)):
            centre, length = mean[v], lengths[v] or 1.0
            for row in range(np.uint64(first), np.uint64(min(first + _TILE, len(rows)))):
                columns[v, row] = (rows[row, v] - centre) / length

"""Estimates costs as a sum of tables over a model's families."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, Population, Structure, require_memory
from edacore.kernels import jit, parallel_for
from edacore_bn.models.families import Families

# Beyond this the squares of costs would overflow.
_LARGEST_COST = 1e150

Fit = Annotated[
    Literal["averages", "least-squares"],
    Field(description="How the families' tables are fitted to the costs."),
]
_MOST_STEPS = 40
_TOLERANCE = 1e-10
# Each cell is shrunk towards 0 as if by this many further solutions.
_RIDGE = 1.0


class FitnessModel(NamedTuple):
    """A cost is about `mean` plus the value of `structure`, whose terms are the `families`."""

    families: Families
    structure: Structure
    mean: float
    # The solutions that fell in each cell.
    counts: Array

    def estimate(self, genomes: Genomes) -> Array:
        """A cost for each row."""
        return self.mean + self.structure.evaluate(genomes)

    def tables(self) -> list[Array]:
        """Each family's, with infinity in the cells of which nothing is known."""
        known = np.where(self.counts > 0, self.structure.table, np.inf)
        return np.split(known, self.structure.origins[1:])


def fit_costs(families: Families, known: Population, fit: Fit = "averages") -> FitnessModel:
    """Fit a table for each family to the known costs."""
    if fit == "least-squares":
        families = families.maximal()
    alphabet, scopes = families.alphabet, families.scopes
    blank = [np.zeros(alphabet[scope]) for scope in scopes]
    structure, cells = Structure.from_tables(alphabet, scopes, blank), len(scopes) * len(known)
    require_memory(24 * cells, "the estimate of costs")
    costs = plain_costs(known.costs)
    mean = float(costs.mean())
    table, indices = structure.table, table_indices(structure, known.genomes)
    counts = np.bincount(indices.ravel(), minlength=len(table))
    sums = np.bincount(indices.ravel(), np.tile(costs - mean, len(scopes)), len(table))
    if fit == "least-squares":
        scale = np.abs(sums).max() or 1.0  # so that no square overflows
        table += scale * _least_squares(indices, counts, sums / scale)
        return FitnessModel(families, structure, mean, counts)
    table += sums / np.maximum(counts, 1)
    if families.conditional:  # f(x | parents) = mean(x, parents) - mean(parents)
        values = alphabet[[scope[-1] for scope in scopes]]
        widths = values.repeat(np.array([each.size for each in blank]) // values)
        total, count = (np.add.reduceat(a, widths.cumsum() - widths) for a in (sums, counts))
        table -= (total / np.maximum(count, 1)).repeat(widths) * (counts > 0)
    return FitnessModel(families, structure, mean, counts)


def for_fitting(population: Population, context: Context) -> Population:
    """With infinite costs for infeasible solutions, whose own say nothing of their values."""
    costs = population.costs
    return Population(population.genomes, np.where(context.is_feasible(costs), costs, np.inf))


def plain_costs(costs: Costs) -> Array:
    """Infinite costs count as the worst of the others."""
    feasible = np.abs(costs) < _LARGEST_COST
    return np.where(feasible, costs, costs[feasible].max() if feasible.any() else 0.0)


def table_indices(structure: Structure, genomes: Genomes) -> Array:
    """For each term and solution, its index in the table."""
    indices = np.repeat(structure.origins[:, None], len(genomes), axis=1)
    columns = np.ascontiguousarray(genomes.T)
    terms = structure.starts, structure.variables, structure.strides
    parallel_for(_locate, len(indices), terms, columns, indices, item_ns=2 * len(genomes))
    return indices


@jit(_nrt=False)
def _locate(
    start: int, stop: int, terms: tuple[Array, ...], columns: Array, indices: Array
) -> None:
    starts, variables, strides = terms
    for term in range(start, stop):
        found = indices[term]
        for slot in range(starts[term], starts[term + 1]):
            column, stride = columns[variables[slot]], strides[slot]
            for row in range(len(found)):
                found[row] += stride * column[row]


def _least_squares(indices: Array, counts: Array, sums: Array) -> Array:
    """Conjugate gradients on the normal equations, scaled by the cells' counts."""
    table, rest, by_row = np.zeros(len(sums)), sums.copy(), np.empty(indices.shape[1])
    direction = rest / (counts + _RIDGE)
    size = first = (rest * direction).sum()
    for _ in range(_MOST_STEPS):
        if not size > _TOLERANCE * first:
            break
        image = _RIDGE * direction
        _add_normal_product(indices, direction, by_row, image)
        step = size / (direction * image).sum()
        table += step * direction
        rest -= step * image
        scaled = rest / (counts + _RIDGE)
        before, size = size, (rest * scaled).sum()
        direction = scaled + size / before * direction
    return table


@jit(_nrt=False)
def _add_normal_product(indices: Array, table: Array, by_row: Array, image: Array) -> None:
    """Add AᵀA times `table` to `image`, where row i of A marks the cells of solution i."""
    for row in range(len(by_row)):
        by_row[row] = 0
    for term in range(len(indices)):
        for row in range(len(by_row)):
            by_row[row] += table[np.uint64(indices[term, row])]
    for term in range(len(indices)):
        for row in range(len(by_row)):
            image[np.uint64(indices[term, row])] += by_row[row]

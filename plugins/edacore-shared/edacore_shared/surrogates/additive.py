"""Finds out which outputs of a string are sums over its variables, and tabulates those."""

from typing import NamedTuple, cast

import numpy as np

from edacore import Array, Columns, Context, Discrete, Genomes, Outputs, Population, Steps
from edacore_shared.kernels.additive import Additive
from edacore_shared.kernels.chain import Chain, read_outputs
from edacore_shared.local_search.new_chain import STRINGS

_CROSSINGS = 3
_MOST_EFFECTS = 2**22
_BATCH_BYTES = 2**20
# The table may take this share of the evaluations that are left; or all but these, if it covers
# every output.
_MOST_OF_BUDGET, _LAST_ROUNDS = 0.7, 6
# What an output may be off by: at least, and at most, a part of its size; and a part of its spread.
_ROUNDING, _SINGLE_ROUNDING, _OF_SPREAD = 1e-12, 1e-5, 1e-4


class Survey(NamedTuple):
    """Solutions and their outputs; and which outputs may be additive, and to within what."""

    genomes: Genomes
    values: Array
    additive: Array
    tolerance: Array


def output_matrix(population: Population, columns: Columns, context: Context) -> Array:
    """A row for each solution: its objective as a cost, and then the constraints in `columns`.

    A failure's cost is infinite.
    """
    costs, outputs = population.costs, population.outputs
    if not columns.constrained:
        return read_outputs(costs.reshape(-1, 1), costs, 1.0, 1)
    outputs = Outputs.of(context.problem.sign * costs) if outputs is None else outputs
    count = 1 + len(columns.constraints) + len(columns.equalities)
    return read_outputs(outputs.table_in(columns), costs, float(context.problem.sign), count)


def survey(start: Population, columns: Columns, context: Context) -> Steps[Survey]:
    """Cross one solution with random others. A sum has the same total on parents and children.

    It ends as soon as every output has failed that test, which mostly takes three evaluations.
    """
    genomes, values, base = start.genomes, output_matrix(start, columns, context), start.genomes[0]
    additive, tolerance = np.isfinite(values[0]), np.zeros(values.shape[1])
    while additive.any() and len(genomes) <= 3 * _CROSSINGS:
        other, mask = context.space.random(1, context.rng)[0], context.rng.random(len(base)) < 0.5
        crossed = np.array([other, np.where(mask, base, other), np.where(mask, other, base)])
        found = output_matrix((yield from context.measure(crossed)), columns, context)
        genomes, values = np.concatenate([genomes, crossed]), np.concatenate([values, found])
        if not np.isfinite(values).all():
            return Survey(genomes, values[:0], np.zeros_like(additive), tolerance)
        size, spread = np.abs(values).max(axis=0), np.ptp(values, axis=0)
        tolerance = np.clip(_OF_SPREAD * spread, _ROUNDING * size, _SINGLE_ROUNDING * size)
        errors = values[0] + values[1::3] - values[2::3] - values[3::3]
        additive = (np.abs(errors) <= tolerance).all(axis=0)
    return Survey(genomes, values, additive, tolerance)


def is_worth_a_table(found: Survey, context: Context) -> bool:
    """Whether some output varies and looks additive, and the table fits memory and budget."""
    rows = _table_rows(context)
    most = (
        _left(context) - _LAST_ROUNDS if found.additive.all() else _MOST_OF_BUDGET * _left(context)
    )
    return bool(
        (found.additive & (found.values != found.values[:1]).any(axis=0)).any()
        and rows * len(found.additive) <= _MOST_EFFECTS
        and rows - context.space.width <= most
    )


def proves_additive(context: Context) -> Steps[bool]:
    """Whether the objective of a string is a sum, and the budget covers a table of it.

    It surveys from the latest evaluation, and only if that could be so.
    """
    if not has_additive_model(context):
        return False
    # This survey and the annealer's own come first, with the draws that start it.
    if _table_rows(context) - context.space.width + 7 * _CROSSINGS + _LAST_ROUNDS > _left(context):
        return False
    start = context.history.latest(1)
    assert start.outputs is not None
    found = yield from survey(start, start.outputs.columns, context)
    return bool(found.additive[0]) and is_worth_a_table(found, context)


def has_additive_model(context: Context) -> bool:
    """Whether the space is a string, in which no repair undoes a change."""
    space = context.space
    return space.family in STRINGS and not space.has_invariant and context.problem.repair is None


def _table_rows(context: Context) -> float:
    return float(cast(Discrete, context.space).alphabet.sum(dtype=float))


def _left(context: Context) -> float:
    return context.budget.planned - context.budget.spent


def tabulate(found: Survey, chain: Chain, columns: Columns, context: Context) -> Steps[Additive]:
    """Evaluate each single change of the survey's first solution, and tell `chain` what it shows.

    An output counts as additive if the table predicts all of the survey's solutions.
    """
    variables, outputs, base, known = chain.variables, chain.outputs, found.genomes[0], found.values
    variables["code"] = codes = np.cumsum(variables["values"]) - variables["values"]
    owners = np.repeat(np.arange(len(base)), variables["values"])
    values = np.arange(len(owners)) - codes[owners]
    changes = np.flatnonzero(values != base[owners])
    effects = np.zeros((len(owners), len(outputs)))
    batches = 1 + len(changes) * base.nbytes // _BATCH_BYTES
    for rows in np.array_split(changes, min(len(changes), batches)):
        trials: Genomes = np.tile(base, (len(rows), 1))
        trials[np.arange(len(rows)), owners[rows]] = values[rows]
        changed = yield from context.measure(trials)
        effects[rows] = output_matrix(changed, columns, context) - known[0]
    sound = np.isfinite(effects).all(axis=0) & np.isfinite(effects[:, 0]).all()
    effects[:, ~sound] = 0
    errors = known[0] + effects[codes + found.genomes].sum(axis=1) - known
    outputs["additive"] = sound & (np.abs(errors) <= found.tolerance).all(axis=0)
    outputs["tolerance"] = found.tolerance
    outputs["moved"], outputs["moves"] = np.abs(effects).sum(axis=0), (effects != 0).sum(axis=0)
    matters = np.logical_or.reduceat(effects != 0, codes)
    outputs["support"] = matters.sum(axis=0)
    reached = matters & (outputs["additive"] > 0) & (np.arange(len(outputs)) > 0)
    variables["stop"] = np.cumsum(reached.sum(axis=1))
    variables["start"] = variables["stop"] - reached.sum(axis=1)
    return Additive(effects, np.ascontiguousarray(reached.nonzero()[1]), matters)

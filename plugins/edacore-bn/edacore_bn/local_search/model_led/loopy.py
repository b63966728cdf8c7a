"""Loopy substructural local search (Lima, Pelikan, Lobo and Goldberg, 2009)."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Population, Steps, Structure
from edacore.kernels import inline, jit
from edacore_bn.local_search.model_led.base import ModelLedSearch, fitness_model, replace_worst
from edacore_bn.models.families import Families
from edacore_bn.surrogates.fitness_model import Fit

# Relative to the largest entry of a table.
_TIE_BREAK = 1e-6
_SETTLED = 1e-9
# The part of an old message that stays. Without it messages swing to and fro round a loop.
_DAMPING = 0.5


class LoopySearch(ModelLedSearch):
    """Seeks the best solution of the estimated costs by belief propagation, and adds it."""

    sweeps: int = Field(50, ge=1, le=10**4, description="The most rounds of messages.")
    fit: Fit = "averages"

    def search(self, offspring: Population, families: Families, context: Context) -> Steps[None]:
        model = fitness_model(families.maximal(), offspring, self.fit, context)
        found = least_by_beliefs(model.structure, self.sweeps, context.rng)
        genomes = found[None].astype(offspring.genomes.dtype)
        replace_worst(offspring, (yield from context.evaluate(genomes)))


class _Factors(NamedTuple):
    alphabet: Array
    starts: Array
    variables: Array
    strides: Array
    ends: Array
    table: Array


def least_by_beliefs(structure: Structure, sweeps: int, rng: np.random.Generator) -> Array:
    """Min-sum propagation over full tables. It is exact where the terms form no loop."""
    alphabet, table = structure.alphabet, structure.table
    ends, scale = np.append(structure.origins, len(table)), np.abs(table).max()
    scopes = structure.starts, structure.variables, structure.strides
    factors = _Factors(alphabet, *scopes, ends, table)
    beliefs = _TIE_BREAK * scale * rng.random((len(alphabet), alphabet.max()))
    messages, fresh = np.zeros((2, len(structure.variables), alphabet.max()))
    for _ in range(sweeps):
        if _sweep(factors, beliefs, messages, fresh) <= _SETTLED * scale:
            break
    beliefs[np.arange(alphabet.max()) >= alphabet[:, None]] = np.inf
    return np.asarray(beliefs.argmin(axis=1))


@jit(_nrt=False)
def _sweep(factors: _Factors, beliefs: Array, messages: Array, fresh: Array) -> float:
    """Renew each term's messages to its variables. Returns the largest change."""
    change = 0.0
    for term in range(len(factors.ends) - 1):
        _least_totals(factors, term, beliefs, messages, fresh)
        for slot in range(factors.starts[term], factors.starts[term + 1]):
            variable = factors.variables[slot]
            for value in range(factors.alphabet[variable]):
                # A total holds the old message and the belief, whose difference came from others.
                gap = fresh[slot, value] - fresh[slot, 0]
                step = (1 - _DAMPING) * (gap - beliefs[variable, value] + beliefs[variable, 0])
                messages[slot, value] += step
                beliefs[variable, value] += step
                change = max(change, abs(step))
    return change


@inline
def _least_totals(
    factors: _Factors, term: int, beliefs: Array, messages: Array, fresh: Array
) -> None:
    """For each value of each variable: the least of a cell's cost and the incoming messages."""
    first, last, origin = factors.starts[term], factors.starts[term + 1], factors.ends[term]
    for slot in range(first, last):
        for value in range(fresh.shape[1]):
            fresh[slot, value] = np.inf
    for cell in range(factors.ends[term + 1] - origin):
        total = factors.table[origin + cell]
        for slot in range(first, last):
            value = _value(factors, slot, cell)
            total += beliefs[factors.variables[slot], value] - messages[slot, value]
        for slot in range(first, last):
            value = _value(factors, slot, cell)
            fresh[slot, value] = min(fresh[slot, value], total)


@inline
def _value(factors: _Factors, slot: int, cell: int) -> int:
    values = np.uint32(factors.alphabet[factors.variables[slot]])
    return int(np.int64(np.uint32(cell) // np.uint32(factors.strides[slot]) % values))

"""Optimal mixing through a problem's structure."""

from typing import Any, NamedTuple

import numpy as np

from edacore import Array, Context, Genomes, LinkageSets, Population, Steps, Structure
from edacore.kernels import (
    Couplings,
    Word,
    below,
    inline,
    jit,
    parallel_for,
    random_bits,
    random_key,
)
from edacore_bn.kernels.sweep import find_donor
from edacore_bn.models.linkage_tree.model import sets_of
from edacore_bn.samplers.optimal_mixing import Mixing

# Rows between two looks at the budget and the clock read about this many entries.
_READS_AT_ONCE = 2**22


class PartitionMixing(Mixing):
    """Optimal mixing that prices changes by the structure, one connected part at a time.

    The variables that a donor would change fall into parts that share no term, so each is kept or
    refused on its own, as in partition crossover.
    """

    needs = (LinkageSets, Structure)

    def mix(
        self, distribution: LinkageSets, receivers: Population, donors: Population, context: Context
    ) -> Steps[None]:
        structure, sign = context.problem.structure, context.problem.sign
        assert structure is not None
        sets = sets_of(distribution)
        order = sets.schedule(1, context.rng, smallest_first=True)[0]
        plan = sets.members, sets.starts[order], sets.stops[order], donors.genomes
        step = max(2, _READS_AT_ONCE // len(structure.variables))
        for first in range(0, len(receivers), step):
            rows = slice(first, first + step)
            genomes, costs = receivers.genomes[rows], receivers.costs[rows]
            mixed, reads = genomes.copy(), np.empty(len(genomes))
            arguments = mixed, reads, plan, random_key(context.rng), structure, sign
            parallel_for(_mix_rows, len(mixed), *arguments, item_ns=20 * len(structure.variables))
            tried = yield from context.evaluate(mixed, reads / len(structure.origins))
            # The structure knows nothing of repair and constraints.
            kept = tried.costs <= costs
            genomes[kept], costs[kept] = mixed[kept], tried.costs[kept]


class _Job(NamedTuple):
    start: int
    stop: int
    genomes: Genomes
    reads: Array
    key: Word
    sign: float
    waiting: Array  # the variables that the donor would change, and that no part has yet
    part: Array


def _mix_rows(
    start: int,
    stop: int,
    genomes: Genomes,
    reads: Array,
    plan: tuple[Array, ...],
    key: Word,
    structure: Structure,
    sign: float,
) -> None:
    size = genomes.shape[1]
    scratch = np.zeros(size, bool), np.empty(size + 1, np.int64)
    job = _Job(start, stop, genomes, reads, key, sign, *scratch)
    if structure.couplings is not None:
        _mix_quadratic(job, plan, structure.couplings)
    else:
        graph, indices = structure.graph, np.empty_like(structure.origins)
        terms = *structure.incidence, structure.table, indices
        _mix_tables(job, plan, graph.starts, graph.neighbours, structure.origins, terms)


@inline
def _mark(x: Array, variables: Array, donors: Genomes, drawn: int, waiting: Array) -> int:
    """Find a donor for a set, or else -1, and mark the variables that it would change."""
    donor = find_donor(x, variables, donors, drawn, True)
    for i in range(len(variables) if donor >= 0 else 0):
        variable = np.uint64(variables[i])
        waiting[variable] = x[variable] != donors[donor, variable]
    return donor


@jit(_nrt=False)
def _mix_quadratic(job: _Job, plan: Any, couplings: Couplings) -> None:
    start, stop, genomes, reads, key, sign, waiting, part = job
    members, firsts, lasts, donors = plan
    for row in range(start, stop):
        x, read, stream = genomes[row], 0, random_bits(key, row)
        for chosen in range(len(firsts)):
            variables = members[firsts[chosen] : lasts[chosen]]
            _mark(x, variables, donors, below(stream, chosen, len(donors)), waiting)
            for variable in variables:
                if waiting[np.uint64(variable)]:
                    count, change, edges = _flip_part(x, variable, couplings, waiting, part)
                    read += edges
                    for i in range(count if sign * change > 0 else 0):
                        x[np.uint64(part[i])] ^= 1
        reads[row] = read


@inline
def _flip_part(
    x: Array, seed: int, couplings: Couplings, waiting: Array, part: Array
) -> tuple[int, float, int]:
    """Flip the marked bits connected to `seed`. Returns their number, the change and the reads."""
    linear, starts, neighbours, weights = couplings
    part[0], waiting[seed] = seed, False
    done, count, change, read = 0, 1, 0.0, 0
    while done < count:
        variable = np.uint64(part[done])
        first, last = starts[variable], starts[variable + np.uint64(1)]
        field = linear[variable] * np.int64(1)
        for edge in range(np.uint64(first), np.uint64(last)):
            other = np.uint64(neighbours[edge])
            field += weights[edge] * np.int64(x[other])
            # Without a branch, which could not be predicted.
            part[np.uint64(count)] = other
            count += waiting[other]
            waiting[other] = False
        change += field * (1 - 2 * np.int64(x[variable]))
        x[variable] ^= 1
        done, read = done + 1, read + last - first
    return count, change, read


@jit(_nrt=False)
def _mix_tables(
    job: _Job,
    plan: Any,
    starts: Array,
    neighbours: Array,
    origins: Array,
    terms: Any,
) -> None:
    start, stop, genomes, reads, key, sign, waiting, part = job
    members, firsts, lasts, donors = plan
    for row in range(start, stop):
        x, read, stream = genomes[row], len(origins), random_bits(key, row)
        _index_terms(x, origins, terms)
        for chosen in range(len(firsts)):
            variables = members[firsts[chosen] : lasts[chosen]]
            donor = _mark(x, variables, donors, below(stream, chosen, len(donors)), waiting)
            for variable in variables:
                if waiting[variable]:
                    found = part[: _collect(variable, starts, neighbours, waiting, part)]
                    read += _try_part(x, donors[donor], found, sign, terms)
        reads[row] = read


@inline
def _collect(seed: int, starts: Array, neighbours: Array, waiting: Array, part: Array) -> int:
    part[0], waiting[seed] = seed, False
    done, count = 0, 1
    while done < count:
        for other in neighbours[starts[part[done]] : starts[part[done] + 1]]:
            if waiting[np.uint64(other)]:
                part[count], waiting[other], count = other, False, count + 1
        done += 1
    return count


@inline
def _try_part(x: Array, donor: Array, part: Array, sign: float, terms: Any) -> Word:
    """Copy the part from the donor unless that is worse. Returns the entries read."""
    change, read = 0.0, 0
    for variable in part:
        change += _move_terms(variable, np.int64(donor[variable]) - np.int64(x[variable]), terms)
        read += terms[0][variable + 1] - terms[0][variable]
    for variable in part:
        if sign * change <= 0:
            x[variable] = donor[variable]
        else:
            _move_terms(variable, np.int64(x[variable]) - np.int64(donor[variable]), terms)
    return read


@inline
def _index_terms(x: Array, origins: Array, terms: Any) -> None:
    for term in range(len(origins)):
        terms[4][term] = origins[term]
    for variable in range(len(x)):
        _move_terms(variable, np.int64(x[variable]), terms)


@inline
def _move_terms(variable: Word, step: Word, terms: Any) -> Word:
    """Move the indices of a variable's terms as its value moves. Returns the sum's change."""
    starts, incident, strides, table, indices = terms
    change = 0.0
    for slot in range(np.uint64(starts[variable]), np.uint64(starts[variable + 1])):
        term = np.uint64(incident[slot])
        index = indices[term]
        indices[term] = index + step * strides[slot]
        change += table[np.uint64(indices[term])] - table[np.uint64(index)]
    return change

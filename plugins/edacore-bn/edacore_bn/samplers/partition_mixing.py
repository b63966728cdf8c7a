"""Optimal mixing through a problem's structure."""

from typing import NamedTuple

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
from edacore_bn.kernels.sets import Sets
from edacore_bn.kernels.sweep import find_donor
from edacore_bn.kernels.terms import Terms, load_terms, shift_terms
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
        sets = Sets(sets.members, sets.starts[order], sets.stops[order])
        step = max(2, _READS_AT_ONCE // max(1, len(structure.variables)))
        for first in range(0, len(receivers), step):
            rows = slice(first, first + step)
            genomes, costs = receivers.genomes[rows], receivers.costs[rows]
            mixed, reads = genomes.copy(), np.empty(len(genomes))
            job = _Job(mixed, donors.genomes, sets, random_key(context.rng), sign, reads)
            parallel_for(
                _mix_rows, len(mixed), job, structure, item_ns=20 * len(structure.variables)
            )
            tried = yield from context.evaluate(mixed, reads / len(structure.origins))
            # The structure knows nothing of repair and constraints.
            kept = tried.costs <= costs
            genomes[kept], costs[kept] = mixed[kept], tried.costs[kept]


class _Job(NamedTuple):
    """The rows to mix in place, the sets in the order of their turns, and each row's reads."""

    genomes: Genomes
    donors: Genomes
    sets: Sets
    key: Word
    sign: float
    reads: Array


def _mix_rows(start: int, stop: int, job: _Job, structure: Structure) -> None:
    # The variables that the donor would change and that no part has yet; and the present part.
    size = job.genomes.shape[1]
    waiting, part = np.zeros(size, bool), np.empty(size + 1, np.int64)
    if structure.couplings is not None:
        _mix_quadratic(start, stop, job, structure.couplings, waiting, part)
    else:
        _mix_tables(start, stop, job, Terms.of(structure), waiting, part)


@inline
def _mark(x: Array, variables: Array, donors: Genomes, drawn: int, waiting: Array) -> int:
    """Find a donor for a set, or else -1, and mark the variables that it would change."""
    donor = find_donor(x, variables, donors, drawn, True)
    for i in range(len(variables) if donor >= 0 else 0):
        variable = np.uint64(variables[i])
        waiting[variable] = x[variable] != donors[donor, variable]
    return donor


@jit(_nrt=False)
def _mix_quadratic(
    start: int, stop: int, job: _Job, couplings: Couplings, waiting: Array, part: Array
) -> None:
    """Mix these rows: flip each connected part, and flip it back if that was worse."""
    genomes, donors, (members, firsts, lasts), key, sign, reads = job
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
    start: int, stop: int, job: _Job, terms: Terms, waiting: Array, part: Array
) -> None:
    """Mix these rows: price each connected part by its terms, and take it unless it is worse."""
    genomes, donors, (members, firsts, lasts), key, sign, reads = job
    for row in range(start, stop):
        x, read, stream = genomes[row], len(terms.origins), random_bits(key, row)
        load_terms(terms, x)
        for chosen in range(len(firsts)):
            variables = members[firsts[chosen] : lasts[chosen]]
            donor = _mark(x, variables, donors, below(stream, chosen, len(donors)), waiting)
            for variable in variables:
                if waiting[variable]:
                    found = part[
                        : _collect(
                            variable, terms.neighbour_starts, terms.neighbours, waiting, part
                        )
                    ]
                    read += _try_part(x, donors[donor], found, sign, terms)
        reads[row] = read


@inline
def _collect(seed: int, starts: Array, neighbours: Array, waiting: Array, part: Array) -> int:
    """List the marked variables that are connected to `seed`, and return their number."""
    part[0], waiting[seed] = seed, False
    done, count = 0, 1
    while done < count:
        for other in neighbours[starts[part[done]] : starts[part[done] + 1]]:
            if waiting[np.uint64(other)]:
                part[count], waiting[other], count = other, False, count + 1
        done += 1
    return count


@inline
def _try_part(x: Array, donor: Array, part: Array, sign: float, terms: Terms) -> Word:
    """Copy the part from the donor unless that is worse. Returns the entries read.

    Each term moves in one step, so that a penalty met halfway cannot round the others away.
    """
    change, read = 0.0, 0
    for variable in part:
        shift_terms(
            terms, terms.shifts, variable, np.int64(donor[variable]) - np.int64(x[variable])
        )
    for variable in part:
        for slot in range(np.uint64(terms.starts[variable]), np.uint64(terms.starts[variable + 1])):
            term = np.uint64(terms.incident[slot])
            index, shift = terms.indices[term], terms.shifts[term]
            change += terms.table[np.uint64(index + shift)] - terms.table[np.uint64(index)]
            terms.shifts[term], read = 0, read + 1
    for variable in part[: len(part) * (sign * change <= 0)]:
        shift_terms(
            terms, terms.indices, variable, np.int64(donor[variable]) - np.int64(x[variable])
        )
        x[variable] = donor[variable]
    return read

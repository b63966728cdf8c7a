"""Cluster exact approximation (Hartmann, 1996)."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Context, Costs, Genomes, Population, Quadratic, Steps
from edacore.kernels import Word, below, inline, jit, parallel_for, random_bits, random_key
from edacore_bn.local_search.structured.quadratic import QuadraticSearch

# A spin's gauge is 1 or -1 within the cluster, and 0 outside it.
_UNSEEN, _SEEN = 0, 1
# The mark of a spin from which no flow can reach a sink any more.
_SOURCE_SIDE = 2**62


class ClusterExact(QuadraticSearch):
    """Gives a random cluster of bits without frustration its best values, by a minimum cut."""

    patience: int = Field(
        2, ge=1, le=10**4, description="Clusters in a row without an improvement that end it."
    )

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        structure = context.problem.structure
        assert structure is not None and structure.quadratic is not None
        quadratic = structure.quadratic
        bonds = context.derived("bonds", lambda: Bonds.of(quadratic, context.problem.sign))
        idle, reads = np.zeros(len(genomes), int), np.zeros(len(genomes))
        while len(rows := np.flatnonzero(idle < self.patience)):
            gains, read = out = np.empty((2, len(rows)))
            arguments = genomes, rows, bonds, random_key(context.rng), out
            parallel_for(_settle, len(rows), *arguments, item_ns=20 * len(bonds.weights))
            idle[rows] = (idle[rows] + 1) * (gains <= structure.rounding)
            reads[rows] += read
            context.charge(0)  # lets a time limit end the run
        return (yield from context.evaluate(genomes, reads / len(structure.origins)))


class Bonds(NamedTuple):
    """A quadratic cost. `mirrors` holds each bond's index among those of its other end."""

    linear: Array
    starts: Array
    neighbours: Array
    weights: Array
    mirrors: Array

    @classmethod
    def of(cls, quadratic: Quadratic, sign: float) -> "Bonds":
        """From a problem's polynomial, turned so that less is better."""
        graph = quadratic.graph
        starts, neighbours = graph.starts.astype(np.uint64), graph.neighbours.astype(np.uint32)
        mirrors = np.argsort(neighbours, kind="stable").astype(np.uint32)
        return cls(sign * quadratic.linear, starts, neighbours, sign * quadratic.weights, mirrors)


class Scratch(NamedTuple):
    """By spin: its gauge, and the state of the search for a maximum flow."""

    gauges: Array
    marks: Array
    queue: Array
    arrivals: Array  # the bond by which a search reached a spin
    excess: Array
    room: Array  # by bond

    @classmethod
    def empty(cls, bonds: Bonds) -> "Scratch":
        """Room for one thread."""
        size = len(bonds.linear)
        gauges, marks = np.empty(size, np.int8), np.empty(size, np.int64)
        queue, arrivals = np.empty((2, size + 1), np.uint32)
        return cls(gauges, marks, queue, arrivals, np.empty(size), np.empty(len(bonds.weights)))


def _settle(
    start: int, stop: int, x: Genomes, rows: Array, bonds: Bonds, key: Word, out: Array
) -> None:
    settle_rows(x, rows[start:stop], bonds, key, Scratch.empty(bonds), *out[:, start:stop])


@jit(_nrt=False)
def settle_rows(
    genomes: Genomes, rows: Array, bonds: Bonds, key: Word, s: Scratch, gains: Array, reads: Array
) -> None:
    """Give one cluster in each of these rows its best values. Notes the gains and bonds read."""
    for i in range(len(rows)):
        x = genomes[rows[i]]
        _grow_cluster(bonds, random_bits(key, rows[i]), s)
        _lay_network(bonds, x, s)
        _cut(bonds, s)
        gains[i], read = _adopt(bonds, x, s)
        reads[i] = len(x) + len(bonds.weights) + read


@inline
def _grow_cluster(bonds: Bonds, key: Word, s: Scratch) -> None:
    """Take random neighbours in, if a gauge makes all their bonds to the cluster attractive."""
    size = len(s.gauges)
    for spin in range(size):
        s.gauges[spin], s.marks[spin] = 0, _UNSEEN
    offset = below(key, size, size)
    # Of equally good cuts the same one is always found, so a random gauge lets it cross plateaus.
    free, taken = 2 * below(key, size + 1, 2) - 1, 0
    for position in range(offset, offset + size):
        seed = position - size * (position >= size)
        waiting = int(s.marks[seed] == _UNSEEN)
        s.queue[0], s.marks[seed] = seed, _SEEN
        while waiting:
            chosen = np.uint64(below(key, taken, waiting))
            waiting, taken = waiting - 1, taken + 1
            spin, s.queue[chosen] = s.queue[chosen], s.queue[np.uint64(waiting)]
            up, down = False, False
            for bond in range(bonds.starts[spin], bonds.starts[spin + np.uint32(1)]):
                pull = bonds.weights[bond] * s.gauges[bonds.neighbours[bond]]
                up, down = up | (pull < 0), down | (pull > 0)
            if up and down:
                continue
            s.gauges[spin] = up - down if up or down else free
            for bond in range(bonds.starts[spin], bonds.starts[spin + np.uint32(1)]):
                other = bonds.neighbours[bond]
                s.queue[np.uint64(waiting)] = other
                waiting += s.marks[other] == _UNSEEN
                s.marks[other] = _SEEN


@inline
def _lay_network(bonds: Bonds, x: Array, s: Scratch) -> None:
    """Twice the cost: `excess` for a spin along its gauge, and `room` for two that differ in it."""
    for spin in range(len(x)):
        field, inside = 2 * bonds.linear[spin], s.gauges[spin] != 0
        for bond in range(bonds.starts[spin], bonds.starts[spin + 1]):
            other, weight = bonds.neighbours[bond], bonds.weights[bond]
            joined = s.gauges[other] != 0
            field += weight * (joined + 2 * (1 - joined) * np.int64(x[other]))
            s.room[bond] = abs(weight) * (joined & inside)
        s.excess[spin], s.marks[spin] = s.gauges[spin] * field, 0


@inline
def _cut(bonds: Bonds, s: Scratch) -> None:
    """Drain each excess along shortest paths. What a failed search reaches is the source's side."""
    search = 0
    for source in range(len(s.excess)):
        while s.excess[source] > 0 and s.marks[source] != _SOURCE_SIDE:
            search += 1
            sink = _nearest_sink(bonds, s, source, search)
            if sink >= 0:
                _augment(bonds, s, source, sink)


@inline
def _nearest_sink(bonds: Bonds, s: Scratch, source: int, search: int) -> Word:
    s.queue[0], s.marks[source] = source, search
    head, tail = np.uint64(0), np.uint64(1)
    while head < tail:
        spin = s.queue[head]
        head += np.uint64(1)
        for bond in range(bonds.starts[spin], bonds.starts[spin + np.uint32(1)]):
            other = bonds.neighbours[bond]
            if (s.room[bond] > 0) & (s.marks[other] < search):
                s.marks[other], s.arrivals[other], s.queue[tail] = search, bond, other
                tail += np.uint64(1)
                if s.excess[other] < 0:
                    return np.int64(other)
    for i in range(tail):
        s.marks[s.queue[i]] = _SOURCE_SIDE
    return -1


@inline
def _augment(bonds: Bonds, s: Scratch, source: int, sink: int) -> None:
    flow, spin = min(s.excess[source], -s.excess[sink]), np.uint32(sink)
    while spin != source:
        flow = min(flow, s.room[s.arrivals[spin]])
        spin = bonds.neighbours[bonds.mirrors[s.arrivals[spin]]]
    s.excess[source] -= flow
    s.excess[sink] += flow
    spin = np.uint32(sink)
    while spin != source:
        back = bonds.mirrors[s.arrivals[spin]]
        s.room[s.arrivals[spin]] -= flow
        s.room[back] += flow
        spin = bonds.neighbours[back]


@inline
def _adopt(bonds: Bonds, x: Array, s: Scratch) -> tuple[float, Word]:
    """Flip to the cut's values, or back again if rounding would make that a loss."""
    gain, flipped, read = 0.0, 0, 0
    for spin in range(len(x)):
        wanted = (s.marks[spin] == _SOURCE_SIDE) == (s.gauges[spin] < 0)
        s.queue[np.uint64(flipped)] = spin
        flipped += (s.gauges[spin] != 0) & (x[spin] != wanted)
    for spin in s.queue[:flipped]:
        field = bonds.linear[spin]
        for bond in range(bonds.starts[spin], bonds.starts[spin + np.uint32(1)]):
            field += bonds.weights[bond] * x[bonds.neighbours[bond]]
            read += 1
        gain += field * (2 * np.int64(x[spin]) - 1)
        x[spin] ^= 1
    for spin in s.queue[: flipped * (gain < 0)]:
        x[spin] ^= 1
    return max(gain, 0.0), read

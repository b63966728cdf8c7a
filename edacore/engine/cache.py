"""Remembers outputs by a 128-bit hash of the genome, so that no solution is evaluated twice."""

from dataclasses import dataclass

import numpy as np

from edacore.arrays import Array, Genomes
from edacore.engine.recent import lengthened
from edacore.kernels.bits import Word
from edacore.kernels.compiler import inline, jit
from edacore.kernels.streams import random_bits
from edacore.outputs import Outputs
from edacore.state import State

_MOST_ENTRIES = 2**20
_MOST_BYTES = 2**27
_FIRST_ENTRIES = 1024
# An entry's columns in `keys`. The claim is that of the batch that evaluates it, or _KNOWN.
_LOW, _HIGH, _CLAIM = range(3)
_KNOWN = 0


@dataclass(slots=True)
class Cache(State):
    """A hash table with linear probing: `slots` holds entry numbers plus one."""

    weights: Array
    slots: Array
    keys: Array
    outputs: Outputs
    count: int = 0
    claims: int = 0

    @classmethod
    def empty(cls, example: Genomes, objectives: int) -> "Cache":
        """For genomes of the width and type of `example`."""
        shape = (2, _words(example).shape[1])
        weights = np.random.default_rng(0).integers(2**64, size=shape, dtype=np.uint64)
        slots, keys = np.zeros(0, np.int32), np.zeros((0, 3), np.uint64)
        return cls(weights, slots, keys, Outputs.failures(0, objectives))

    @property
    def full(self) -> bool:
        return self.count >= _MOST_ENTRIES or self.outputs.table.nbytes > _MOST_BYTES

    def claim(self, genomes: Genomes) -> tuple[Array, Array]:
        """Each row's entry, and the distinct rows that the caller has to evaluate and `store`."""
        if (needed := self.count + len(genomes)) > len(self.keys):
            self._grow(max(_FIRST_ENTRIES, 1 << needed.bit_length()))
        self.claims += 1
        found = np.empty((2, len(genomes)), np.int64)
        table = self.weights, self.slots, self.keys
        self.count, unknown = _claim(_words(genomes), *table, self.count, self.claims, found)
        return found[0], found[1, :unknown]

    def store(self, entries: Array, outputs: Outputs) -> None:
        table = self.outputs.aligned(outputs)
        _store(entries, table, self.keys, self.outputs.table)

    def _grow(self, entries: int) -> None:
        self.keys, self.slots = lengthened(self.keys, entries), np.zeros(2 * entries, np.int32)
        self.outputs.table = lengthened(self.outputs.table, entries)
        _reseat(self.slots, self.keys, self.count)


def _words(genomes: Genomes) -> Array:
    """At most 32 bits a word, so that two rows collide in a weighted sum once in 2**32."""
    return np.ascontiguousarray(genomes).view(np.uint32 if genomes.itemsize >= 4 else np.uint8)


@jit(_nrt=False)
def _claim(
    words: Array, weights: Array, slots: Array, keys: Array, count: int, claim: int, found: Array
) -> tuple[int, int]:
    """Fills `found` with entries and unknown rows. Gives the counts of all entries and of those."""
    unknown = 0
    for row in range(len(words)):
        low, high = np.uint64(0), np.uint64(0)
        for column in range(words.shape[1]):
            low += weights[0, column] * np.uint64(words[row, column])
            high += weights[1, column] * np.uint64(words[row, column])
        slot = _slot(low, high, slots, keys)
        is_new = slots[slot] == 0
        if is_new:
            keys[count, _LOW], keys[count, _HIGH] = low, high
            slots[slot] = count = count + 1
        entry = found[0, row] = slots[slot] - 1
        holder = np.int64(keys[entry, _CLAIM])
        if is_new or (holder != _KNOWN and holder != claim):
            keys[entry, _CLAIM], found[1, unknown] = claim, row
            unknown += 1
    return count, unknown


@inline
def _slot(low: Word, high: Word, slots: Array, keys: Array) -> int:
    """The slot of this key, or the empty one where it belongs."""
    slot = np.int64(random_bits(low, 0) >> np.uint64(1)) & (len(slots) - 1)
    while slots[slot] and (
        keys[slots[slot] - 1, _LOW] != low or keys[slots[slot] - 1, _HIGH] != high
    ):
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@jit(_nrt=False)
def _reseat(slots: Array, keys: Array, count: int) -> None:
    for entry in range(count):
        slots[_slot(keys[entry, _LOW], keys[entry, _HIGH], slots, keys)] = entry + 1


@jit(_nrt=False)
def _store(entries: Array, table: Array, keys: Array, stored: Array) -> None:
    for row in range(len(entries)):
        keys[entries[row], _CLAIM] = _KNOWN
        for column in range(table.shape[1]):
            stored[entries[row], column] = table[row, column]

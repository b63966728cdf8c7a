"""A tree with knobs, and the programs that their settings stand for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edacore import Array, Genomes, State
from edacore.kernels import jit
from edacore_gp.kernels.trees import Grammar, census

# Besides a symbol, a setting can drop the slot's subtree, or stand for its only argument.
DROP, PASS = -1, -2
MOST_SETTINGS = 8


class Slot(NamedTuple):
    """A node of a template. A setting is a symbol and a number; the first is the exemplar's.

    A function of two arguments that loses one stands for the other. The first `alike` settings
    leave the rest of the program in its shape.
    """

    settings: list[tuple[int, float]]
    arguments: tuple["Slot", ...] = ()
    alike: int = 1


@dataclass
class Template(State):
    """Slots in prefix order. `knobs` gives each one's column among the settings, or -1."""

    ends: Array
    knobs: Array
    symbols: Array
    numbers: Array
    alphabet: Array

    @classmethod
    def of(
        cls, root: Slot, most_knobs: int, rng: np.random.Generator, keep_shape: bool = False
    ) -> "Template":
        """Beyond `most_knobs`, a random choice of slots stays at the first setting."""
        slots, pending = [], [root]
        while pending:
            slots.append(pending.pop())
            pending += reversed(slots[-1].arguments)
        ends = list(range(1, len(slots) + 1))
        for index in reversed(range(len(slots))):
            for _ in slots[index].arguments:
                ends[index] = ends[ends[index]]
        settings = np.array(
            [(slot.settings * MOST_SETTINGS)[:MOST_SETTINGS] for slot in slots], float
        )
        offered = [slot.alike if keep_shape else len(slot.settings) for slot in slots]
        counts = np.minimum(offered, MOST_SETTINGS)
        turned = np.sort(rng.permutation(np.flatnonzero(counts > 1))[:most_knobs])
        knobs = np.full(len(slots), -1)
        knobs[turned] = np.arange(len(turned))
        symbols, numbers = settings[..., 0].astype(np.int64), settings[..., 1].copy()
        return cls(np.array(ends), knobs, symbols, numbers, counts[turned])

    def programs(self, settings: Array, grammar: Grammar) -> tuple[Genomes, Array]:
        """A program for each row, and whether it is one: neither empty nor beyond the limits."""
        genomes, room = grammar.blank(len(settings)), np.empty((2, len(self.ends)), np.int64)
        _instantiate(settings, (self.ends, self.knobs, self.symbols, self.numbers), room, genomes)
        return genomes, census(genomes, grammar).valid


@jit(_nrt=False)
def _instantiate(
    settings: Array, template: tuple[Array, ...], room: Array, genomes: Genomes
) -> None:
    """Size each slot's subtree from the leaves up, and then write out the slots that show."""
    ends, knobs, symbols, numbers = template
    sizes, shown, max_size = room[0], room[1], genomes.shape[1] // 2 - 1
    for row in range(len(genomes)):
        for slot in range(len(ends) - 1, -1, -1):
            setting = settings[row, knobs[slot]] if knobs[slot] >= 0 else 0
            size, lost, child = 0, False, slot + 1
            while child < ends[slot]:
                size, lost, child = size + sizes[child], lost or not sizes[child], ends[child]
            shown[slot] = setting if symbols[slot, setting] >= 0 and not lost else -1
            sizes[slot] = 0 if symbols[slot, setting] == DROP else size + (shown[slot] >= 0)
        slot, node = 0, 0
        while slot < len(ends) and sizes[0] <= max_size:
            if sizes[slot] and shown[slot] >= 0:
                genomes[row, node] = symbols[slot, shown[slot]]
                genomes[row, max_size + node] = numbers[slot, shown[slot]]
                node += 1
            slot = slot + 1 if sizes[slot] else ends[slot]

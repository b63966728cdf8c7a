"""Boolean functions to be learned from their truth tables, 64 cases to a word."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from edacore import Array, Genomes, Problem, ProblemSpec
from edacore.kernels import jit, pack_rows, parallel_for, popcount
from edacore_gp.kernels.forward import (
    END,
    OPERATION,
    SECOND,
    Workspace,
    load,
    truth_table,
    workspace,
)
from edacore_gp.spaces.programs import MaxDepth, MaxSize, Programs
from edacore_gp.spaces.symbols import NOT, VARIABLE, WHERE

_WORDS = 32


class TruthTable(ProblemSpec):
    """Minimise the cases in which a program of logic differs from a Boolean function."""

    functions: tuple[Literal["and", "or", "not", "nand", "nor", "xor", "where"], ...] = Field(
        ("and", "or", "not"), min_length=1, description="What programs are made of."
    )
    max_size: MaxSize = 255
    max_depth: MaxDepth = 64

    @abstractmethod
    def inputs(self) -> list[str]:
        """The names of the function's arguments."""

    @abstractmethod
    def answers(self, cases: Array) -> Array:
        """The wanted output for each case; `cases` has a row for each input."""

    def build(self) -> Problem:
        names = self.inputs()
        space = Programs(self.functions, names, max_size=self.max_size, max_depth=self.max_depth)
        numbers = np.arange(2 ** len(names))
        cases = np.array([numbers >> bit & 1 for bit in range(len(names))], np.uint8)
        words = pack_rows(np.vstack([cases, self.answers(cases), np.ones_like(cases[0])]))

        def evaluate(genomes: Genomes) -> Array:
            wrong = np.zeros(len(genomes))

            def fill(start: int, stop: int) -> None:
                tape, numbers, values = workspace(space.max_size, _WORDS)
                room, rows = Workspace(tape, numbers, values.view(np.uint64)), slice(start, stop)
                _count_wrong(genomes[rows], space.tables.symbols, words, room, wrong[rows])

            parallel_for(fill, len(genomes), item_ns=space.max_size * (2 + words.shape[1] / 8))
            return wrong

        return Problem(space, "minimize", evaluate, optimum=0.0)


class Parity(TruthTable):
    """Minimise the cases in which a program fails to tell that an even number of bits is set."""

    size: int = Field(4, ge=1, le=20, description="The number of bits.")

    def inputs(self) -> list[str]:
        return [f"b{bit}" for bit in range(self.size)]

    def answers(self, cases: Array) -> Array:
        even: Array = cases.sum(axis=0) % 2 == 0
        return even


class Multiplexer(TruthTable):
    """Minimise the cases in which a program fails to give the data bit that the address names."""

    size: Literal[3, 6, 11, 20] = Field(11, description="The address bits plus the data bits.")

    @property
    def address_bits(self) -> int:
        return self.size.bit_length() - 1

    def inputs(self) -> list[str]:
        address = [f"a{bit}" for bit in range(self.address_bits)]
        return address + [f"d{bit}" for bit in range(2**self.address_bits)]

    def answers(self, cases: Array) -> Array:
        address = 2 ** np.arange(self.address_bits) @ cases[: self.address_bits]
        chosen: Array = cases[self.address_bits + address, np.arange(cases.shape[1])]
        return chosen


@jit(_nrt=False)
def _count_wrong(
    genomes: Genomes, symbols: Array, words: Array, room: Workspace, wrong: Array
) -> None:
    """The last two rows of `words` are the answers, and which bits are cases at all."""
    tape, numbers, values = room
    for row in range(len(genomes)):
        size = load(genomes[row], symbols, tape, numbers)
        for first in range(0, words.shape[1], _WORDS):
            count = min(_WORDS, words.shape[1] - first)
            for node in range(size - 1, -1, -1):
                op, second, out = tape[OPERATION, node], tape[SECOND, node], values[node]
                if op == VARIABLE:
                    for i in range(count):
                        out[i] = words[second, np.uint64(first + i)]
                elif op == WHERE:
                    a, b, c = values[node + 1], values[second], values[tape[END, second]]
                    for i in range(count):
                        out[i] = a[i] & b[i] | ~a[i] & c[i]
                else:
                    a, b = values[node + 1], values[node + 1 if op == NOT else second]
                    table = truth_table(op)
                    neither, one = np.uint64(-(table & 1)), np.uint64(-(table >> 1 & 1))
                    both = np.uint64(-(table >> 3))
                    for i in range(count):
                        out[i] = a[i] & b[i] & both | (a[i] ^ b[i]) & one | ~(a[i] | b[i]) & neither
            for i in range(count):
                wrong[row] += popcount((values[0, i] ^ words[-2, first + i]) & words[-1, first + i])

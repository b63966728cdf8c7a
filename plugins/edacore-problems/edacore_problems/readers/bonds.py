"""Spin glasses as lines "i j J"."""

from itertools import chain, islice
from pathlib import Path

import numpy as np

from edacore import Array, InputError
from edacore_problems.readers.text import MOST_VARIABLES, Line, uncommented


def read_bonds(file: Path) -> tuple[int, Array, Array]:
    """The number of spins, the bonded pairs and their couplings.

    An optional header has a ground state, of which only the length is used, and a count.
    """
    content = uncommented(file)
    head = list(islice(content, 2))
    count, size = None, None
    if [len(line.words) for line in head] == [2, 1]:
        count = head[1].integer(0, "the number of bonds", 1, 100 * MOST_VARIABLES)
        size, head = len(head[0].words[1]), []
    listed = [(*_bond(line, size or MOST_VARIABLES), line) for line in chain(head, content)]
    if not listed:
        raise InputError(f"{file} lists no bonds")
    if count is not None and len(listed) != count:
        raise listed[-1][-1].error(f"the file has {len(listed)} bonds, but its header says {count}")
    if count is None:
        listed = _once_each(listed)
    bonds = np.array([bond[:2] for bond in listed])
    return size or int(bonds.max()) + 1, bonds, np.array([bond[2] for bond in listed])


def _bond(line: Line, size: int) -> tuple[int, int, float]:
    line.expect(3, 'a bond "i j J"')
    first, second = (line.integer(position, "a spin", 0, size - 1) for position in (0, 1))
    if first == second:
        raise line.error(f"spin {first} is bonded to itself")
    return first, second, line.real(2, "the coupling")


def _once_each(listed: list[tuple[int, int, float, Line]]) -> list[tuple[int, int, float, Line]]:
    """A file without a header lists every bond once, or every bond in both directions."""
    couplings = {(i, j): coupling for i, j, coupling, _ in listed}
    if not any((j, i) in couplings for i, j in couplings):
        return listed
    for i, j, coupling, line in listed:
        if couplings.get((j, i)) != coupling:
            raise line.error(
                f'bonds are listed in both directions, but "{j} {i} {coupling:g}" is missing; '
                "is the file cut short?"
            )
    return [bond for bond in listed if bond[0] < bond[1]]

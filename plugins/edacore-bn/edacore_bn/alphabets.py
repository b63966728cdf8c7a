"""The spaces that this plugin works on, and the limits on their alphabets."""

from __future__ import annotations

import edacore as eda  # lazily, as `edacore --help` reads the presets and must not wait for numpy

SPACES = ("binary", "categorical", "integer")
# Bit `j` of a solution is bit `j % 64` of word `j // 64` of its genome.
PACKED = "packed-binary"
MOST_VALUES = 256
# In one table, so any two variables fit.
MOST_CELLS = MOST_VALUES**2
# For a part that tries every value of a variable, or every setting of a group.
MOST_TRIED = 4096


def alphabet_of(problem: eda.Problem) -> eda.Array:
    """Each variable's number of values."""
    assert isinstance(problem.space, eda.Discrete)
    return problem.space.alphabet


def require_alphabet(problem: eda.Problem, most: int, advice: str = "") -> None:
    """Refuse a space in which a variable has more values than this."""
    assert isinstance(problem.space, eda.Discrete)
    if (values := problem.space.largest_alphabet) > most:
        raise eda.Unfit(f"it takes up to {most:,} values a variable, not {values:,}{advice}")

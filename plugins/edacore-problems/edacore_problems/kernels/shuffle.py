"""A random order, for use inside kernels."""

from edacore import Array
from edacore.kernels import Word, below, inline


@inline
def shuffle(key: Word, items: Array) -> None:
    """Shuffle a vector in place. It uses the counters below the vector's length."""
    for i in range(len(items) - 1, 0, -1):
        j = below(key, i, i + 1)
        items[i], items[j] = items[j], items[i]

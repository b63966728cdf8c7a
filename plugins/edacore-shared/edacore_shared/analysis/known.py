"""The effects of variables on an objective whose terms are known."""

import numpy as np

from edacore import Array, EdaError, Effects, Structure

# Table look-ups in all and at a time, and the random solutions that they are spent on.
_WORK, _BLOCK_WORK, _FEWEST_DRAWS, _MOST_DRAWS = 2**23, 2**18, 16, 2**14
_MOST_PAIRS = 2**21
# A smaller difference, as a part of the largest entry of a table, is rounding.
_ROUNDING = 2.0**-46


def known_effects(structure: Structure) -> Effects:
    """As `effects_of` gives them, from first and second differences at random solutions.

    A slot is one variable of one term.
    """
    alphabet, owners, size = structure.alphabet, structure.variables, len(structure.alphabet)
    terms = np.arange(len(structure.origins)).repeat(np.diff(structure.starts))
    one, other = _slot_pairs(structure.starts, terms)
    ends = np.sort([owners[one], owners[other]], axis=0)
    keys, pair_of = np.unique(size * ends[0] + ends[1], return_inverse=True)
    table = structure.table / (np.abs(structure.table).max(initial=0) or 1)
    work, rng = len(one) + len(owners) + size, np.random.default_rng(0)
    block = int(np.clip(_BLOCK_WORK // work, 1, _MOST_DRAWS))
    blocks = -(-int(np.clip(_WORK // work, _FEWEST_DRAWS, _MOST_DRAWS)) // block)
    singles, doubles, totals = np.zeros(size), np.zeros(len(keys)), []
    for _ in range(blocks):
        codes = rng.integers(alphabet, size=(block, size))
        changed = (codes + rng.integers(1, alphabet.clip(2), size=codes.shape)) % alphabet
        sums = _sums(codes[:, owners] * structure.strides, terms, len(structure.origins))
        cells = structure.origins + sums.astype(np.int64)
        totals.append(table[cells].sum(axis=1))
        cells, shifts = cells[:, terms], (changed - codes)[:, owners] * structure.strides
        firsts = table[cells + shifts] - table[cells]
        moved = cells[:, one] + shifts[:, other]
        seconds = table[moved + shifts[:, one]] - table[moved] - firsts[:, one]
        seconds[np.abs(seconds) < _ROUNDING] = 0
        singles += (_sums(firsts, owners, size) ** 2).mean(axis=0) / blocks
        doubles += (_sums(seconds, pair_of, len(keys)) ** 2).mean(axis=0) / blocks
    # Half the chance that an independent draw differs, which turns squares into variances.
    halves, pairs = (1 - 1 / alphabet) / 2, np.column_stack(np.divmod(keys, size))
    singles, doubles = singles * halves, doubles * halves[pairs].prod(axis=1)
    shares = singles / singles.sum() if singles.any() else np.full(size, 1 / size)
    strengths = doubles / max(float(np.var(totals)), doubles.max(initial=_ROUNDING**2))
    return Effects(shares, pairs[doubles > 0], strengths[doubles > 0], 1.0)


def _slot_pairs(starts: Array, terms: Array) -> tuple[Array, Array]:
    """Every two slots of one term."""
    slots = np.arange(len(terms))
    earlier = slots - starts[terms]
    if earlier.sum() > _MOST_PAIRS:
        raise EdaError(f"the problem's terms join more than {_MOST_PAIRS:,} pairs of variables")
    later = slots.repeat(earlier)
    return later, later - earlier.cumsum().repeat(earlier) + np.arange(len(later))


def _sums(rows: Array, labels: Array, count: int) -> Array:
    """For each row, the sum of its entries under each of `count` labels."""
    cells = labels + count * np.arange(len(rows))[:, None]
    return np.bincount(cells.ravel(), rows.ravel(), len(rows) * count).reshape(len(rows), count)

"""Merges the states of a stochastic tree grammar under minimum message length.

The message states the grammar, and then the derivations in an adaptive code. A merge is tried by
renaming a state where it occurs, so it costs what it touches and not the size of the grammar.
"""

import math
from typing import NamedTuple

import numpy as np

from edacore import Array
from edacore.kernels import Word, below, inline, jit, random_key
from edacore_gp.kernels.hashing import VACANT, VALUE, hash_table, hashed, slot_of

# The columns of a production. Arguments that its rule lacks are -1.
RULE, STATE, ARGUMENTS = range(3)
# The columns of `_Books.states`: distinct productions, their uses, and the cells that name it.
_CHOICES, _USES, _CELLS, _A_CELL = range(4)
# The entries of `_Books.sums`. The first is in nats.
_DERIVATIONS, _PRODUCTIONS, _REFERENCES, _STATES = range(4)
_ROUNDING = 1e-6


class _Books(NamedTuple):
    """
    Attributes:
        counts: each production's uses; 0 once it has been folded into the one that is the `same`.
        uses: of all equal productions, by their slot in the hash `table`.
        rings: for each cell of `productions`, the next that names the same state.
    """

    productions: Array
    counts: Array
    same: Array
    table: Array
    uses: Array
    states: Array
    rings: Array
    sums: Array
    log_factorials: Array


def merged(
    productions: Array, used: Array, heads: Array, attempts: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The distinct productions after so many attempts at a merge, and the one for each use.

    Only states of one nonterminal merge; `heads` gives each rule's. The first use is of state 0.
    """
    count, key = len(productions), random_key(rng)
    table = hash_table(3 * productions.size)
    books = _Books(
        productions.copy(),
        counts=np.bincount(used),
        same=np.arange(count),
        table=table,
        uses=np.empty(len(table), np.int64),
        states=np.empty((productions[:, STATE].max() + 1, 4), np.int64),
        rings=np.empty(productions.size, np.int64),
        sums=np.empty(4),
        log_factorials=np.log(np.maximum(np.arange(len(used) + count + 1), 1)).cumsum(),
    )
    done = 0
    while done <= attempts:
        done = _merge(books, heads, done, attempts, key)
    distinct, alive = books.counts > 0, books.states[:, _USES] > 0
    productions, used = books.productions[distinct], (distinct.cumsum() - 1)[books.same[used]]
    start = productions[used[0], STATE]
    numbers = np.append(alive.cumsum() - (np.arange(len(alive)) > start), -1)
    numbers[start] = 0
    productions[:, STATE:] = numbers[productions[:, STATE:]]
    return productions, used


@jit(_nrt=False)
def _merge(books: _Books, heads: Array, first: int, attempts: int, key: Word) -> int:
    """Make the attempts from `first` on, until the table could fill up. Returns the next one.

    With none left it only folds equal productions, and returns one more.
    """
    productions, states, rings = books.productions, books.states, books.rings
    _open(books)
    shortest, renamed = _length(books.sums, len(heads)), 0
    for attempt in range(first, attempts):
        if renamed > len(rings) // 2:
            return attempt
        one = productions[books.same[below(key, 2 * attempt, len(productions))]]
        other = productions[books.same[below(key, 2 * attempt + 1, len(productions))]]
        kept, gone = one[STATE], other[STATE]
        if kept == gone or heads[one[RULE]] != heads[other[RULE]]:
            continue
        if states[gone, _CELLS] > states[kept, _CELLS]:
            kept, gone = gone, kept
        renamed += states[gone, _CELLS]
        _rename(books, gone, kept)
        length = _length(books.sums, len(heads))
        if length < shortest - _ROUNDING:
            shortest, a, b = length, states[kept, _A_CELL], states[gone, _A_CELL]
            rings[a], rings[b] = rings[b], rings[a]
            states[kept, _CELLS] += states[gone, _CELLS]
        else:
            _rename(books, gone, gone)
    return attempts + (first == attempts)


@inline
def _length(sums: Array, rules: int) -> float:
    # A production states its rule, whether it is its state's last, and its arguments' states.
    grammar = sums[_PRODUCTIONS] * math.log(2 * rules) + sums[_REFERENCES] * math.log(sums[_STATES])
    return float(grammar + sums[_DERIVATIONS])


@inline
def _open(books: _Books) -> None:
    """Fill the books afresh, with equal productions folded into the first."""
    table, states = books.table, books.states
    for slot in range(len(table)):
        table[slot, VALUE], books.uses[slot] = VACANT, 0
    for state in range(len(states)):
        states[state, _CHOICES] = states[state, _USES] = states[state, _CELLS] = 0
    for each in range(len(books.sums)):
        books.sums[each] = 0
    for row in range(len(books.productions)):
        count, books.counts[row] = books.counts[row], 0
        first = _enter(books, row, count) if count else books.same[books.same[row]]
        books.same[row] = first
        books.counts[first] += count
        if first == row:
            _link(books, row)


@inline
def _link(books: _Books, row: int) -> None:
    """Put each of a production's cells into the ring of the state that it names."""
    width, rings = books.productions.shape[1], books.rings
    for column in range(STATE, width):
        if books.productions[row, column] >= 0:
            state, cell = books.states[books.productions[row, column]], row * width + column
            if state[_CELLS] == 0:
                state[_A_CELL] = cell
            rings[cell] = rings[state[_A_CELL]]
            rings[state[_A_CELL]] = cell
            state[_CELLS] += 1


@inline
def _rename(books: _Books, state: int, name: int) -> None:
    cell, width = books.states[state, _A_CELL], books.productions.shape[1]
    for _ in range(books.states[state, _CELLS]):
        row = cell // width
        _enter(books, row, -books.counts[row])
        books.productions[row, cell - row * width] = name
        _enter(books, row, books.counts[row])
        cell = books.rings[cell]


@inline
def _enter(books: _Books, row: int, change: int) -> Word:
    """Add to a production's uses. Returns the first row that was entered as that production."""
    production, logs, sums = books.productions[row], books.log_factorials, books.sums
    key, references = 1, -ARGUMENTS
    for column in range(len(production)):
        key = hashed(key, production[column])
        references += production[column] >= 0
    slot, state = slot_of(books.table, key), books.states[production[STATE]]
    if books.table[slot, VALUE] == VACANT:
        books.table[slot, VALUE] = row
    before = books.uses[slot]
    born = int(before == 0) - int(before + change == 0)
    sums[_DERIVATIONS] += logs[before] - logs[before + change] - _choosing(state, logs)
    sums[_STATES] += int(state[_USES] == 0) - int(state[_USES] + change == 0)
    sums[_PRODUCTIONS] += born
    sums[_REFERENCES] += born * references
    books.uses[slot] += change
    state[_CHOICES] += born
    state[_USES] += change
    sums[_DERIVATIONS] += _choosing(state, logs)
    return books.table[slot, VALUE]


@inline
def _choosing(state: Array, logs: Array) -> Word:
    """The nats for all of a state's choices, but for what its productions' repeats save."""
    others = state[_CHOICES] - 1
    return logs[state[_USES] + others] - logs[others] if others >= 0 else 0.0

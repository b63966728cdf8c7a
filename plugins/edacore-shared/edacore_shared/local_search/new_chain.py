"""Sets up the records of an annealing chain for a space."""

from typing import Any, cast

import numpy as np

from edacore import Columns, Context, Discrete, Permutation, Space
from edacore.kernels import random_key
from edacore_shared.kernels import chain as chains
from edacore_shared.kernels import move_effects
from edacore_shared.kernels.chain import CHANGE, RUN_SWAP, Chain
from edacore_shared.kernels.move_effects import Effects
from edacore_shared.kernels.moves import INSERTION, REVERSAL, SWAP

# The families that have compiled moves, and models of them.
STRINGS, ORDERS = ("binary", "categorical"), ("permutation", "multiset-permutation")
MOST_TRIALS = 256

_STRING_STYLES = [(CHANGE, False), (SWAP, False)]
_ORDER_STYLES = [(kind, near) for kind in (SWAP, INSERTION, REVERSAL) for near in (False, True)]
# Among repeated items a near move passes easily and changes little, and so crowds out the others.
# Only orders longer than this need it.
_MOST_FOR_FAR_MOVES = 256
_SIZES, _MOST_WAITING, _MOST_TERMS = 1024, 64, 2**18
_FIRST_WEIGHT = 2.0
# Until the objective has changed. Prices follow the temperature, so its unit does not matter.
_FIRST_TEMPERATURE = 1e-100
# A sweep takes one in so many of an order's pairs of places; elsewhere, so many moves a column.
_PAIRS_A_MOVE, _MOVES_A_COLUMN = 16, 8
_MOST_VALUES = 255


def has_compiled_moves(space: Space) -> bool:
    """Whether the kernels' moves suit the space. If not, the space draws its own neighbours."""
    return space.family in ORDERS or (space.family in STRINGS and not space.has_invariant)


def sweep_length(space: Any) -> int:
    """The unit of effort: on a string, the evaluations that try every single change once."""
    if space.family in STRINGS:
        return max(1, int(np.minimum(space.alphabet - 1, _MOST_VALUES).sum()))
    if space.family == "subset":
        return int(space.items)
    moves = space.width // _PAIRS_A_MOVE if space.family in ORDERS else _MOVES_A_COLUMN
    return int(space.width * max(1, moves))


def new_chain(columns: Columns, context: Context) -> Chain:
    """A chain with an output for the objective and for each constraint in `columns`."""
    space: Any = context.space
    numbers = np.zeros(1, chains.NUMBERS)
    numbers["key"], numbers["permutes"] = random_key(context.rng) >> 1, space.family in ORDERS
    numbers["temperature"], numbers["passing"], numbers["wall"] = _FIRST_TEMPERATURE, 0.5, np.nan
    first_equality = 1 + len(columns.constraints)
    outputs = np.zeros(first_equality + len(columns.equalities), chains.OUTPUT)
    outputs["high"][first_equality:] = context.problem.equality_tolerance
    outputs["low"] = -outputs["high"]
    outputs["low"][:first_equality] = -np.inf
    variables = np.zeros(space.width, chains.VARIABLE)
    variables["values"] = space.alphabet if space.family in STRINGS else np.iinfo(np.int64).max
    variables["turn"] = np.arange(space.width)
    styles = _ORDER_STYLES if space.family in ORDERS else _STRING_STYLES
    if space.family == "multiset-permutation":
        is_long = space.width > _MOST_FOR_FAR_MOVES
        styles = [(kind, near) for kind, near in styles if is_long or not near]
        styles.append((RUN_SWAP, False))
    return Chain(
        numbers=numbers,
        outputs=outputs,
        sizes=np.zeros(_SIZES),
        weights=np.full(len(outputs), _FIRST_WEIGHT),
        violated=np.zeros(len(outputs), bool),
        variables=variables,
        styles=np.array([(*style, 1, 1) for style in styles], chains.STYLE),
        moves=np.zeros(MOST_TRIALS, chains.MOVE),
        waiting=np.zeros(_MOST_WAITING, chains.MOVE),
    )


def new_effects(space: Space, wanted: bool) -> Effects:
    """Without terms if they are not `wanted`, or would be too many to learn."""
    side = count = 0
    if wanted and space.family in STRINGS:
        side = cast(Discrete, space).largest_alphabet
        count = 2 * space.width * side * side
    elif wanted and space.family in ORDERS:
        side = cast(Permutation, space).size
        count = side * side
    terms = np.zeros(count if count <= _MOST_TERMS else 0, move_effects.TERM)
    terms["variance"] = move_effects.PRIOR_VARIANCE
    groups = np.zeros((chains.KINDS, move_effects.GROUPS), move_effects.GROUP)
    return Effects(terms, groups, np.zeros((MOST_TRIALS, move_effects.MOST_TERMS), np.int64), side)

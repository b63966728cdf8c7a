"""A user's objective, written as a sum of subfunctions."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np

from edacore.arrays import Array
from edacore.errors import InputError, unknown
from edacore.problem.graph import Graph
from edacore.problem.structure import Structure, interaction_graph
from edacore.spaces.base import Space
from edacore.spaces.discrete import Discrete
from edacore.spaces.mixed import Mixed

_MOST_TABLE_ENTRIES = 2**20
_MOST_REMEMBERED = 2**16
# In whole evaluations: as many as terms of four bits take.
_ALWAYS_AFFORDED = 16
# Tabulating may take this part of the time limit, and is judged after this part of that.
_TIME_SHARE, _TRIAL_SHARE = 0.5, 0.1


class Sum:
    """An objective made of terms: pairs of variables and a function with one argument for each.

    A variable is an index, one of `names`, or a name in a `Mixed` space. On a discrete space the
    terms are tabulated before the run, unless `tabulate` is false, they have more than 2**20
    entries in all, or that would take more calls or time than the run has. Otherwise a term is
    called only for arguments that it has not seen lately in that run.
    """

    def __init__(
        self,
        terms: Iterable[tuple[Sequence[int | str], Callable[..., float]]],
        *,
        names: Sequence[str] = (),
        tabulate: bool = True,
    ) -> None:
        positions: dict[int | str, int] = {name: index for index, name in enumerate(names)}
        self.terms = [
            ([positions.get(variable, variable) for variable in scope], function)
            for scope, function in terms
        ]
        self.names = list(names)
        self.tabulate = tabulate
        self._known: dict[tuple[Any, ...], float] | None = None
        if not self.terms:
            raise InputError("a Sum needs at least one term")

    def __call__(self, x: Any) -> float:
        known = {} if self._known is None else self._known
        if len(known) > _MOST_REMEMBERED + len(self.terms):
            known.clear()
        x, total = x.tolist() if isinstance(x, np.ndarray) else x, 0.0
        for term, (scope, function) in enumerate(self.terms):
            key = (term, *[x[variable] for variable in scope])
            if key not in known:
                known[key] = function(*key[1:])
            total += known[key]
        return total

    def for_one_run(self) -> "Sum":
        """A copy that remembers its terms' values. Their data may change between runs."""
        remembering = copy.copy(self)
        remembering._known = {}
        return remembering

    def graph(self, space: Space) -> Graph:
        """Variables that share a term are neighbours."""
        scopes = self._scopes(space)
        starts = np.cumsum([0, *map(len, scopes)])
        return interaction_graph(space.width, starts, np.concatenate(scopes))

    def structure(
        self, space: Space, evaluations: float = math.inf, seconds: float = math.inf
    ) -> Structure | None:
        """The terms as tables, if a run with these limits can afford to make them."""
        if not self.tabulate or not isinstance(space, Discrete):
            return None
        scopes, alphabet = self._scopes(space), space.alphabet
        entries = sum(math.prod(alphabet[scope].tolist()) for scope in scopes)
        if entries > min(_MOST_TABLE_ENTRIES, max(evaluations, _ALWAYS_AFFORDED) * len(scopes)):
            return None
        meanings = _meanings(space, {v for scope in scopes for v in scope})
        tables, started, done = [], perf_counter(), 0
        for term, (scope, (_, function)) in enumerate(zip(scopes, self.terms, strict=True)):
            values = []
            for arguments in product(*(meanings[v] for v in scope)):
                values.append(function(*arguments))
                done += 1
                if seconds < math.inf and _overruns(
                    perf_counter() - started, done / entries, seconds
                ):
                    return None
            tables.append(_table(term, values).reshape(alphabet[scope]))
        # Differences of infinite or NaN entries mean nothing, so such terms stay black boxes.
        finite = all(np.isfinite(table).all() for table in tables)
        return Structure.from_tables(alphabet, scopes, tables) if finite else None

    def _scopes(self, space: Space) -> list[list[int]]:
        columns: dict[Any, int] = {name: i for i, name in enumerate(space.variables)}
        known = space.members if isinstance(space, Mixed) else columns
        optional = space.when or {} if isinstance(space, Mixed) else {}
        for term, (scope, _) in enumerate(self.terms):
            for variable in scope:
                if variable in optional:
                    raise InputError(f'term {term}: "{variable}" is not always active')
                if variable not in columns or variable not in known:
                    names = [name for name in known if isinstance(name, str) and name in columns]
                    listed = self.names or names or [f"0 to {space.width - 1}"]
                    raise InputError(f"term {term}: {unknown('variable', variable, listed)}")
            if not scope or len(set(scope)) < len(scope):
                raise InputError(f"term {term} needs one or more variables, each listed once")
        return [[columns[variable] for variable in scope] for scope, _ in self.terms]


def _meanings(space: Discrete, variables: set[int]) -> dict[int, list[Any]]:
    """For each of these variables, the value that each of its codes stands for."""
    alphabet = space.alphabet
    found: dict[int, list[Any]] = {variable: [] for variable in variables}
    most, rows = alphabet[list(variables)].max(), max(1, _MOST_TABLE_ENTRIES // space.width)
    for first in range(0, most, rows):
        codes = np.minimum(np.arange(first, min(most, first + rows))[:, None], alphabet - 1)
        decoded = np.reshape(space.decode(codes.astype(space.dtype)), codes.shape)
        for variable, values in found.items():
            values += decoded[: max(0, alphabet[variable] - first), variable].tolist()
    return found


def _overruns(spent: float, share_done: float, seconds: float) -> bool:
    """Whether tabulating will take more than its part of the time limit, once that is clear."""
    allowed = _TIME_SHARE * seconds
    return spent > allowed * max(share_done, _TRIAL_SHARE)


def _table(term: int, values: list[Any]) -> Array:
    table = np.array([np.nan if value is np.ma.masked else value for value in values])
    if table.ndim != 1 or table.dtype.kind not in "biuf":
        raise InputError(f"term {term} must return one number each time")
    return table.astype(np.float64)

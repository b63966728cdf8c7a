"""Formulas in DIMACS cnf files, and in both dialects of wcnf."""

import math
from array import array
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edacore import Array, InputError
from edacore_problems.readers.text import (
    MOST_ENTRIES,
    MOST_EXACT,
    MOST_VARIABLES,
    Line,
    first,
    require_room,
    uncommented,
)
from edacore_shared.tables.files import extension

_MOST_DIGITS = 100


class Formula(NamedTuple):
    """The number of variables, and the fields of `Clauses`."""

    size: int
    starts: Array
    literals: Array
    weights: Array
    exact_weights: Array | None


class _Header(NamedTuple):
    size: int | None = None
    clauses: int | None = None
    weighted: bool = True
    top: float = math.inf


def read_formula(file: Path) -> Formula:
    """A repeated literal counts once, and a clause that is always true is dropped."""
    # SATLIB's files end with "%" and a stray 0.
    content = takewhile(lambda line: line.words[0] != "%", uncommented(file))
    line = first(content, file)
    header = _header(line)
    starts, literals = array("q", [0]), array("q")
    weights: list[float] = []
    found = largest = 0
    rest = content if header.size else chain([line], content)
    for line, weight, clause in _clauses(rest, header):
        found, largest = found + 1, max([largest, *map(abs, clause)])
        if header.clauses is not None and found > header.clauses:
            raise line.error(f"there are more than the header's {header.clauses:,} clauses")
        distinct = dict.fromkeys(clause)
        if not any(-literal in distinct for literal in distinct):
            literals.extend(distinct)
            starts.append(len(literals))
            weights.append(weight)
    if found < (header.clauses or 0):
        raise line.error(
            f"the file ends after {found:,} of {header.clauses:,} clauses; is it cut short?"
        )
    if not (size := header.size or largest):
        raise line.error("no clause has a literal")
    require_room(size + len(literals) + len(weights))
    exact = _exact_weights(file, weights)
    return Formula(size, np.asarray(starts), np.asarray(literals), np.array(weights, float), exact)


def _exact_weights(file: Path, weights: list[float]) -> Array | None:
    """As int64, with 0 for a hard clause, if they are whole and a float64 would round their sum."""
    soft = [0 if weight == math.inf else weight for weight in weights]
    if (total := sum(soft)) < MOST_EXACT or not isinstance(total, int):
        return None
    if total > np.iinfo(np.int64).max:
        raise InputError(
            f'{file}: the soft weights sum to 2^63 or more; mark hard clauses with "h"'
        )
    return np.array(soft, np.int64)


def _number(line: Line, position: int, what: str) -> float:
    """An int if it is written as one, so that no digit is lost."""
    word = line.words[position]
    return (
        int(word) if word.isdecimal() and len(word) <= _MOST_DIGITS else line.real(position, what)
    )


def _header(line: Line) -> _Header:
    if line.words[0] != "p":
        if extension(line.file) == ".cnf":
            raise line.error('a .cnf file starts with "p cnf variables clauses"')
        return _Header()
    if (line.words[1:2], len(line.words)) not in ((["cnf"], 4), (["wcnf"], 4), (["wcnf"], 5)):
        raise line.error('expected "p cnf variables clauses" or "p wcnf variables clauses top"')
    return _Header(
        line.integer(2, "the number of variables", 1, MOST_VARIABLES),
        line.integer(3, "the number of clauses", 0, MOST_ENTRIES),
        line.words[1] == "wcnf",
        _number(line, 4, "the weight of hard clauses") if len(line.words) == 5 else math.inf,
    )


def _clauses(content: Iterator[Line], header: _Header) -> Iterator[tuple[Line, float, list[int]]]:
    """Clauses end at a 0. Those without weights may span or share lines."""
    bound = header.size or MOST_VARIABLES
    clause: list[int] = []
    for line in content:
        literals = line.integers(header.weighted, "a literal", -bound, bound)
        if header.weighted:
            if literals[-1:] != [0] or 0 in literals[:-1]:
                raise line.error("expected a weight, literals and one closing 0")
            yield line, _weight(line, header.top), literals[:-1]
            continue
        for literal in literals:
            if literal:
                clause.append(literal)
            else:
                yield line, 1, clause
                clause = []
    if clause:
        raise line.error("the last clause has no closing 0; is the file cut short?")


def _weight(line: Line, top: float) -> float:
    weight = math.inf if line.words[0] == "h" else _number(line, 0, "the weight")
    if weight < 0:
        raise line.error(f"the weight must not be negative, but is {weight:g}")
    return math.inf if weight >= top else weight

"""Weighted partial MAX-SAT, from DIMACS cnf files and both dialects of wcnf."""

import math
from array import array
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field

from edacore import Array, Binary, Genomes, InputFile, Problem, ProblemSpec, Structure
from edacore_problems.structured import joined, require_room
from edacore_problems.text import (
    MOST_ENTRIES,
    MOST_VARIABLES,
    Line,
    extension,
    first,
    head,
    uncommented,
)
from edacore_shared import facts


class Clauses(NamedTuple):
    """Literals are signed and count from 1, as in the file. A hard clause's weight is infinite."""

    size: int
    starts: Array
    literals: Array
    weights: Array

    def structure(self, chosen: Array, costs: Array | float) -> Structure:
        """A term for each chosen clause, indexed by its number of true literals."""
        lengths = np.diff(self.starts)
        literals, lengths = self.literals[chosen.repeat(lengths)], lengths[chosen]
        starts = np.append(0, lengths.cumsum())
        unsatisfied = starts[:-1] + np.arange(len(lengths))
        table = np.zeros(len(literals) + len(lengths))
        table[unsatisfied] = costs
        origins = unsatisfied + np.diff(np.append(0, np.cumsum(literals < 0))[starts])
        alphabet = np.full(self.size, 2)
        return Structure(alphabet, starts, abs(literals) - 1, np.sign(literals), origins, table)


class MaxSat(ProblemSpec):
    """Minimise the weight of the unsatisfied soft clauses, with every hard clause satisfied."""

    file: InputFile = Field(description="DIMACS cnf, or wcnf with or without a header.")

    @classmethod
    def recognises(cls, file: Path) -> bool:
        starts = [words[:2] for words in head(file)]
        if starts[:1] in ([["p", "cnf"]], [["p", "wcnf"]]):
            return True
        return extension(file) in (".cnf", ".wcnf") or any(words[0] == "h" for words in starts)

    def build(self) -> Problem:
        clauses = read_clauses(self.file)
        is_hard = np.isinf(clauses.weights)
        soft_weights = clauses.weights[~is_hard]
        soft = clauses.structure(~is_hard, soft_weights)
        broken = clauses.structure(is_hard, 1.0)

        def with_violations(genomes: Genomes) -> tuple[Array, Array]:
            return soft.evaluate(genomes), broken.evaluate(genomes)

        return Problem(
            Binary(clauses.size),
            evaluate=with_violations if is_hard.any() else soft.evaluate,
            optimum=0.0,
            structure=joined(soft, clauses.structure(is_hard, soft_weights.sum() + 1)),
            data={
                "clause_starts": clauses.starts,
                "clause_literals": clauses.literals,
                "clause_weights": clauses.weights,
            },
            facts=(facts.Clauses(clauses.starts, clauses.literals, clauses.weights),),
            solution_text=_assignment,
        )


def _assignment(x: Array) -> str:
    literals = np.arange(1, len(x) + 1) * (2 * x - 1)
    return f"v {' '.join(map(str, literals.tolist()))} 0\n"


class _Header(NamedTuple):
    size: int | None = None
    clauses: int | None = None
    weighted: bool = True
    top: float = math.inf


def read_clauses(file: Path) -> Clauses:
    """A repeated literal counts once, and a clause that is always true is dropped."""
    # SATLIB's files end with "%" and a stray 0.
    content = takewhile(lambda line: line.words[0] != "%", uncommented(file))
    line = first(content, file)
    header = _header(line)
    starts, literals, weights = array("q", [0]), array("q"), array("d")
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
    return Clauses(size, np.asarray(starts), np.asarray(literals), np.asarray(weights))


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
        line.real(4, "the weight of hard clauses") if len(line.words) == 5 else math.inf,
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
                yield line, 1.0, clause
                clause = []
    if clause:
        raise line.error("the last clause has no closing 0; is the file cut short?")


def _weight(line: Line, top: float) -> float:
    weight = math.inf if line.words[0] == "h" else line.real(0, "the weight")
    if weight < 0:
        raise line.error(f"the weight must not be negative, but is {weight:g}")
    return math.inf if weight >= top else weight

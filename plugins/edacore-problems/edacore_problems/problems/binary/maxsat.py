"""Weighted partial MAX-SAT."""

from pathlib import Path

import numpy as np
from pydantic import Field

from edacore import Array, Binary, Genomes, InputFile, Problem, ProblemSpec, Structure
from edacore_problems.problems.structures import joined
from edacore_problems.readers.cnf import Formula, read_formula
from edacore_problems.readers.text import (
    extension,
    head,
)
from edacore_shared.facts import Clauses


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
        formula = read_formula(self.file)
        is_hard = np.isinf(formula.weights)
        soft_weights = formula.weights[~is_hard]
        soft = _unsatisfied(formula, ~is_hard, soft_weights)
        broken = _unsatisfied(formula, is_hard, 1.0)

        def with_violations(genomes: Genomes) -> tuple[Array, Array]:
            return soft.evaluate(genomes), broken.evaluate(genomes)

        return Problem(
            Binary(formula.size),
            evaluate=with_violations if is_hard.any() else soft.evaluate,
            optimum=0.0,
            structure=joined(soft, _unsatisfied(formula, is_hard, soft_weights.sum() + 1)),
            data={
                "clause_starts": formula.starts,
                "clause_literals": formula.literals,
                "clause_weights": formula.weights,
            },
            facts=(Clauses(formula.starts, formula.literals, formula.weights),),
            solution_text=_assignment,
        )


def _assignment(x: Array) -> str:
    literals = np.arange(1, len(x) + 1) * (2 * x - 1)
    return f"v {' '.join(map(str, literals.tolist()))} 0\n"


def _unsatisfied(formula: Formula, chosen: Array, costs: Array | float) -> Structure:
    """A term for each chosen clause, indexed by its number of true literals."""
    lengths = np.diff(formula.starts)
    literals, lengths = formula.literals[chosen.repeat(lengths)], lengths[chosen]
    starts = np.append(0, lengths.cumsum())
    unsatisfied = starts[:-1] + np.arange(len(lengths))
    table = np.zeros(len(literals) + len(lengths))
    table[unsatisfied] = costs
    origins = unsatisfied + np.diff(np.append(0, np.cumsum(literals < 0))[starts])
    alphabet = np.full(formula.size, 2)
    return Structure(alphabet, starts, abs(literals) - 1, np.sign(literals), origins, table)

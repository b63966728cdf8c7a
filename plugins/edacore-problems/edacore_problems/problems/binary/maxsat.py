"""Weighted partial MAX-SAT."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from pydantic import Field

from edacore import Array, Binary, Genomes, InputFile, Problem, ProblemSpec, Structure
from edacore_problems.problems.structures import joined
from edacore_problems.readers.cnf import Formula, read_formula
from edacore_problems.readers.text import (
    MOST_EXACT,
    head,
)
from edacore_shared.facts import Clauses
from edacore_shared.tables.files import extension

_LOW_BITS = 24  # both parts of a weight then sum exactly in a float64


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

        cost = soft.evaluate if formula.exact_weights is None else _exact_cost(formula)
        # Doubling still outweighs the soft clauses where adding 1 would be rounded away.
        total = soft_weights.sum()
        penalty = total + 1 if total < MOST_EXACT else 2 * total

        def with_violations(genomes: Genomes) -> tuple[Array, Array]:
            return cost(genomes), broken.evaluate(genomes)

        return Problem(
            Binary(formula.size),
            evaluate=with_violations if is_hard.any() else cost,
            optimum=0.0,
            structure=joined(soft, _unsatisfied(formula, is_hard, penalty)),
            facts=(
                Clauses(formula.starts, formula.literals, formula.weights, formula.exact_weights),
            ),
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


def _exact_cost(formula: Formula) -> Callable[[Genomes], Array]:
    """The weight of the unsatisfied soft clauses as int64, summed in two parts."""
    assert formula.exact_weights is not None
    is_soft = np.isfinite(formula.weights)
    parts = np.divmod(formula.exact_weights[is_soft], 2**_LOW_BITS)
    high, low = (_unsatisfied(formula, is_soft, part).evaluate for part in parts)
    return lambda x: (high(x).astype(np.int64) << _LOW_BITS) + low(x).astype(np.int64)

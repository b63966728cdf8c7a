"""Symbolic regression."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from edacore import Array, InputError, InputFile, Population, Problem, ProblemSpec
from edacore_gp.problems.columns import identifiers
from edacore_gp.problems.facts import RegressionData
from edacore_gp.problems.scoring import Scorer, size_records
from edacore_gp.problems.table import Table, frame_table, holds_measurements, read_table
from edacore_gp.spaces.bnf import mentions
from edacore_gp.spaces.program import Program
from edacore_gp.spaces.programs import Functions, MaxDepth, MaxSize, Programs
from edacore_gp.spaces.symbols import CONSTANT_NAME
from edacore_shared.tables.sheet import Sheet, is_sheet

FUNCTIONS = ("+", "-", "*", "/", "sqrt", "exp", "log", "sin", "cos")
_CONSTANTS = (-2.0, 2.0)
_LARGEST_NUMBER = 1e100
# Noise can be fitted ever more closely, so smaller gains must not keep a run from stalling.
_LEAST_GAIN = 0.02


class Regression(ProblemSpec):
    """Minimise the root mean squared error of a formula for one column of a table."""

    file: InputFile | None = Field(None, description="A table: CSV, TSV or .xlsx.")
    data: Any = Field(None, description="In place of file: columns by name, or a data frame.")
    column: str | None = Field(None, description="The target. The last column by default.")
    ignore: tuple[str, ...] = Field((), description="Columns that are no inputs.")
    delimiter: str | None = Field(
        None, min_length=1, max_length=1, description="By default a comma, semicolon, tab or bar."
    )
    decimal: Literal[".", ","] | None = Field(None, description="By default as its numbers show.")
    worksheet: str | None = Field(None, description="Which one, if a workbook has several.")
    header: bool | None = Field(
        None, description="By default as the first row shows. Without one, columns are x0, x1, ..."
    )
    held_out: float = Field(
        0.25, ge=0, lt=1, description="The part of the rows that is not fitted."
    )
    seed: int = Field(0, ge=0, description="Decides which rows are held out.")
    functions: Functions | None = Field(
        None, description=f"By default {' '.join(FUNCTIONS)}. With a grammar, only your own."
    )
    grammar: str | None = Field(None, description='Rules in BNF over the columns and "const".')
    max_size: MaxSize = 30
    max_depth: MaxDepth = 12

    @classmethod
    def recognises(cls, file: Path) -> bool:
        return is_sheet(file) and holds_measurements(file)

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.file is None) == (self.data is None):
            raise ValueError("give either file or data")
        if self.file is None and (
            self.delimiter or self.decimal or self.worksheet or self.header is False
        ):
            raise ValueError("delimiter, decimal, worksheet and header are only for a file")
        return self

    def build(self) -> Problem:
        names, numbers, left_out = self._table()
        _check_numbers(self.file or "data", names, numbers)
        numbers = np.random.default_rng(self.seed).permutation(numbers)
        trained = len(numbers) - int(self.held_out * len(numbers))
        own = [getattr(each, "__name__", "") for each in self.functions or ()]
        space = self._space(identifiers(names[:-1], own), numbers[:trained, :-1])
        scorer = Scorer(space, numbers[:, :-1], numbers[:, -1].copy(), trained)
        renamed = {new: old for new, old in zip(space.inputs, names, strict=False) if new != old}

        def details(best: Program, records: Population | None) -> dict[str, Any]:
            columns = {"column": names[-1], **({"renamed": renamed} if renamed else {})}
            columns |= {"left_out": left_out} if left_out else {}
            return columns | scorer.details(best, records)

        return Problem(
            space,
            "minimize",
            scorer.evaluate,
            optimum=scorer.tolerance,
            facts=(RegressionData(scorer.columns, scorer.targets),),
            details=details,
            drawing={"fit": scorer.fit},
            observe=size_records,
            least_gain=_LEAST_GAIN,
            solution_text=lambda best: f"{best}\n",
        )

    def _space(self, names: list[str], inputs: Array) -> Programs:
        limits: dict[str, Any] = {"max_size": self.max_size, "max_depth": self.max_depth}
        if self.grammar is not None:
            constants = _CONSTANTS if mentions(self.grammar, CONSTANT_NAME) else None
            return Programs(
                self.functions or (), names, constants=constants, grammar=self.grammar, **limits
            )
        # An input starts as it is, or with the power of ten that brings it between 0.1 and 10.
        sizes = np.sqrt(np.mean(inputs**2, axis=0))
        units = 10.0 ** -np.trunc(np.log10(np.where(sizes > 0, sizes, 1)))
        functions = FUNCTIONS if self.functions is None else self.functions
        return Programs(
            functions, names, constants=_CONSTANTS, coefficients=units.tolist(), **limits
        )

    def _table(self) -> Table:
        if self.file is None:
            return frame_table(self.data, self.column, self.ignore)
        sheet = Sheet(self.file, self.delimiter, self.decimal, self.worksheet)
        return read_table(sheet, self.column, self.ignore, self.header)


def _check_numbers(source: object, names: list[str], numbers: Array) -> None:
    if not len(numbers):
        raise InputError(f"{source} has no rows of numbers without a missing value")
    sizes = np.abs(numbers)
    for row, column in np.argwhere(~(sizes <= _LARGEST_NUMBER))[:1]:
        raise InputError(
            f'column "{names[column]}" holds {numbers[row, column]}; '
            f"numbers must be finite and within {_LARGEST_NUMBER:g}"
        )
    # Their squares would round to 0, and any formula would pass for exact.
    if 0 < sizes[:, -1].max() < 1 / _LARGEST_NUMBER:
        raise InputError(f'all of "{names[-1]}" is below {1 / _LARGEST_NUMBER:g}; scale it up')

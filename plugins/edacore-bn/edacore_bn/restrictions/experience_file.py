"""The experience file: how often the models of earlier runs connected which variables."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from edacore import InputError, replacing

# Splits of one pair in one model are counted up to this many.
MOST_SPLITS = 4
_LARGEST_BYTES = 2**28

By = Literal["distance", "pair"]
Count = Annotated[int, Field(ge=0, le=2**53)]


class Record(BaseModel):
    """One run. Each list has an entry for each class: a pair, or the pairs from a distance on.

    `splits[k]` counts, over all models, the pairs of a class with more than `k` splits.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str
    variables: int = Field(ge=1, le=2**26)
    models: int = Field(ge=1, le=2**53)
    # A distance, or `u * variables + v` for the pair u < v. Ascending.
    classes: list[Annotated[float, Field(ge=0)]]
    pairs: list[Annotated[Count, Field(ge=1)]]
    splits: list[list[Count]] = Field(min_length=MOST_SPLITS, max_length=MOST_SPLITS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(len(each) != len(self.classes) for each in (self.pairs, *self.splits)):
            raise ValueError("classes, pairs and each list of splits must be equally long")
        if self.classes != sorted(self.classes):
            raise ValueError("classes must be ascending")
        return self


class Records(BaseModel):
    """The whole file."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["edacore-experience"]
    version: Literal[1]
    by: By
    runs: list[Record] = Field(min_length=1)


def read_records(file: Path) -> Records:
    """The file's contents, or an `InputError` that says what is wrong with them."""
    if file.stat().st_size > _LARGEST_BYTES:
        raise InputError(f"{file} is too large for an experience file: over 256 MiB")
    try:
        return _parsed(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text") from None
    except ValidationError as error:
        faults = error.errors()
        fault = next((each for each in faults if each["loc"] == ("version",)), faults[0])
        place = "".join(f"{part}: " for part in fault["loc"])
        raise InputError(
            f"{file} is no experience file that this release reads: {place}{fault['msg']}"
        ) from None


@lru_cache(maxsize=1)
def _parsed(text: str) -> Records:
    return Records.model_validate_json(text)


def existing_runs(file: Path, by: By) -> list[Record]:
    """The runs in a file that is gathered this way; none if there is no file yet."""
    if not file.exists():
        return []
    records = read_records(file)
    if records.by != by:
        raise InputError(f'{file} is gathered by {records.by}, so it needs by = "{records.by}"')
    return records.runs


def add_record(file: Path, by: By, record: Record) -> None:
    """A run that is repeated or resumed takes the place of its earlier record."""
    with FileLock(f"{file.resolve()}.lock"):
        runs = {run.id: run for run in [*existing_runs(file, by), record]}
        records = Records(format="edacore-experience", version=1, by=by, runs=list(runs.values()))
        with replacing(file) as draft:
            draft.write(records.model_dump_json().encode() + b"\n")

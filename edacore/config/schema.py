"""The tables of a config."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    PrivateAttr,
    StrictInt,
    field_validator,
    model_validator,
)

from edacore.components.base import ConfigPath, Options
from edacore.contracts.problem_spec import ProblemSpec


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {value}")
    return value


Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Stop(Options):
    """When a run ends: at the first of these, or at an optimum that the problem can prove."""

    max_evaluations: Count | None = Field(default=None, description="Never exceeded.")
    max_seconds: Seconds | None = Field(default=None, description="Compilation is left out.")
    max_generations: Count | None = Field(
        default=None, description="The first population counts as one."
    )
    target: StrictInt | FiniteFloat | None = Field(
        default=None, description="A value that is good enough."
    )
    stall: Count | None = Field(
        default=None,
        description="Evaluations without an improvement. Automatic if there is no budget.",
    )


class Evaluation(Options):
    """How the objective is called."""

    workers: Annotated[Count, Field(le=4096)] | None = Field(
        default=None,
        description="Local processes; with an executor, the tasks that it runs at once.",
    )
    executor: Any = Field(
        default=None, description="A concurrent.futures executor or a Dask client."
    )
    timeout: Seconds | None = Field(default=None, description="The time limit of one evaluation.")
    on_error: Literal["raise", "skip"] = Field(
        default="raise", description='"skip" ranks a failed evaluation worst and goes on.'
    )
    asynchronous: bool | None = Field(
        default=None,
        description="Use each result as it arrives. The default with workers and a proposer.",
    )
    cache: bool | None = Field(
        default=None,
        description="Evaluate no solution twice. The default for auto on your own objective.",
    )
    noisy: bool | None = Field(
        default=None,
        description="Report the best mean of repeated evaluations. By default auto tests it.",
    )
    batch_size: Count | None = Field(
        default=None, description="The most solutions evaluated between two looks at the target."
    )
    record: bool = Field(default=False, description="Keep every evaluation for result.table().")

    @field_validator("executor")
    @classmethod
    def _check_executor(cls, executor: Any) -> Any:
        if executor is not None and not hasattr(executor, "submit"):
            raise ValueError("should be a concurrent.futures executor or a Dask client")
        return executor

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.cache and self.noisy:
            raise ValueError("cache would freeze the first draw of a noisy objective; drop one")
        return self


class Config(Options):
    """Everything that describes a run."""

    seed: Annotated[int, Field(ge=0)] | None = Field(default=None, description="Drawn if left out.")
    problem: ProblemSpec = Field(description="A registered problem, or an objective and a space.")
    algorithm: Any = Field(default="auto", description="A preset's name, or a table of parts.")
    stop: Stop = Field(default_factory=Stop, description="When the run ends.")
    evaluation: Evaluation = Field(default_factory=Evaluation, description="How to evaluate.")
    initial: Any = Field(
        default=None, description="A solution, or several, to evaluate and start from."
    )
    initial_model: Any = Field(
        default=None, description="A model, or its file, from which the first solutions are drawn."
    )
    earlier: Any = Field(
        default=None, description="Evaluations to start from, unrepeated: a checkpoint or a table."
    )
    threads: Annotated[Count, Field(le=256)] | None = Field(
        default=None,
        description="For kernels and BLAS. NUMBA_NUM_THREADS, or all cores, by default.",
    )
    checkpoint: ConfigPath | None = Field(
        default=None, description="A folder to save to and resume from."
    )
    allow_edited_objective: bool = Field(
        default=False,
        description="Resume a checkpoint without testing its values against the objective.",
    )
    # Where the relative paths in `algorithm` start. Its parts are built once the problem is.
    _folder: Path = PrivateAttr(default_factory=Path)

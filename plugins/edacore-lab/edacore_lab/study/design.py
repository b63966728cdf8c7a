"""Expands a study into its cells, and refuses one that cannot work before anything has run."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import edacore as eda
from edacore_lab.study.runs import Run, digest
from edacore_lab.study.spec import MOST_JOBS, Extras, ProblemExtras, Study


@dataclass(frozen=True)
class Variant:
    """A problem or an algorithm, at one point of its sweeps."""

    family: str
    table: Any
    extras: Any
    swept: dict[str, Any]

    @cached_property
    def label(self) -> str:
        ends = [path.rpartition(".")[2] for path in self.swept]
        names = ends if len(set(ends)) == len(ends) else self.swept
        settings = [f"{n}={_text(v)}" for n, v in zip(names, self.swept.values(), strict=True)]
        return " ".join([self.family, *settings])


@dataclass(frozen=True)
class Cell:
    """One algorithm on one instance. `run` lacks only the seed."""

    labels: dict[str, Any]
    run: Run
    has_goal: bool


class Design:
    def __init__(self, study: Study, folder: Path, most_instances: int | None) -> None:
        self.study, self._folder, self._most_instances = study, folder, most_instances
        self.seeds = study.seeds or list(range(1 if study.bisection else 10))
        self.problems = list(self._variants("problems", ProblemExtras))
        self.algorithms = list(self._variants("algorithms", Extras))
        instances = sum(len(self._instances(problem)) for problem in self.problems)
        self.jobs = instances * len(self.algorithms) * len(self.seeds)
        _check_size(self.jobs)
        labels = [algorithm.label for algorithm in self.algorithms]
        self.baseline = labels[0] if study.baseline is None else study.baseline
        if self.baseline not in labels:
            raise eda.ConfigError(f"baseline: choose from: {', '.join(labels)}")
        self._proves: dict[str, bool] = {}
        self._check()

    def cells(self) -> Iterator[Cell]:
        """Instance by instance, so that an unfinished study is still balanced."""
        listed = [self._instances(problem) for problem in self.problems]
        for index in range(max(map(len, listed))):
            for problem, instances in zip(self.problems, listed, strict=True):
                for instance in instances[index : index + 1]:
                    yield from self._cells(problem, instance, index)

    def _cells(self, problem: Variant, instance: Any, index: int) -> Iterator[Cell]:
        inputs, label = None, _instance_label(instance)
        if isinstance(instance, Mapping) and any(map(callable, instance.values())):
            label = f"#{index}"  # functions may look alike, by name and by hash
        for algorithm in self.algorithms:
            run = self._run(problem, instance, algorithm)
            config = run.config()
            inputs = _inputs(config, f"{problem.label} {label}") if inputs is None else inputs
            swept = problem.swept | algorithm.swept
            labels = {
                "problem": problem.label,
                "algorithm": algorithm.label,
                "instance": label,
                "problem_family": problem.family,
                "algorithm_family": algorithm.family,
                **{path: v if _is_number(v) else _text(v) for path, v in swept.items()},
            }
            has_goal = self._proves[problem.label] or config.stop.target is not None
            yield Cell(labels, replace(run, inputs=inputs), has_goal)

    def _variants(self, kind: str, schema: type[Extras]) -> Iterator[Variant]:
        shared = {
            path: values
            for path, values in self.study.sweep.items()
            if path.startswith("problem.") == (kind == "problems")
        }
        for family, entry in getattr(self.study, kind).items():
            table, given = entry, {}
            if isinstance(entry, Mapping):
                given = {key: entry[key] for key in schema.model_fields if key in entry}
                table = {key: value for key, value in entry.items() if key not in given}
            with eda.at(f"{kind}.{family}"):
                extras = schema.model_validate(given)
            sweep = shared | extras.sweep
            _check_size(math.prod(map(len, sweep.values())))
            for values in product(*sweep.values()):
                yield Variant(family, table, extras, dict(zip(sweep, values, strict=True)))

    def _instances(self, problem: Variant) -> list[Any]:
        listed = problem.extras.instances or self.study.instances or [{}]
        return list(listed[: self._most_instances])

    def _run(self, problem: Variant, instance: Any, algorithm: Variant) -> Run:
        keys = instance if isinstance(instance, Mapping) else {"seed": instance}
        own = {("stop." if k == "target" else "problem.") + k: v for k, v in keys.items()}
        table = {
            "problem": problem.table,
            "algorithm": algorithm.table,
            "stop": self.study.stop | problem.extras.stop | algorithm.extras.stop,
            "evaluation": self.study.evaluation,
            "threads": self.study.threads,
        }
        corner = problem.extras.hypervolume or self.study.hypervolume
        return Run(table, problem.swept | own | algorithm.swept, self._folder, corner=corner)

    def _check(self) -> None:
        """An algorithm that suits only some of the problems is left to fail on the others."""
        faults: dict[str, list[eda.ConfigError]] = {each.label: [] for each in self.algorithms}
        for problem in self.problems:
            instances = self._instances(problem)
            with eda.at(f"problems.{problem.label}"):
                runs = [self._run(problem, each, self.algorithms[0]) for each in instances]
                configs = [run.config() for run in runs]
                built = configs[0].problem.build()
                self._check_objectives(len(built.directions), runs[0].corner)
            self._proves[problem.label] = built.optimum is not None
            if built.optimum is None and any(each.stop.target is None for each in configs):
                self._check_reference(problem, runs[0], built)
            for algorithm in self.algorithms:
                with eda.at(f"algorithms.{algorithm.label}"):
                    config = self._run(problem, instances[0], algorithm).config()
                    self._check_sizing(config)
                if sizing := self.study.bisection:
                    config = eda.load_config(config, {"algorithm.population": sizing.first})
                try:
                    _compose(config, built, self._folder)
                except eda.ConfigError as error:
                    faults[algorithm.label].append(error)
        for label, errors in faults.items():
            if len(errors) == len(self.problems):
                raise eda.ConfigError(f"algorithms.{label}: {errors[0]}")

    def _check_objectives(self, count: int, corner: list[float] | None) -> None:
        if corner and len(corner) != count:
            raise eda.ConfigError(
                f"hypervolume has {len(corner)} values, for {count or 1} objectives"
            )
        if count and (self.study.bisection or self.study.reference):
            raise eda.ConfigError("bisection and reference need a problem with one objective")

    def _check_reference(self, problem: Variant, run: Run, built: eda.Problem) -> None:
        if self.study.reference is not None:
            with eda.at("reference"):
                _compose(self.reference_run(run).config(), built, self._folder)
        elif self.study.bisection is not None:
            raise eda.ConfigError(
                f"problems.{problem.label}: it proves no optimum, so bisection needs a "
                "stop.target or a [reference] table"
            )

    def _check_sizing(self, config: eda.Config) -> None:
        if (sizing := self.study.bisection) is None:
            return
        if isinstance(config.algorithm, Mapping) and "population" in config.algorithm:
            raise eda.ConfigError("bisection chooses the population, so leave it out")
        if sizing.patience and config.stop.stall:
            raise eda.ConfigError("give bisection.patience or stop.stall, not both")

    def reference_run(self, run: Run) -> Run:
        """It is the same for all algorithms on an instance."""
        reference = self.study.reference
        assert reference is not None
        table = run.table | {"algorithm": reference.algorithm, "stop": reference.stop}
        kept = {path: v for path, v in run.overrides.items() if path.startswith("problem.")}
        return replace(run, table=table, overrides=kept)


def _compose(config: eda.Config, problem: eda.Problem, folder: Path) -> None:
    seen = problem.as_black_box() if config.problem.black_box else problem
    eda.compose(config.algorithm, seen, folder=folder)


def _inputs(config: eda.Config, label: str) -> str:
    """A hash of the files and code behind a problem, so that an edit to them renews its runs."""
    options = dict(config.problem)
    files = [value for value in options.values() if isinstance(value, Path) and value.is_file()]
    contents = list(map(eda.file_digest, files))
    if "objective" not in options:
        return digest(contents)
    # The label tells apart functions that differ only in data that the hash does not reach.
    return digest([label, eda.shareable(options)])


def _check_size(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise eda.ConfigError(f"the study has {jobs:,} runs or more; the limit is {MOST_JOBS:,}")


def _instance_label(instance: Any) -> str:
    if not isinstance(instance, Mapping):
        return str(instance)
    return " ".join(f"{key}={_text(value)}" for key, value in instance.items()) or "0"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(
        value, default=lambda v: getattr(v, "__name__", str(v)), separators=(",", ":")
    )

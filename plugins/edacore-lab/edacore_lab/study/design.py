"""Expands a study into its cells, and refuses one that cannot work before anything has run."""

import inspect
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path, PurePath
from typing import Any

import numpy as np

import edacore as eda
from edacore_lab.study.identity import Hasher, digest
from edacore_lab.study.runs import Run
from edacore_lab.study.spec import MOST_JOBS, Extras, ProblemExtras, Study

# The plugins whose problems depend on nothing but their options and files.
_OURS = ("edacore_problems.", "edacore_gp.", "edacore_lab.")
_LONGEST_LABEL = 80


@dataclass(frozen=True)
class Variant:
    """A problem or an algorithm, at one point of its sweeps."""

    family: str
    table: Any
    extras: Any
    swept: dict[str, Any]
    # The swept values as the results show them.
    shown: dict[str, Any]

    @property
    def label(self) -> str:
        ends = [path.rpartition(".")[2] for path in self.shown]
        names = ends if len(set(ends)) == len(ends) else self.shown
        settings = [f"{n}={_text(v)}" for n, v in zip(names, self.shown.values(), strict=True)]
        return " ".join([self.family, *settings])


@dataclass(frozen=True)
class Cell:
    """One algorithm on one instance. `run` lacks only the seed."""

    labels: dict[str, Any]
    run: Run
    has_goal: bool


class Design:
    """A study's problems and algorithms with their sweeps expanded, and its `seeds`."""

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
        self._hash = Hasher()
        # By the labels of a problem and an algorithm, or None for the reference: its parts' hash.
        self._parts: dict[tuple[str, str | None], str] = {}
        self._check()

    def cells(self) -> Iterator[Cell]:
        """Instance by instance, so that an unfinished study is still balanced."""
        listed = [self._instances(problem) for problem in self.problems]
        labels = [_distinct(map(_instance_label, instances)) for instances in listed]
        for index in range(max(map(len, listed))):
            for problem, instances, names in zip(self.problems, listed, labels, strict=True):
                if index < len(instances):
                    yield from self._cells(problem, instances[index], names[index])

    def _cells(self, problem: Variant, instance: Any, label: str) -> Iterator[Cell]:
        hashes: dict[str, str] = {}
        for algorithm in self.algorithms:
            run = self._run(problem, instance, algorithm)
            config = run.config()
            audited = not type(config.problem).__module__.startswith(_OURS)
            own = str({k: v for k, v in algorithm.shown.items() if k.startswith("problem.")})
            if own not in hashes:
                # The labels tell apart functions that differ only in their data.
                names = [problem.label, label, own] if audited else None
                hashes[own] = digest([self._hash.problem(config.problem), names])
            setup = self._setup(config, self._parts[problem.label, algorithm.label])
            run = replace(run, problem=hashes[own], setup=setup, version=0 if audited else None)
            labels = {
                "problem": problem.label,
                "algorithm": algorithm.label,
                "instance": label,
                "problem_family": problem.family,
                "algorithm_family": algorithm.family,
                **problem.shown,
                **algorithm.shown,
            }
            has_goal = self._proves[problem.label] or config.stop.target is not None
            yield Cell(labels, run, has_goal)

    def _setup(self, config: eda.Config, parts: str) -> str:
        evaluation = {key: value for key, value in config.evaluation if key != "executor"}
        return self._hash([parts, dict(config.stop), evaluation, config.threads])

    def _compose(self, config: eda.Config, problem: eda.Problem) -> str:
        """The hash of the algorithm's parts, with their code and the files that they read."""
        seen = problem.as_black_box() if config.problem.black_box else problem
        algorithm = eda.compose(config.algorithm, seen, folder=self._folder)
        return self._hash(sorted(vars(algorithm).items()))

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
            shown = [_shown(path, values) for path, values in sweep.items()]
            for point in zip(product(*sweep.values()), product(*shown), strict=True):
                swept, texts = (dict(zip(sweep, each, strict=True)) for each in point)
                yield Variant(family, table, extras, swept, texts)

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
        return Run(table, problem.swept | own | algorithm.swept, self._folder, corner)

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
                    self._parts[problem.label, algorithm.label] = self._compose(config, built)
                except eda.ConfigError as error:
                    self._parts[problem.label, algorithm.label] = self._hash(config.algorithm)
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
                config = self._as_reference(run).config()
                self._parts[problem.label, None] = self._setup(config, self._compose(config, built))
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

    def reference_run(self, cell: Cell) -> Run:
        """The long run that sets the target. It is the same for all algorithms on an instance."""
        return replace(
            self._as_reference(cell.run), setup=self._parts[cell.labels["problem"], None]
        )

    def _as_reference(self, run: Run) -> Run:
        reference = self.study.reference
        assert reference is not None
        table = run.table | {"algorithm": reference.algorithm, "stop": reference.stop}
        kept = {path: v for path, v in run.overrides.items() if path.startswith("problem.")}
        return replace(run, table=table, overrides=kept)


def _check_size(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise eda.ConfigError(f"the study has {jobs:,} runs or more; the limit is {MOST_JOBS:,}")


def _instance_label(instance: Any) -> str:
    if not isinstance(instance, Mapping):
        return str(instance)
    if "command" in instance or not all(map(_text, instance.values())):
        return ""
    return " ".join(f"{key}={_text(value)}" for key, value in instance.items()) or "0"


def _shown(path: str, values: list[Any]) -> list[Any]:
    """Numbers stay numbers. A command may hold a secret, so it goes by its position."""
    names = [v.__name__ if inspect.isfunction(v) else _text(v) for v in values]
    texts = _distinct("" if path.startswith("problem.command") else name for name in names)
    return [
        v if isinstance(v, int | float) else text for v, text in zip(values, texts, strict=True)
    ]


def _distinct(labels: Iterable[str]) -> list[str]:
    """Those that are empty or alike get their position."""
    counts = Counter(labels := list(labels))
    return [
        label if label and counts[label] == 1 else f"{label} #{index}".lstrip()
        for index, label in enumerate(labels)
    ]


def _text(value: Any) -> str:
    """Empty for what is no short JSON data, as an object's own text may hold anything."""
    if isinstance(value, str | PurePath):
        return (
            PurePath(value).name
            if PurePath(value).is_absolute()
            else eda.shareable_text(str(value))
        )
    try:
        plain = value.tolist() if isinstance(value, np.generic) else value
        text = eda.shareable_text(json.dumps(plain, separators=(",", ":")))
    except (TypeError, ValueError):
        return ""
    return text if len(text) <= _LONGEST_LABEL else ""

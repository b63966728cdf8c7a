"""An Optuna sampler."""

import math
import threading
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

import edacore as eda
from edacore_lab.adapters.optuna_space import Conditions, Parameters, Survey, constraints_of
from edacore_lab.extras import needing

with needing("optuna"):
    from optuna import Study
    from optuna.distributions import BaseDistribution
    from optuna.samplers import BaseSampler, RandomSampler
    from optuna.trial import FrozenTrial, TrialState

# Optuna decides when to stop. This is no budget, for which an algorithm would plan.
_NO_LIMIT = 2**62
# A trial is taken as abandoned once this many have finished for each that is running.
_PATIENCE = 10
# The system attribute in which a trial records its step of a search.
_STEP = "edacore:step"


class EdaSampler(BaseSampler):
    """Samples a study's parameters with an edacore algorithm.

    It learns from the trials which parameters depend on which. Where some do, its first trials
    are drawn at random, as is a parameter that no trial has had yet. Each trial records its step
    of the search, so a resumed study goes on as if it had not stopped.

    Args:
        algorithm: a preset's name, or a table of parts.
        seed: makes a study repeatable.
    """

    def __init__(self, algorithm: Any = "auto", *, seed: int | None = None) -> None:
        self._algorithm = algorithm
        self._entropy = np.random.SeedSequence(seed).entropy
        self._forget()

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._study_name: str | None = None
        self._survey = Survey()
        self._search: _Search | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A search holds generators. The copy replays it from the study's trials."""
        return {key: vars(self)[key] for key in ("_algorithm", "_entropy")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def reseed_rng(self) -> None:
        self._entropy = np.random.SeedSequence().entropy

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        with self._lock:
            if study.study_name != self._study_name:
                self._study_name, self._survey, self._search = study.study_name, Survey(), None
            self._survey.read(study.get_trials(deepcopy=False))
            return {} if self._survey.exploring else self._survey.searched()[0]

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            trials = study.get_trials(deepcopy=False)
            task = _Task(study, search_space, self._survey, self._algorithm)
            search = self._search
            if search is None or search.task.name != task.name:
                search = _Search.latest(task, trials)
            answer = None
            if search is not None and search.follow(trials):
                answer = search.suggest(trial.number, trials)
            if search is None or answer is None:
                # After a search has ended, its trials would only lead the next to the same place.
                since = trial.number if search and search.ended else 0
                search = _Search(task, self._seed(trial.number), since)
                answer = search.suggest(trial.number, trials)
            if answer is None:  # the trials so far have exhausted the space
                search = _Search(task, self._seed(trial.number), trial.number)
                answer = search.suggest(trial.number, [])
            assert answer is not None
            self._search, (parameters, step) = search, answer
            study._storage.set_trial_system_attr(trial._trial_id, _STEP, step)
            return parameters

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        # Seeded by the trial, or a sampler with one seed would repeat itself at every resume.
        random = RandomSampler(self._seed(trial.number, crc32(ascii(param_name).encode())))
        return random.sample_independent(study, trial, param_name, param_distribution)

    def _seed(self, *place: int) -> int:
        return int(np.random.SeedSequence(self._entropy, spawn_key=place).generate_state(1)[0])


class _Task:
    """What a search is for. It goes on only while the `name` stays the same."""

    def __init__(
        self,
        study: Study,
        distributions: dict[str, BaseDistribution],
        survey: Survey,
        algorithm: Any,
    ) -> None:
        self.distributions, self.algorithm = distributions, algorithm
        self.constraints = sorted(survey.constraints)
        # Another thread may have surveyed more trials since the distributions were chosen.
        self.when: Conditions = {
            name: condition
            for name, condition in survey.searched()[1].items()
            if all(survey.searches(each, distributions.get(each)) for each in (name, *condition))
        }
        self.directions = [direction.name.lower() for direction in study.directions]
        described = [distributions, self.constraints, *self.when.items()]
        self.name = crc32(ascii(described).encode() + eda.json_bytes(algorithm))


class _Search:
    """One run of the algorithm. A step tells it of finished trials and asks for one solution."""

    def __init__(self, task: _Task, seed: int, since: int) -> None:
        self.task, self._parameters = task, Parameters(task.distributions, task.when)
        self._origin: dict[str, Any] = {"task": task.name, "seed": seed, "since": since}
        self._rng = np.random.default_rng(seed)
        self._told: set[int] = set()
        # The trials that it has answered, and the last of them.
        self._stepped: set[int] = set()
        self._last = -1
        # By trial: its solution, and how many trials had been told when it began.
        self._asked: dict[int, tuple[Any, int]] = {}
        self._earlier: list[dict[str, Any]] = []

    @cached_property
    def _optimizer(self) -> eda.Optimizer:
        """Made in the first step, so that the trials until then stand in for its first design."""
        ways = self.task.directions
        aim: Any = {"directions": ways} if len(ways) > 1 else {"direction": ways[0]}
        return eda.Optimizer(
            self._parameters.space,
            algorithm=self.task.algorithm,
            seed=self._origin["seed"],
            max_generations=_NO_LIMIT,
            earlier=self._earlier,
            **aim,
        )

    @property
    def ended(self) -> bool:
        """Whether the run has begun and ended."""
        return "_optimizer" in vars(self) and self._optimizer.done

    @classmethod
    def latest(cls, task: _Task, trials: list[FrozenTrial]) -> "_Search | None":
        """The start of the study's latest search, if that was for this task."""
        steps = (trial.system_attrs.get(_STEP) for trial in reversed(trials))
        step = next(filter(None, steps), None)
        return (
            cls(task, step["seed"], step["since"]) if step and step["task"] == task.name else None
        )

    def follow(self, trials: list[FrozenTrial]) -> bool:
        """Replay the steps that others took. False if two took the same one, or one differs."""
        for trial in trials:
            step = trial.number not in self._stepped and trial.system_attrs.get(_STEP)
            if step and step["seed"] == self._origin["seed"]:
                if step["after"] != self._last:
                    return False
                answer = self._step(trial.number, [trials[number] for number in step["told"]])
                if answer is None or answer[1] != step:
                    return False
        return True

    def suggest(self, number: int, trials: list[FrozenTrial]) -> tuple[dict[str, Any], Any] | None:
        """The parameters of a trial, and the record of this step. None if the run has ended."""
        unheard = (
            each for each in trials[self._origin["since"] :] if each.number not in self._told
        )
        return self._step(number, [each for each in unheard if each.state.is_finished()])

    def _step(self, number: int, finished: list[FrozenTrial]) -> tuple[dict[str, Any], Any] | None:
        for trial in finished:
            self._hear(trial)
        overdue = len(self._told) - _PATIENCE * len(self._asked)
        for late in [each for each, (_, began) in self._asked.items() if began < overdue]:
            self._tell(self._asked.pop(late)[0], None)
        if self._optimizer.done:
            return None
        if len(batch := self._optimizer.ask(1)):
            self._asked[number] = batch[0], len(self._told)
        else:  # the rest of the generation is still being evaluated elsewhere
            batch = self._parameters.space.decode(self._parameters.space.random(1, self._rng))
        parameters = self._parameters.of(batch[0])
        step = self._origin | {"after": self._last, "told": [each.number for each in finished]}
        self._stepped.add(number)
        self._last = number
        return parameters, step | {"check": crc32(ascii(parameters).encode())}

    def _hear(self, trial: FrozenTrial) -> None:
        self._told.add(trial.number)
        asked, _ = self._asked.pop(trial.number, (None, 0))
        complete = trial.state == TrialState.COMPLETE
        # If some parameters were fixed, the value also stands for what was asked.
        self._tell(asked, trial if complete else None)
        if complete and (asked is None or not _within(self._parameters.of(asked), trial.params)):
            self._tell(self._parameters.solution(trial.params), trial)

    def _tell(self, solution: Any, trial: FrozenTrial | None) -> None:
        """Without a trial, it is a failure."""
        if solution is None or self.ended:
            return
        values = trial.values if trial else [math.nan] * len(self.task.directions)
        value = values if len(values) > 1 else values[0]
        known = constraints_of(trial) if trial else {}
        constraints = [known.get(name, 0.0) for name in self.task.constraints]
        if self._stepped:
            self._optimizer.tell([solution], [(value, constraints) if constraints else value])
        else:
            self._earlier.append({"x": solution, "value": value, "constraints": constraints})


def _within(some: dict[str, Any], whole: dict[str, Any]) -> bool:
    return some == {name: whole.get(name) for name in some}

"""An Optuna study's parameters as an edacore space."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import edacore as eda
from edacore_lab.extras import needing

with needing("optuna"):
    from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
    from optuna.trial import FrozenTrial, TrialState

# A parameter or a range that so many trials in a row have had is taken to be there to stay.
_SETTLED = 3


class Survey:
    """What a study's completed trials show of its parameters and constraints."""

    def __init__(self) -> None:
        self.constraints: set[str] = set()
        self._seen: set[int] = set()
        self._ranges: dict[str, _Range] = {}

    def read(self, trials: list[FrozenTrial]) -> None:
        """Take in those that it has not seen."""
        for trial in trials:
            if trial.state == TrialState.COMPLETE and trial.number not in self._seen:
                self._seen.add(trial.number)
                self.constraints.update(constraints_of(trial))
                for name, distribution in trial.distributions.items():
                    self._ranges.setdefault(name, _Range(distribution, distribution))
                for name, known in self._ranges.items():
                    known.note(trial.distributions.get(name))

    def distributions(self) -> dict[str, BaseDistribution]:
        """Those of the parameters that every trial has had since they were added."""
        least = min(_SETTLED, len(self._seen))
        return {
            name: known.searched
            for name, known in sorted(self._ranges.items())
            if known.trials >= least and not known.conditional and not known.searched.single()
        }


@dataclass
class _Range:
    """The latest range of a parameter; or the widest, if it changes from trial to trial."""

    latest: Any
    searched: Any
    trials: int = 0
    streak: int = 0
    conditional: bool = False
    varies: bool = False

    def note(self, distribution: Any) -> None:
        if distribution is None:
            self.conditional = True
            return
        if distribution != self.latest:
            self.varies |= self.streak < _SETTLED
            self.searched = _hull(self.searched, distribution) if self.varies else distribution
            self.latest, self.streak = distribution, 0
        self.trials, self.streak = self.trials + 1, self.streak + 1


def _hull(old: Any, new: Any) -> Any:
    if type(old) is not type(new) or isinstance(new, CategoricalDistribution):
        return new
    if old.step != new.step or (new.step and (old.low - new.low) % new.step):
        return max(old, new, key=lambda each: each.high - each.low)
    both = copy.copy(new)
    both.low, both.high = min(old.low, new.low), max(old.high, new.high)
    return both


def constraints_of(trial: FrozenTrial) -> dict[str, float]:
    """By name. Optuna 4 has none."""
    return getattr(trial, "constraints", {})


class Parameters:
    """Turns a trial's parameters into a solution of `space`, and back."""

    def __init__(self, distributions: dict[str, BaseDistribution]) -> None:
        self._axes = {name: _Axis(each) for name, each in distributions.items()}
        self.space = _joined({name: axis.space for name, axis in self._axes.items()})

    def of(self, solution: Any) -> dict[str, Any]:
        """The parameters that a solution stands for."""
        numbers = solution.values() if isinstance(solution, dict) else solution.tolist()
        return {k: axis.value(x) for (k, axis), x in zip(self._axes.items(), numbers, strict=True)}

    def solution(self, parameters: dict[str, Any]) -> Any:
        """None if a parameter is missing or out of range."""
        if not all(k in parameters and axis.holds(parameters[k]) for k, axis in self._axes.items()):
            return None
        numbers = {name: axis.number(parameters[name]) for name, axis in self._axes.items()}
        return numbers if isinstance(self.space, eda.Mixed) else np.array(list(numbers.values()))


@dataclass(frozen=True)
class _Axis:
    """One parameter as one number of a solution."""

    of: Any

    @property
    def space(self) -> eda.Space:
        if isinstance(self.of, CategoricalDistribution):
            return eda.Choice(range(len(self.of.choices)))
        if self.of.log:
            margin = 0.5 if isinstance(self.of, IntDistribution) else 0
            return eda.Real(math.log(self.of.low - margin), math.log(self.of.high + margin))
        if self.of.step is None:
            return eda.Real(self.of.low, self.of.high)
        return eda.Integer(0, self.number(self.of.high))

    def holds(self, value: Any) -> bool:
        if isinstance(self.of, CategoricalDistribution):
            return value in self.of.choices
        return bool(self.of.low <= value <= self.of.high)

    def number(self, value: Any) -> float:
        if isinstance(self.of, CategoricalDistribution):
            return int(self.of.to_internal_repr(value))
        if self.of.log:
            return math.log(value)
        return float(value if self.of.step is None else round((value - self.of.low) / self.of.step))

    def value(self, number: float) -> Any:
        if isinstance(self.of, CategoricalDistribution):
            return self.of.choices[int(number)]
        if self.of.log:
            number = math.exp(number)
        elif self.of.step is not None:
            number = self.of.low + int(number) * self.of.step
        number = min(max(number, self.of.low), self.of.high)
        return round(number) if isinstance(self.of, IntDistribution) else float(number)


def _joined(members: dict[str, Any]) -> eda.Space:
    """The narrowest kind of space, on which the most presets work."""
    parts = list(members.values())
    if all(isinstance(part, eda.Choice) for part in parts):
        sizes = [len(part.values) for part in parts]
        return eda.Binary(len(sizes)) if max(sizes) == 2 else eda.Categorical(sizes)
    for kind in eda.Real, eda.Integer:
        if all(isinstance(part, kind) for part in parts):
            return kind([part.low for part in parts], [part.high for part in parts])
    return eda.Mixed(members)

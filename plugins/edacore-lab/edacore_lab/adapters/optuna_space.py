"""An Optuna study's parameters as an edacore space."""

import copy
import math
from collections import defaultdict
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
# A study with branches is drawn at random for a trial a parameter, and so many more.
_MORE_RANDOM = 3
# An integer with more values than this is not taken for the switch of a condition.
_MOST_SWITCH_VALUES = 64

# As the `when` of a `Mixed` space, in the numbers that stand for parameters' values.
Conditions = dict[str, dict[str, list[int]]]


class Survey:
    """What a study's completed trials show of its parameters and constraints."""

    def __init__(self) -> None:
        self.constraints: set[str] = set()
        self._seen: set[int] = set()
        self._ranges: dict[str, _Range] = {}
        # Sets of trials, as bits: all, those with each parameter, and with each value of a switch.
        self._all = 0
        self._having: dict[str, int] = defaultdict(int)
        self._by_value: dict[str, dict[float, int]] = defaultdict(lambda: defaultdict(int))

    def read(self, trials: list[FrozenTrial]) -> None:
        """Take in those that it has not seen."""
        for trial in trials:
            if trial.state == TrialState.COMPLETE and trial.number not in self._seen:
                self._seen.add(trial.number)
                self.constraints.update(constraints_of(trial))
                self._all |= (bit := 1 << trial.number)
                for name, distribution in trial.distributions.items():
                    self._ranges.setdefault(name, _Range(distribution, distribution))
                    self._having[name] |= bit
                    if _can_switch(distribution):
                        value = distribution.to_internal_repr(trial.params[name])
                        self._by_value[name][value] |= bit
                for name, known in self._ranges.items():
                    known.note(trial.distributions.get(name))

    @property
    def exploring(self) -> bool:
        """Whether there are branches, and too few trials to choose among them.

        A search would begin with steps around the middle of all ranges, and so favour the branch
        that happens to do best there.
        """
        few = len(self._seen) < len(self._ranges) + _MORE_RANDOM
        return few and any(trials != self._all for trials in self._having.values())

    def searched(self) -> tuple[dict[str, BaseDistribution], Conditions]:
        """The parameters to search, and the conditions of those that only some trials have.

        A parameter counts if every trial since it was added has had it, or if one other parameter
        tells in every trial whether it is there.
        """
        found: dict[str, BaseDistribution] = {}
        when: Conditions = {}
        # A parent is in more trials than its child, or in the same.
        for name in sorted(self._ranges, key=lambda each: (-self._having[each].bit_count(), each)):
            known = self._ranges[name]
            if known.searched.single():
                continue
            parents = found if self._having[name] != self._all else ()
            conditions = ({each: self._opening(each, name)} for each in parents)
            if condition := next((each for each in conditions if all(each.values())), None):
                when[name] = condition
            elif known.conditional or known.trials < min(_SETTLED, len(self._seen)):
                continue
            found[name] = known.searched
        return dict(sorted(found.items())), dict(sorted(when.items()))

    def searches(self, name: str, distribution: Any) -> bool:
        """Whether this is the range in which the parameter is to be searched."""
        return bool(self._ranges[name].searched == distribution)

    def _opening(self, parent: str, name: str) -> list[int]:
        """The numbers of `parent` with which, and only with which, trials have had `name`."""
        axis, having = _Axis(self._ranges[parent].searched), self._having[name]
        if not _can_switch(axis.of):
            return []
        by_value = self._by_value[parent]
        values = sorted(value for value, trials in by_value.items() if trials & having)
        ordered = not isinstance(axis.of, CategoricalDistribution)
        if ordered and values:  # as for the width of a third layer, which needs three or more
            values = [value for value in by_value if value >= values[0]]
        if sum(by_value[value] for value in values) != having:
            return []
        if not ordered:
            return [int(value) for value in values]
        return list(
            range(max(0, int(axis.number(min(values)))), int(axis.number(axis.of.high)) + 1)
        )


def _can_switch(distribution: Any) -> bool:
    if isinstance(distribution, IntDistribution) and not distribution.log:
        return bool(distribution.high - distribution.low < _MOST_SWITCH_VALUES * distribution.step)
    return isinstance(distribution, CategoricalDistribution)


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

    def __init__(self, distributions: dict[str, BaseDistribution], when: Conditions) -> None:
        self._axes = {name: _Axis(each) for name, each in distributions.items()}
        members = {name: axis.space for name, axis in self._axes.items()}
        self.space = eda.Mixed(members, when=when) if when else _joined(members)

    def of(self, solution: Any) -> dict[str, Any]:
        """The parameters that a solution stands for."""
        if not isinstance(solution, dict):
            solution = dict(zip(self._axes, solution.tolist(), strict=True))
        return {name: self._axes[name].value(number) for name, number in solution.items()}

    def solution(self, parameters: dict[str, Any]) -> Any:
        """None if an active parameter is missing, or any is out of range."""
        given = {name: axis for name, axis in self._axes.items() if name in parameters}
        if not all(axis.holds(parameters[name]) for name, axis in given.items()):
            return None
        numbers = {name: axis.number(parameters[name]) for name, axis in given.items()}
        solution = numbers if isinstance(self.space, eda.Mixed) else np.array([*numbers.values()])
        try:
            self.space.encode([solution])
        except eda.InputError:
            return None
        return solution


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

"""Annealing of a composite solution, with turns in which only its real members vary."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from edacore import (
    Array,
    Context,
    Genomes,
    Mixed,
    Population,
    Problem,
    Real,
    State,
    Steps,
    at,
    compose,
)
from edacore_shared.strategies.modelled_annealing import ModelledAnnealing, ModelledAnneals

_CHILD = "reals"
# In evaluations for each real variable: before the first turn, and without a gain in one.
_FIRST_TURN, _PATIENCE = 32, 8
# A turn may take this part of all before it, and the next is due at this multiple.
_LENGTH, _GROWTH = 0.15, 3
# One more turn is due when this share of a planned budget is left.
_LAST_TURN = 0.15


@dataclass
class Turn(State):
    """A child run over the members in `names`, while the others are as in the one row `base`.

    `cost` is its best so far, and `end` and `gained_at` count the run's evaluations.
    """

    names: list[str]
    base: Genomes
    cost: float
    end: float
    gained_at: int


@dataclass
class Turns(ModelledAnneals):
    """`last_turn` holds the run's evaluations at which the latest turn began."""

    turn: Turn | None = None
    last_turn: int = 0


class MemberTurns(ModelledAnnealing):
    """Anneals all members, and now and then lets another algorithm vary the reals of the best.

    That is a child run, during which the other members stay as they are.
    """

    spaces = ("composite", "mixed")

    reals: str | dict[str, Any] = Field(
        "auto", description="The algorithm for the real members: a preset's name or a table."
    )

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if names := _real_members(problem):
            with at("reals"):
                compose(self.reals, _inner_problem(problem, names))

    def start(self, context: Context) -> Turns:
        return Turns()

    def step(self, state: Turns, context: Context) -> Steps[None]:  # type: ignore[override]
        if state.annealer is not None and state.turn is None and _is_due(state, context):
            state.last_turn = context.evaluations
            state.turn = self._begin(state.annealer.best, context)
        if state.annealer is None or (turn := state.turn) is None:
            yield from super().step(state, context)
            return
        child = self._child(turn, context)
        yield from child.step()
        if len(found := child.best) and found.costs[0] < turn.cost:
            turn.cost, turn.gained_at = float(found.costs[0]), context.evaluations
            genome = _lifted(found.genomes, turn, context)
            state.annealer.consider(replace(found, genomes=genome), context)
        # Repeats are free, so that only the child's own count is sure to grow.
        idle = context.evaluations - turn.gained_at > _PATIENCE * (child.space.width + 1)
        if idle or child.stop_reason or state.last_turn + child.evaluations >= turn.end:
            context.count("member_turns", 1)
            context.end_child(_CHILD)
            state.turn = None

    def _begin(self, best: Population, context: Context) -> Turn | None:
        active = _mixed(context.problem).active_members(best.genomes)
        if not (names := [name for name in _real_members(context.problem) if active[name][0]]):
            return None
        now = context.evaluations
        turn = Turn(names, best.genomes.copy(), float(best.costs[0]), (1 + _LENGTH) * now, now)
        start = replace(best, genomes=best.genomes[:, _columns(turn, context)].copy())
        self._child(turn, context).offer(start)
        return turn

    def _child(self, turn: Turn, context: Context) -> Context:
        inner = context.derived(
            f"reals {turn.names}", lambda: _inner_problem(context.problem, turn.names)
        )
        return context.child(
            inner, self.reals, name=_CHILD, lift=lambda genomes: _lifted(genomes, turn, context)
        )


def _is_due(state: Turns, context: Context) -> bool:
    members = _mixed(context.problem).members
    width = sum(members[name].width for name in _real_members(context.problem))
    due = max(_GROWTH * state.last_turn, _FIRST_TURN * width) if width else math.inf
    last = (1 - _LAST_TURN) * context.budget.planned
    return context.evaluations >= (min(due, last) if state.last_turn < last else due)


def _mixed(problem: Problem) -> Mixed:
    assert isinstance(problem.space, Mixed)
    return problem.space


def _real_members(problem: Problem) -> list[str]:
    members = _mixed(problem).members.items()
    return [name for name, each in members if isinstance(each, Real) and not each.step]


def _inner_problem(problem: Problem, names: list[str]) -> Problem:
    return Problem(
        Mixed({name: _mixed(problem).members[name] for name in names}),
        problem.direction,
        constrained=problem.constrained,
        equality_tolerance=problem.equality_tolerance,
    )


def _columns(turn: Turn, context: Context) -> Array:
    parts = _mixed(context.problem).columns()
    return np.hstack([np.r_[columns] for name, _, columns in parts if name in turn.names])


def _lifted(genomes: Genomes, turn: Turn, context: Context) -> Genomes:
    whole = turn.base.repeat(len(genomes), axis=0)
    whole[:, _columns(turn, context)] = genomes
    return whole

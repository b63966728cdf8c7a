"""What the `auto` of several plugins shares. It imports nothing heavy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edacore import Problem


def with_annealing(table: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """This algorithm table, with its strategy as the partner of annealing where that can pay.

    It cannot under noise, nor where an evaluation takes less time than a step of annealing and
    there are no constraints.
    """
    if problem.noisy or not (problem.is_users_own or problem.costly or problem.constrained):
        return table
    return table | {"strategy": {"name": "annealing-portfolio", "partner": table["strategy"]}}


def with_proposer(table: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """This algorithm table, with the proposer that keeps workers busy on any space."""
    several = problem.objectives > 1
    return table | {"proposer": "breeding" if problem.noisy or several else "parallel-walk"}

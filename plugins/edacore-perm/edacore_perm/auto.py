"""What `auto` runs on permutations."""

from typing import Any

from edacore import Problem
from edacore_perm.kernels.candidates import is_symmetric
from edacore_shared.auto import with_annealing
from edacore_shared.facts import FacilityFlows, ProcessingTimes, TravelCosts


def choose(problem: Problem) -> dict[str, Any]:
    """By the problem's facts, unless that tells only part of what is wanted."""
    trusted = problem.direction == "minimize" and not problem.constrained
    for fact, parts in ((TravelCosts, _tours), (FacilityFlows, _sites), (ProcessingTimes, _jobs)):
        if trusted and problem.has(fact):
            return parts(problem)
    return with_annealing(_unknown(problem), problem)


def _growing(first: int, patience: int) -> dict[str, Any]:
    return {"name": "growing", "first": first, "patience": patience}


def _tours(problem: Problem) -> dict[str, Any]:
    symmetric = is_symmetric(problem)
    return {
        "strategy": _growing(4, 10 + problem.space.width // 2),
        "model": {"name": "edge-histogram", "symmetric": symmetric},
        "sampler": "rejoin",
        "local_search": {"name": "lin-kernighan" if symmetric else "or-opt", "greedy_start": True},
    }


def _sites(problem: Problem) -> dict[str, Any]:
    return {
        "strategy": _growing(8, 20),
        "model": {"name": "node-histogram", "bias": 0.2},
        "sampler": {"name": "template", "cuts": 2},
        "local_search": {"name": "facility-swap", "tabu_steps": 4},
    }


def _jobs(problem: Problem) -> dict[str, Any]:
    jobs = problem.space.width
    return {
        "strategy": _growing(8, 10 * jobs),
        "model": {"name": "node-histogram", "bias": 0.2},
        "sampler": {"name": "template", "cuts": 2 + jobs // 3},
        "local_search": ["job-insertion", "job-beam"],
    }


def _unknown(problem: Problem) -> dict[str, Any]:
    return {
        "strategy": _growing(4, 50 + problem.space.width**2 // 4),
        "model": "edge-and-node-histograms",
        "sampler": "adaptive-template",
    }

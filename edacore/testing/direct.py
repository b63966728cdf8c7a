"""Checks that need no run."""

import json

import numpy as np

from edacore.components.base import Component
from edacore.contracts.metrics import CountMetric
from edacore.contracts.problem_spec import ProblemSpec
from edacore.spaces.base import Space
from edacore.testing.watching import outputs_of, require, require_valid


def check_description(component: Component) -> None:
    """The component and each of its options say what they are."""
    require(type(component).__doc__, "it has a docstring, for `edacore list`")
    for name, field in type(component).model_fields.items():
        require(field.description, f'its option "{name}" has a description')


def check_space(space: Space) -> None:
    """Its genomes repeat from a seed, and survive decoding and JSON."""
    genomes, again = (space.random(20, np.random.default_rng(0)) for _ in range(2))
    require_valid(genomes, space)
    require(len(genomes) == 20 and np.array_equal(genomes, again), "it draws only from its rng")
    solutions = space.decode(genomes)
    shared = any(isinstance(x, np.ndarray) and np.shares_memory(x, genomes) for x in solutions)
    require(not shared, "solutions share no memory with genomes")
    plain = json.loads(json.dumps([space.plain(x) for x in solutions]))
    for form in (solutions, plain):
        again = space.canonical(space.encode(form))
        require(np.allclose(again, space.canonical(genomes)), "encode undoes decode, and plain")


def check_problem(spec: ProblemSpec) -> None:
    """Its values depend on the genome alone, and agree with its structure and optimum."""
    problem, rng = spec.build(), np.random.default_rng(0)
    genomes = problem.space.random(70, rng)
    if problem.repair is not None:
        problem.repair(genomes, rng)
        require_valid(genomes, problem.space)
    before = genomes.copy()
    whole, alone = outputs_of(genomes, problem), outputs_of(genomes[-1:], problem)
    values = whole.values
    require(np.array_equal(genomes, before), "evaluation leaves the genomes unchanged")
    require(values.shape == (70, *problem.value_shape), "it gives a value for each row")
    last = alone.values[0]
    require(
        np.array_equal(values[-1], last, equal_nan=True), "a value ignores the rest of its batch"
    )
    feasible = whole.violations <= 0
    if problem.structure is not None:
        declared = problem.structure.evaluate(genomes)
        require(np.allclose(declared[feasible], values[feasible]), "its structure gives its values")
    if problem.optimum is not None:
        beaten = problem.sign * (values[feasible] - problem.optimum) < 0
        require(not beaten.any(), "nothing beats its optimum")


def check_count_metric(metric: CountMetric) -> None:
    """Its tables are whole, and favour a true dependence only."""

    def score(contexts: int, *leaves: tuple[int, int]) -> float:
        cell, total, penalty = metric.tables(1000, 2, contexts)
        require(cell.shape == total.shape == (1001,), "its tables cover the counts 0 to rows")
        require(np.isfinite([*cell, *total, penalty]).all(), "its tables are finite")
        return float(sum(cell[a] + cell[b] + total[a + b] - penalty for a, b in leaves))

    unsplit = score(1, (500, 500))
    require(score(2, (490, 10), (10, 490)) > unsplit, "a dependence scores higher")
    require(score(2, (250, 250), (250, 250)) <= unsplit + 1e-6, "a useless split gains nothing")

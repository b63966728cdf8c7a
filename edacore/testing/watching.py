"""Watches each call of a component during a real run, and checks what goes in and comes out."""

from collections.abc import Callable
from types import MethodType
from typing import Any

import networkx
import numpy as np

from edacore.arrays import Array, Genomes, Steps
from edacore.components.base import Component
from edacore.contracts.distribution import Distribution
from edacore.contracts.kinds import Context
from edacore.errors import InputError
from edacore.outputs import Outputs
from edacore.population import Population
from edacore.problem.base import Problem
from edacore.problem.graph import Graph
from edacore.spaces.base import Space
from edacore.state import flatten


class BrokenContract(AssertionError):
    """A component does not keep the contract of its kind."""


def require(condition: Any, rule: str) -> None:
    """Raise `BrokenContract` with the rule, unless the condition holds."""
    if not condition:
        raise BrokenContract(rule)


def watched(component: Component) -> Component:
    """The component with a check around each method of its kind."""

    def wrap(name: str, watcher: Callable[..., Any]) -> Callable[..., Any]:
        method = getattr(type(component), name)
        return lambda self, *arguments: watcher(MethodType(method, self), *arguments)

    methods = {name: wrap(name, each) for name, each in _WATCHERS.get(component.kind, {}).items()}
    original: Any = type(component)
    spy = type(original)(original.__name__, (original,), {"__module__": __name__, **methods})
    built: Component = spy.model_construct(**dict(component))
    return built


def require_valid(genomes: Genomes, space: Space) -> None:
    """The genomes have the space's shape and type, and lie within it."""
    fits = isinstance(genomes, np.ndarray) and genomes.shape[1:] == (space.width,)
    found = f"{getattr(genomes, 'dtype', type(genomes).__name__)} in shape {np.shape(genomes)}"
    rule = f"genomes are rows of {space.width} {space.dtype}, but these are {found}"
    require(fits and genomes.dtype == space.dtype, rule)
    try:
        space.encode(space.decode(genomes))
    except InputError as error:
        raise BrokenContract(f"genomes stay within the space, but {error}") from None


def _contents(state: Any) -> Any:
    arrays: dict[str, Any] = {}
    try:
        return repr(flatten(state, arrays)), [array.tobytes() for array in arrays.values()]
    except TypeError as error:
        raise BrokenContract(f"what a run keeps can be saved, but {error}") from None


def _members(population: Population) -> set[tuple[bytes, bytes]]:
    scores = population.costs if population.vectors is None else population.vectors
    return {(g.tobytes(), s.tobytes()) for g, s in zip(population.genomes, scores, strict=True)}


def outputs_of(genomes: Genomes, problem: Problem) -> Outputs:
    """Evaluate outside any run."""
    objective = problem.callable_objective()
    require(objective, "it can evaluate")
    assert objective is not None
    outputs, error = objective(genomes)
    if error is not None:
        raise error
    return outputs


def _true_costs(genomes: Genomes, problem: Problem) -> Any:
    return problem.sign * outputs_of(genomes, problem).values


def _require_true(population: Population, context: Context) -> None:
    require_valid(population.genomes, context.space)
    if context.problem.objectives == 1 and not context.algorithm.surrogate:
        plain, true = (
            context.is_feasible(population.costs),
            _true_costs(population.genomes, context.problem),
        )
        require(np.allclose(population.costs[plain], true[plain]), "each row has its own cost")


def _select(call: Any, population: Population, context: Context) -> Any:
    before = _contents(population)
    selected = call(population, context)
    require(_contents(population) == before, "selection leaves the population unchanged")
    require(len(selected) and _members(selected) <= _members(population), "it selects members")
    if population.vectors is None and len(selected) >= 16:
        ahead = np.sign(population.costs - selected.costs[:, None]).mean()
        require(ahead >= -0.1, "selection prefers lower costs")
    return selected


def _learn(call: Any, selected: Population, previous: Any, context: Context) -> Any:
    before = _contents([selected, previous])
    learned = call(selected, previous, context)
    require(_contents([selected, previous]) == before, "learning leaves its arguments unchanged")
    require(isinstance(learned, Distribution), "learning returns a Distribution")
    _contents(learned)
    edges = learned.edges()
    within = ((edges >= 0) & (edges < len(learned.names() or range(context.space.width)))).all()
    require(edges.ndim == 2 and edges.shape[1] == 2 and within, "edges are pairs of variables")
    if (allowed := context.allowed) is not None and learned.names() is None:
        _require_allowed(learned, edges, allowed)
    if "exact-sampling" in call.__self__.offers:
        samples = learned.sample(7, np.random.default_rng(0))
        require(len(samples) == 7, "it samples as many as it is asked for")
        require_valid(samples, context.space)
    return learned


def _require_allowed(learned: Distribution, edges: Array, allowed: Graph) -> None:
    permitted = {*zip(allowed.sources.tolist(), allowed.neighbours.tolist(), strict=True)}
    strays = {*map(tuple, edges.tolist())} - permitted
    if strays and not learned.directed:  # a group may grow along allowed pairs, and then join all
        joined: Any = networkx.Graph([*{*map(tuple, edges.tolist())} - strays])
        groups = {
            v: at for at, group in enumerate(networkx.connected_components(joined)) for v in group
        }
        strays = {(a, b) for a, b in strays if groups.get(a, -1) != groups.get(b, -2)}
    require(not strays, "it joins only pairs that its restriction allows")


def _offspring(
    call: Any, distribution: Any, count: int, population: Population, context: Context
) -> Steps[Any]:
    before = _contents(distribution)
    offspring = yield from call(distribution, count, population, context)
    require(_contents(distribution) == before, "sampling leaves the distribution unchanged")
    require(len(offspring) == count, "it makes as many offspring as it is asked for")
    _require_true(offspring, context)
    return offspring


def _improve(call: Any, genomes: Genomes, costs: Any, context: Context) -> Steps[Any]:
    before = _true_costs(genomes, context.problem)
    improved = yield from call(genomes, costs, context)
    require(len(improved) == len(before), "a local search returns a row for each that it got")
    _require_true(improved, context)
    worse = _true_costs(improved.genomes, context.problem) > before + 1e-9
    require(not worse.any() or call.__self__.perturbs, "it makes no solution worse")
    return improved


def _replace(call: Any, population: Population, offspring: Population, context: Context) -> Any:
    size, known = len(population), _members(population) | _members(offspring)
    survivors = call(population, offspring, context)
    require(len(survivors) == size, "replacement keeps the population's size")
    require(_members(survivors) <= known, "survivors are parents or offspring, with their costs")
    return survivors


def _estimate(call: Any, genomes: Genomes, context: Context) -> Steps[Any]:
    costs = yield from call(genomes, context)
    require(costs.shape == (len(genomes),), "a surrogate gives a cost for each row")
    require(not np.isnan(costs).any(), "no cost is NaN")
    return costs


def _seed(call: Any, genomes: Genomes, context: Context) -> None:
    call(genomes, context)
    require_valid(genomes, context.space)


def _allowed_now(call: Any, context: Context) -> Any:
    if (graph := call(context)) is not None:
        require(graph.size == context.space.width, "its graph has a vertex for each variable")
        proper = type(graph).from_edges(graph.size, graph.edges())
        require(np.array_equal(graph.neighbours, proper.neighbours), "its graph is undirected")
    return graph


def _propose(call: Any, count: int, context: Context) -> Any:
    genomes = call(count, context)
    require(len(genomes) <= count, "it proposes no more than it is asked for")
    require_valid(genomes, context.space)
    return genomes


def _rank(call: Any, outputs: Outputs, context: Context) -> Any:
    before = _contents(outputs)
    costs = call(outputs, context)
    require(_contents(outputs) == before, "ranking leaves the outputs unchanged")
    worked = ~np.isnan(outputs.values + outputs.violations)
    require(costs.shape == (len(outputs),), "a ranking gives a cost for each row")
    require(not np.isnan(costs[worked]).any(), "no cost is NaN")
    return costs


def _step(call: Any, state: Any, context: Context) -> Steps[None]:
    yield from call(state, context)
    _contents(state)


_WATCHERS: dict[str, dict[str, Callable[..., Any]]] = {
    "selection": {"select": _select},
    "model": {"learn": _learn},
    "sampler": {"offspring": _offspring},
    "local_search": {"improve": _improve},
    "replacement": {"replace": _replace},
    "surrogate": {"estimate": _estimate},
    "seeding": {"seed": _seed},
    "restriction": {"allowed_now": _allowed_now},
    "proposer": {"propose": _propose},
    "ranking": {"costs": _rank},
    "strategy": {"step": _step},
}

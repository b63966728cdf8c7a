"""Turns the `[algorithm]` table into components that are known to fit together."""

from collections.abc import Mapping
from functools import partial
from operator import index
from pathlib import Path
from typing import Any

from edacore.components.base import Component
from edacore.components.capability import name_of
from edacore.components.messages import at, refuse_unknown_keys
from edacore.contracts.kinds import KINDS, Algorithm
from edacore.errors import ConfigError, choices
from edacore.plugins.registry import Registry, default_registry, describe_use
from edacore.problem.base import Problem

LISTS = ("restriction", "local_search")


def compose(
    spec: Any,
    problem: Problem,
    registry: Registry | None = None,
    *,
    root: str = "strategy",
    folder: Path = Path(),
    opening: bool = True,
) -> Algorithm:
    """Build the part `root` and all that it uses, from a preset's name or an algorithm table.

    Without `opening`, a preset's own is left out.
    """
    registry = registry or default_registry()
    algorithm = Algorithm()
    context = {"registry": registry, "folder": folder, "suits": partial(_suits, problem=problem)}
    given = _given(spec)
    table = _over_preset(given, algorithm, problem, registry, opening)
    sized = table.get("population", "auto") != "auto"
    wanted: list[tuple[str, Any]] = [(root, "single" if sized else "interleaved")]
    wanted += [("proposer", "none")] * (root == "strategy")
    for key, default in wanted:
        if key in vars(algorithm):
            continue
        if problem.objectives > 1 and key in ("selection", "replacement"):
            default = "nondominated"
        if table.get(key, default) is None:
            options = _fitting(key, algorithm, problem, registry)
            raise ConfigError(f"algorithm.{key}: this key is required; {options}")
        with at(f"algorithm.{key}"):
            setattr(algorithm, key, _build(key, table.get(key, default), default, context))
        for _, component in filter(lambda pair: pair[0] == key, algorithm.components()):
            wanted += [pair for part in component.parts() for pair in part.uses.items()]
    for key in given.keys() - vars(algorithm).keys() - {"preset"}:
        if given[key] not in ("none", []):
            raise ConfigError(
                f"algorithm.{key}: no part of this algorithm uses it; "
                f"the keys in use are: {', '.join(vars(algorithm))}"
            )
    _check_fit(algorithm, problem, registry)
    return algorithm


def _given(spec: Any) -> dict[str, Any]:
    with at("algorithm"):
        if not isinstance(spec, str | Mapping):
            raise ConfigError(f"expected a preset's name or a table, not {spec!r}")
        given = {"preset": spec} if isinstance(spec, str) else dict(spec)
        refuse_unknown_keys(given, ["preset", "population", *KINDS])
    return given


def _over_preset(
    given: dict[str, Any], algorithm: Algorithm, problem: Problem, registry: Registry, opening: bool
) -> dict[str, Any]:
    name = given.get("preset", None if given.keys() & {"model", "strategy"} else "auto")
    if name is None:
        return given
    with at("algorithm.preset"):
        preset = registry.preset(str(name), problem.space.family, problem.objectives > 1)
    algorithm.preset = name
    base = preset.algorithm(problem) if callable(preset.algorithm) else preset.algorithm
    if opening and preset.opening is not None and given.keys() <= {"preset"}:
        base = preset.opening(base, problem)
    return {**base, **{key: _merged(base.get(key), value) for key, value in given.items()}}


def _merged(base: Any, override: Any) -> Any:
    """A table that names no other component changes only the options that it lists."""
    base = {"name": base} if isinstance(base, str) else base
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    if override.get("name", base.get("name")) != base.get("name"):
        return override
    return {**base, **{key: _merged(base.get(key), value) for key, value in override.items()}}


def _build(key: str, spec: Any, default: Any, context: dict[str, Any]) -> Any:
    if key == "population":
        return _population(spec)
    if spec == "none" == default:
        return () if key in LISTS else None
    specs = spec if key in LISTS and isinstance(spec, list | tuple) else [spec]
    built = tuple(KINDS[key].model_validate(each, context=context) for each in specs)
    return built if key in LISTS else built[0]


def _population(spec: Any) -> Any:
    if spec == "auto":
        return spec
    if isinstance(spec, float) and spec.is_integer():
        spec = int(spec)
    if not hasattr(spec, "__index__") or spec < 2:
        raise ConfigError(f'should be "auto" or a whole number of at least 2, not {spec!r}')
    return index(spec)


def _check_fit(algorithm: Algorithm, problem: Problem, registry: Registry) -> None:
    offered = _offered(algorithm, problem)
    for key, component in algorithm.components():
        name = registry.name_of(key, type(component)) or type(component).__name__
        with at(f"algorithm.{key}"):
            if not _suits(type(component), problem):
                use = describe_use(problem.space.family, problem.objectives > 1)
                raise ConfigError(
                    f'"{name}" does not work on {use}; '
                    f"{_fitting(key, algorithm, problem, registry)}"
                )
            needs = [name_of(need) for part in component.parts() for need in part.needed()]
            for need in [need for need in needs if need not in offered]:
                raise ConfigError(
                    f'"{name}" needs "{need}", which neither the problem nor another part offers; '
                    + (
                        _offering(need, problem, registry)
                        or _fitting(key, algorithm, problem, registry)
                    )
                )
            component.check(problem)


def _suits(component: type[Component], problem: Problem) -> bool:
    if component.objectives not in ("any", "several" if problem.objectives > 1 else "one"):
        return False
    return component.spaces is None or problem.space.family in component.spaces


def _offered(algorithm: Algorithm, problem: Problem) -> set[str]:
    parts = [part for _, component in algorithm.components() for part in component.parts()]
    return problem.offers.union(*(part.offers for part in parts))


def _fitting(key: str, algorithm: Algorithm, problem: Problem, registry: Registry) -> str:
    offered = _offered(algorithm, problem)
    return choices(
        name
        for name, other in registry.working(key).items()
        if _suits(other, problem)
        and (key not in vars(algorithm) or offered >= {*map(name_of, other.needs)})
    )


def _offering(need: str, problem: Problem, registry: Registry) -> str:
    for key in KINDS:
        suited = (pair for pair in registry.working(key).items() if _suits(pair[1], problem))
        if names := [name for name, each in suited if need in each.offers]:
            return f"for the {key}, {choices(names)}"
    return ""

"""What combines with what: found by composing every model with every metric and sampler."""

from functools import cache

import edacore as eda
from edacore.components.capability import CAPABILITIES, name_of
from edacore.contracts.kinds import KINDS
from tests.core.samples import FAMILIES

INTRODUCTION = """# What combines

Generated from the installed plugins by `python -m tests.reference`. A combination that cannot work
is refused before the first evaluation.

## Models, metrics and samplers

Each pair runs in the tests, on the first of the model's spaces and as a black box. Models and
samplers that need further options, or facts of a problem, are in the next table only."""
CAPABILITY_INTRODUCTION = """## Capabilities

A part's needs must be met by another part or by the problem. The [Python reference](python.md) has
each one's type."""
REGISTRY = eda.default_registry()


def composed(table, family):
    try:
        return eda.compose(table, eda.Problem(FAMILIES[family][0](8)))
    except eda.ConfigError:
        return None


@cache
def partners():
    """For each model: a family of space, and by kind each partner with a table that joins them."""
    found = {}
    for model, component in REGISTRY.working("model").items():
        family = next((name for name in component.spaces or FAMILIES if name in FAMILIES), None)
        if family is None:
            continue
        samplers = {name: {"model": model, "sampler": name} for name in REGISTRY.working("sampler")}
        samplers = {name: table for name, table in samplers.items() if composed(table, family)}
        for base in list(samplers.values())[:1]:
            metrics = {name: base | {"metric": name} for name in REGISTRY.working("metric")}
            metrics = {name: table for name, table in metrics.items() if composed(table, family)}
            found[model] = family, {"metric": metrics, "sampler": samplers}
    return found


def listed(names):
    return ", ".join(f"`{name}`" for name in sorted(set(names)))


def table(*rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def page():
    models = [
        (
            f"`{model}`",
            ", ".join(REGISTRY.get("model", model).spaces or ["any"]),
            *map(listed, kinds.values()),
        )
        for model, (_, kinds) in partners().items()
    ]
    parts = [pair for kind in KINDS for pair in REGISTRY.working(kind).items()]
    REGISTRY.working("problem")  # which declare their facts
    capabilities = [
        (f"`{name}`", listed(offering) or "a problem", listed(needing))
        for name, kind in sorted(CAPABILITIES.items())
        for offering in [[key for key, part in parts if name in part.offers]]
        for needing in [[key for key, part in parts if name in map(name_of, part.needs)]]
        if needing and kind.__module__.startswith("edacore")
    ]
    blocks = [INTRODUCTION, table(("model", "spaces", "metrics", "samplers"), *models)]
    blocks += [
        CAPABILITY_INTRODUCTION,
        table(("capability", "offered by", "needed by"), *capabilities),
    ]
    return "\n\n".join(blocks) + "\n"

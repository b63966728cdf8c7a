"""The reference of configs, from the pydantic models."""

import inspect

import edacore as eda
from edacore.cli.browsing import options
from edacore.config.schema import Evaluation, Stop
from edacore.plugins.hooks import HOOKS

INTRODUCTION = """# Reference

Generated from the components by `python -m tests.reference`. `edacore show NAME` prints an entry,
and `edacore schema` gives editors a JSON Schema.

The keys of the top level, `[stop]` and `[evaluation]` are also keywords of `minimize`, `maximize`,
`run` and `Optimizer`. `[algorithm]` takes `preset`, `population`, and a component for each kind
from strategy to proposer below."""


def table(model, skip=()):
    rows = [row for row in options(model, eda.default_registry()) if row[0] not in skip]
    lines = [f"| `{key}` | {default} | {bounds} | {text} |" for key, default, bounds, text in rows]
    return (
        ["\n".join(["| key | default | range | meaning |", "| --- " * 4 + "|", *lines])]
        if rows
        else []
    )


def page():
    registry, blocks = eda.default_registry(), [INTRODUCTION]
    for title, model in [
        ("Top level", eda.Config),
        ("`[stop]`", Stop),
        ("`[evaluation]`", Evaluation),
    ]:
        blocks += [f"## {title}", *table(model)]
    presets = {id(e.target): e.target for e in registry.entries("preset")}.values()
    rows = [f"| `{p.name}` | {', '.join(p.spaces)} | {p.summary} |" for p in presets]
    blocks += [
        "## Presets",
        "\n".join(["| name | spaces | summary |", "| --- " * 3 + "|", *sorted(rows)]),
    ]
    for kind in [kind for kind in HOOKS if kind not in ("preset", "command")]:
        blocks.append(f"## {kind.replace('_', ' ').capitalize()}")
        for entry in registry.entries(kind):
            component = registry.get(kind, entry.name)
            spaces = f" Spaces: {', '.join(component.spaces)}." if component.spaces else ""
            summary = inspect.getdoc(component).partition("\n")[0]
            blocks += [f"### `{entry.name}`", f"{summary} From {entry.distribution}.{spaces}"]
            blocks += table(component, skip=["black_box"] * (entry.name != "custom"))
    return "\n\n".join(blocks) + "\n"

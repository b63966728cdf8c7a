"""`edacore list` and `edacore show`."""

import inspect
from collections.abc import Iterator
from typing import Any

from edacore.components.base import as_config
from edacore.components.capability import name_of
from edacore.errors import InputError, unknown
from edacore.files import json_bytes
from edacore.plugins.hooks import HOOKS
from edacore.plugins.registry import Registry, default_registry

_BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


def print_list(kind: str | None, json: bool) -> None:
    """Print what the plugins offer, of one kind or of all."""
    registry = default_registry()
    spellings = {hook.removeprefix("register_"): each for each, hook in HOOKS.items()}
    if kind is not None:
        spelt = kind.lower().replace("-", "_")
        if (kind := spellings.get(spelt, spelt)) not in HOOKS:
            raise InputError(unknown("kind", spelt, HOOKS))
    rows = [row for each in ([kind] if kind else HOOKS) for row in _rows(each, registry)]
    if json:
        print(json_bytes(rows, indent=2).decode())
        return
    width = max((len(row["name"]) for row in rows), default=0)
    for heading in dict.fromkeys(row["kind"] for row in rows):
        print(f"{heading}:")
        for row in rows:
            if row["kind"] == heading:
                spaces = f" ({', '.join(row['spaces'])})" if heading == "preset" else ""
                print(f"  {row['name']:<{width}}  {row['summary']}{spaces}")


def print_description(name: str) -> None:
    """Print each preset, component or problem of this name, with its options."""
    registry = default_registry()
    entries = [(kind, entry) for kind in HOOKS for entry in registry.entries(kind)]
    pages = dict.fromkeys(
        f"{kind} {name}, from {entry.distribution}\n"
        + (_preset(entry.target) if kind == "preset" else _component(kind, name, registry))
        for kind, entry in entries
        if entry.name == name
    )
    if not pages:
        raise InputError(unknown("name", name, [entry.name for _, entry in entries]))
    print("\n\n".join(pages))


def _rows(kind: str, registry: Registry) -> list[dict[str, Any]]:
    working = registry.working(kind)
    rows = {}
    for entry in registry.entries(kind):
        if entry.name in working:
            target = entry.target if kind == "preset" else working[entry.name]
            summary = target.summary if kind == "preset" else inspect.getdoc(target) or ""
            rows[entry.name, id(target)] = {
                "kind": kind,
                "name": entry.name,
                "summary": summary.partition("\n")[0],
                "spaces": getattr(target, "spaces", None),
                "distribution": entry.distribution,
            }
    return list(rows.values())


def _preset(preset: Any) -> str:
    lines = [preset.summary, f"spaces: {', '.join(preset.spaces)}"]
    if callable(preset.algorithm):
        lines.append("Its parts depend on the problem; a result's config shows them.")
    else:
        lines += [f"  {key} = {json_bytes(v).decode()}" for key, v in preset.algorithm.items()]
    return "\n".join(lines)


def _component(kind: str, name: str, registry: Registry) -> str:
    target = registry.get(kind, name)
    lines = [inspect.getdoc(target) or ""]
    for trait in ("spaces", "uses", "needs", "offers"):
        if values := getattr(target, trait, None):
            lines.append(f"{trait}: {', '.join(map(name_of, values))}")
    for key, default, bounds, text in options(target, registry):
        limits = f" [{bounds}]" if bounds else ""
        lines.append(f"  {key} = {default}{limits}  {text}".rstrip())
    return "\n".join(lines)


def options(model: Any, registry: Registry) -> Iterator[tuple[str, str, str, str]]:
    """Each option's key, default, bounds and description."""
    for key, field in getattr(model, "model_fields", {}).items():
        default = as_config(field.get_default(call_default_factory=True), registry)
        shown = "(required)" if field.is_required() else json_bytes(default).decode()
        bounds = [
            f"{sign} {getattr(rule, bound)}"
            for rule in field.metadata
            for bound, sign in _BOUNDS.items()
            if hasattr(rule, bound)
        ]
        yield key, shown, ", ".join(bounds), field.description or ""

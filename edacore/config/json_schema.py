"""The JSON Schema of a config, with the components of the installed plugins."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from edacore.config.compose import LISTS
from edacore.config.schema import Config
from edacore.contracts.kinds import KINDS
from edacore.contracts.problem_spec import ProblemSpec
from edacore.plugins.registry import Registry
from edacore.spaces.base import Space


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Any:
        return {}  # an object that only Python can give


def config_schema(registry: Registry) -> dict[str, Any]:
    """The schema, as JSON data."""
    bases: dict[str, Any] = {**KINDS, "problem": ProblemSpec, "representation": Space}
    members = {kind: registry.working(kind) for kind in bases}
    models = [Config, *bases.values(), *(c for named in members.values() for c in named.values())]
    references, top = models_json_schema(
        [(model, "validation") for model in dict.fromkeys(models)], schema_generator=_Generator
    )
    definitions = top["$defs"]

    def key(model: Any) -> str:
        return str(references[model, "validation"]["$ref"].rpartition("/")[2])

    for kind, base in bases.items():
        forms: list[Any] = [{"enum": list(members[kind])}] if members[kind] else []
        for name, component in members[kind].items():
            table = definitions[key(component)]
            # In [algorithm], a table without a name changes the preset's component.
            named = kind not in KINDS and name != base.default_name
            forms.append(
                table
                | {"properties": {"name": {"const": name}, **table["properties"]}}
                | {"required": ["name"] * named + table.get("required", [])}
            )
        definitions[key(base)] = {"anyOf": forms} if forms else False

    presets = {"enum": sorted({entry.name for entry in registry.entries("preset")})}
    parts: dict[str, Any] = {
        "preset": presets,
        "population": {"anyOf": [{"const": "auto"}, {"type": "integer", "minimum": 2}]},
    }
    for kind, base in KINDS.items():
        one = references[base, "validation"]
        several = [{"type": "array", "items": one}] if kind in LISTS else []
        parts[kind] = {"anyOf": [one, {"const": "none"}, *several]}
    table = {"type": "object", "properties": parts, "additionalProperties": False}
    schema: dict[str, Any] = definitions.pop(key(Config))
    schema["properties"]["algorithm"] |= {"anyOf": [presets, table]}
    return {"$schema": _Generator.schema_dialect, **schema, "$defs": definitions}

"""The hooks through which plugins register. They are called once, never during a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("edacore")
# Marks a function of a plugin as one of the `register_...` hooks.
hookimpl = pluggy.HookimplMarker("edacore")

# A name maps to its class, or to "module:Class", which is imported only when it is chosen.
Entries = Mapping[str, Any]


@dataclass(frozen=True)
class Preset:
    """A named algorithm: the `[algorithm]` table that it stands for, on the given spaces.

    `algorithm` may be a function of the `Problem`, for a preset that adapts to it.
    A preset is for one objective, or for `several`; the two kinds may share a name.
    `opening(table, problem)` puts another search in front. A user who changes any key goes
    without it, since it would keep that key from taking effect in a short run.
    """

    name: str
    spaces: tuple[str, ...]
    summary: str
    algorithm: Mapping[str, Any] | Callable[[Any], Mapping[str, Any]]
    several: bool = False
    opening: Callable[[Mapping[str, Any], Any], Mapping[str, Any]] | None = None


@hookspec
def register_representations() -> Entries | None:
    """Search spaces: subclasses of `Space`."""


@hookspec
def register_problems() -> Entries | None:
    """Subclasses of `ProblemSpec`."""


@hookspec
def register_strategies() -> Entries | None:
    """Subclasses of `Strategy`."""


@hookspec
def register_seedings() -> Entries | None:
    """Subclasses of `Seeding`."""


@hookspec
def register_rankings() -> Entries | None:
    """Subclasses of `Ranking`."""


@hookspec
def register_selections() -> Entries | None:
    """Subclasses of `Selection`."""


@hookspec
def register_models() -> Entries | None:
    """Subclasses of `Model`."""


@hookspec
def register_metrics() -> Entries | None:
    """Subclasses of `Metric`."""


@hookspec
def register_restrictions() -> Entries | None:
    """Subclasses of `Restriction`."""


@hookspec
def register_samplers() -> Entries | None:
    """Subclasses of `Sampler`."""


@hookspec
def register_local_searches() -> Entries | None:
    """Subclasses of `LocalSearch`."""


@hookspec
def register_surrogates() -> Entries | None:
    """Subclasses of `Surrogate`."""


@hookspec
def register_replacements() -> Entries | None:
    """Subclasses of `Replacement`."""


@hookspec
def register_proposers() -> Entries | None:
    """Subclasses of `Proposer`."""


@hookspec
def register_analysts() -> Entries | None:
    """Subclasses of `Analyst`, each under the family of space that it serves."""


@hookspec
def register_presets() -> Sequence[Preset] | None:
    """Named algorithms."""


@hookspec
def register_commands() -> Entries | None:
    """Commands for the command line: functions with typer annotations."""


HOOKS = {
    "representation": "register_representations",
    "problem": "register_problems",
    "strategy": "register_strategies",
    "seeding": "register_seedings",
    "ranking": "register_rankings",
    "selection": "register_selections",
    "model": "register_models",
    "metric": "register_metrics",
    "restriction": "register_restrictions",
    "sampler": "register_samplers",
    "local_search": "register_local_searches",
    "surrogate": "register_surrogates",
    "replacement": "register_replacements",
    "proposer": "register_proposers",
    "analyst": "register_analysts",
    "preset": "register_presets",
    "command": "register_commands",
}

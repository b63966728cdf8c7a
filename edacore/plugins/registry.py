"""Finds the installed plugins and looks up what they register."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

import pluggy
from importlib_metadata import entry_points
from packaging.requirements import Requirement

import edacore
from edacore.errors import ConfigError, choices, unknown
from edacore.plugins import hooks
from edacore.plugins.catalog import install_hint
from edacore.plugins.hooks import HOOKS, Preset


@dataclass
class Entry:
    """A registered name, who registered it, and its class or the path to that."""

    name: str
    distribution: str
    target: Any


class Registry:
    """Components by kind and name; presets by name and space."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("edacore")
        self._manager.add_hookspecs(hooks)
        self._entries: dict[str, dict[Any, Entry]] = {kind: {} for kind in HOOKS}
        self._names: dict[tuple[str, Any], str] = {}
        self.faults: list[str] = []

    @classmethod
    def discover(cls) -> "Registry":
        """Load every installed plugin. A broken one is reported and left out."""
        registry = cls()
        found = [
            (point.dist.name if point.dist else point.name, point)
            for point in entry_points(group="edacore")
        ]
        # Ours go first, so that a stranger's duplicate never changes an existing name.
        found.sort(key=lambda pair: (not is_ours(pair[0]), pair[0]))
        for distribution, point in found:
            with registry._reporting(distribution):
                if wanted := _unmet_requirement(point.dist and point.dist.requires):
                    registry._report(
                        f"plugin {distribution} is left out: it is written for {wanted}, but "
                        f"this is edacore {edacore.__version__}; upgrade whichever is older"
                    )
                else:
                    registry.add(point.load(), distribution)
        return registry

    def add(self, plugin: object, distribution: str) -> None:
        """Register a module or object that has `hookimpl` functions."""
        self._manager.register(plugin)
        try:
            self._manager.check_pending()
            offered = [
                (kind, key, Entry(name, distribution, target))
                for kind, hook in HOOKS.items()
                for entries in getattr(self._manager.hook, hook)()
                for key, name, target in _keyed(kind, entries)
            ]
        finally:
            # Each plugin's hooks run alone, so that a fault is known to be its own.
            self._manager.unregister(plugin)
        for kind, key, entry in offered:
            holder = self._entries[kind].setdefault(key, entry)
            if holder is not entry:
                self._report(
                    f'plugin {distribution}: its {kind} "{entry.name}" is ignored, '
                    f"because {holder.distribution} has registered that name"
                )
            elif kind != "preset":
                self._names.setdefault((kind, entry.target), entry.name)

    def entries(self, kind: str) -> list[Entry]:
        """All of one kind, by name, without importing them."""
        return sorted(self._entries[kind].values(), key=lambda entry: entry.name)

    def get(self, kind: str, name: str, suits: Callable[[Any], bool] | None = None) -> Any:
        """The class (or, for a command, the function) registered under `name`.

        If there is none, the error suggests only those that `suits` accepts.
        """
        entry = self._entries[kind].get(name)
        if entry is None:
            raise ConfigError(self._missing(kind, name, suits))
        try:
            return _load(entry)
        except Exception as error:
            raise ConfigError(_broken(entry.distribution, error)) from error

    def working(self, kind: str) -> dict[str, Any]:
        """Everything of one kind that can be imported."""
        loaded = {}
        for entry in self.entries(kind):
            with self._reporting(entry.distribution):
                loaded[entry.name] = _load(entry)
        return loaded

    def preset(self, name: str, space: str, several: bool = False) -> Preset:
        """The preset of this name for a family of space, and one objective or several."""
        presets = self._entries["preset"]
        if (entry := presets.get((name, space, several))) is not None:
            preset: Preset = entry.target
            return preset
        fitting = [known for known, *use in presets if use == [space, several]]
        if hint := install_hint("preset", name, self._distributions(), space):
            raise ConfigError(hint)
        if any(known == name for known, *_ in presets):
            use = describe_use(space, several)
            raise ConfigError(f'"{name}" does not work on {use}; {choices(fitting)}')
        raise ConfigError(unknown("preset", name, fitting))

    def name_of(self, kind: str, component: type) -> str | None:
        """The name under which a class is registered, if it is."""
        path = f"{component.__module__}:{component.__qualname__}"
        return self._names.get((kind, path)) or self._names.get((kind, component))

    def _missing(self, kind: str, name: str, suits: Callable[[Any], bool] | None) -> str:
        if hint := install_hint(kind, name, self._distributions()):
            return hint
        known = [key for key, each in self.working(kind).items() if suits is None or suits(each)]
        return unknown(kind.replace("_", " "), name, known)

    def _distributions(self) -> set[str]:
        return {e.distribution for entries in self._entries.values() for e in entries.values()}

    @contextmanager
    def _reporting(self, distribution: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._report(_broken(distribution, error))

    def _report(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)
            warnings.warn(fault, RuntimeWarning, stacklevel=2)


@cache
def default_registry() -> Registry:
    """The registry of the installed plugins, used wherever no other is given."""
    return Registry.discover()


def describe_use(space: str, several: bool) -> str:
    """A kind of problem, in words."""
    return f"a {space} space with {'several objectives' if several else 'one objective'}"


def _unmet_requirement(requirements: list[str] | None) -> Requirement | None:
    for wanted in (Requirement(text) for text in requirements or [] if text.startswith("edacore")):
        if wanted.name == "edacore" and not wanted.specifier.contains(edacore.__version__, True):
            return wanted
    return None


def is_ours(distribution: str) -> bool:
    """Whether a distribution is one of the project's own."""
    plugins = ("bn", "gp", "lab", "perm", "problems", "realvalued", "shared")
    return distribution in ("edacore", *(f"edacore-{name}" for name in plugins))


def _keyed(kind: str, entries: Any) -> list[tuple[Any, str, Any]]:
    if kind == "preset":
        return [((p.name, space, p.several), p.name, p) for p in entries for space in p.spaces]
    return [(name, name, target) for name, target in entries.items()]


def _load(entry: Entry) -> Any:
    return _imported(entry.target) if isinstance(entry.target, str) else entry.target


_imported = cache(resolve_name)


def _broken(distribution: str, error: Exception) -> str:
    return f"plugin {distribution} is broken: {type(error).__name__}: {error}"

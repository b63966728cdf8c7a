"""The errors that edacore raises, and the wording they share."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

# Beside a likely guess, a longer list of choices would bury it.
_MOST_LISTED = 50


class EdaError(Exception):
    """An error whose message tells the user what to change."""


class ConfigError(EdaError, ValueError):
    """A config or keyword is wrong. The message starts with its path."""


class InputError(EdaError, ValueError):
    """A file, solution or value that the user gave cannot be used."""


class Unfit(EdaError, ValueError):
    """A component cannot work on this problem. The caller adds the config path."""


class CheckpointError(EdaError):
    """A checkpoint cannot be resumed or written. What it held is intact."""


class ObjectiveError(EdaError):
    """The objective failed. `solution` caused it, and `result` holds the best so far, if any."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
        self.result: Any = None


def choices(names: Iterable[str]) -> str:
    """The end of a message that lists these names."""
    return "choose from: " + (", ".join(sorted(set(names))) or "(none installed)")


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is unknown, with the nearest known name and all the choices."""
    known = list(known)
    nearest = get_close_matches(str(name).lower(), known, n=1)
    if not nearest:
        return f'unknown {what} "{name}"; {choices(known)}'
    others = f" Or {choices(known)}" if len(known) <= _MOST_LISTED else ""
    return f'unknown {what} "{name}"; did you mean "{nearest[0]}"?{others}'

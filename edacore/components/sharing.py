"""Configs as files hold them: without an object's data, and without this machine's folders."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edacore.components.base import Options

_FOLDERS = re.compile(
    r"""(?<![^\s'"=(\[,])"""  # at the start of a word,
    r"(?:[A-Za-z]:)?[/\\]+"  # a root,
    r"""(?:[^/\\\n'":,]*[^/\\\s'":,][/\\]+)+"""  # and the names of folders
)


def shareable(value: Any, start: Path | None = None) -> Any:
    """JSON data in which a function or other object is only its name, in angle brackets.

    A path below `start` becomes relative to that, and any other absolute path its last part.
    """
    if isinstance(value, Options):
        value = dict(value)
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | Path):
        return _without_folders(str(value), start)
    if value is None or isinstance(value, int | float):
        return value
    if type(value) in (list, tuple):
        return [shareable(item, start) for item in value]
    if isinstance(value, Mapping) and not callable(value):
        table = {str(key): shareable(item, start) for key, item in value.items()}
        if isinstance(command := table.get("command"), list):  # its arguments may be secrets
            table["command"] = command[:1] + ["<argument>"] * len(command[1:])
        return table
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def shareable_text(text: str) -> str:
    """The text without the folders of absolute paths, and without undecodable bytes."""
    return _FOLDERS.sub("", text).encode(errors="backslashreplace").decode()


def _without_folders(text: str, start: Path | None) -> str:
    if not os.path.isabs(text):  # noqa: PTH117 (a Path for each string of a large table is slow)
        return text
    path = Path(text)
    return str(path.relative_to(start)) if start and path.is_relative_to(start) else path.name

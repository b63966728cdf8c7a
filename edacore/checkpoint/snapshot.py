"""The state of a run between two generations, as an .npz file. It only saves replaying."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from edacore.errors import CheckpointError
from edacore.files import replacing
from edacore.state import flatten, restore

FILE = "state.npz"
VERSION = 2


def write(path: Path, label: dict[str, Any], state: Any) -> None:
    """Replace the file with this state, and a label that says whose it is."""
    arrays: dict[str, Any] = {}
    outline = {"version": VERSION, "label": label, "state": flatten(state, arrays)}
    text = np.frombuffer(json.dumps(outline).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, outline=text, **arrays)


def read(path: Path) -> tuple[dict[str, Any], Any] | None:
    """The label and the state, or None if there is none that this release can use."""
    if not path.exists():
        return None
    try:
        with path.open("rb") as opened, np.load(opened, allow_pickle=False) as file:
            arrays = dict(file)
        outline = json.loads(arrays["outline"].tobytes())
    except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
        raise CheckpointError(
            f"{path} is damaged; delete that file, and the run is rebuilt from its journal"
        ) from None
    if outline["version"] != VERSION:
        return None
    try:
        return outline["label"], restore(outline["state"], arrays)
    except (KeyError, TypeError):  # a state's class or fields have changed
        return None

"""The folders into which several files are written."""

from pathlib import Path

from edacore import InputError


def check_empty(folder: Path) -> None:
    """Old files would be overwritten, or pass for new ones."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"cannot write {folder}: it must be a new or empty folder")

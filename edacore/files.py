"""Writing that leaves either the old file or the new one, and JSON for any config."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pydantic_core

from edacore.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole; if `durable`, once it is on disk."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must stay one
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f"{target.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Call it before the work, so that no result is lost after it and no input overwritten."""
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: it must be a file in a writable folder")
        same = path.exists() and any(each.exists() and path.samefile(each) for each in taken)
        if same or path.resolve() in taken:  # a hard link is the same file under another path
            raise InputError(f"cannot write {path}: this command already uses that file")
        taken.add(path.resolve())


def json_bytes(data: Any, indent: int | None = None) -> bytes:
    """Standard JSON: non-finite numbers become text, and functions and objects their names."""
    return pydantic_core.to_json(data, indent=indent, inf_nan_mode="strings", fallback=_stand_in)


def _stand_in(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return f"<{getattr(value, '__qualname__', type(value).__qualname__)}>"

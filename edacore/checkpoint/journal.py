"""Every evaluation of a run, one JSON object a line, in the user's terms.

The first line is a header. Each line ends with a CRC-32 of the bytes before `,"crc":`.
"""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias, cast
from zlib import crc32

import pydantic_core

from edacore.errors import CheckpointError
from edacore.files import json_bytes
from edacore.result.records import Record, numbers_from_json

FILE = "journal.jsonl"
FORMAT = "edacore-journal"
VERSION = 2
_SYNC_SECONDS = 1.0
_NUMERIC_KEYS = frozenset(["value", "violation", "constraints", "equalities"])

# A line: the header, a `Record`, or an event, which has the key "event".
Entry: TypeAlias = dict[str, Any]


def sealed(entry: Mapping[str, Any]) -> bytes:
    """An entry as a line, with its checksum."""
    body = json_bytes(entry)[:-1]
    return b'%b,"crc":%d}\n' % (body, crc32(body))


def read(path: Path) -> tuple[Entry, int, Iterator[tuple[Entry, int]]]:
    """The header and its length; then each entry, with the file's length up to its end."""
    entries = _entries(path)
    header, length = next(entries, ({}, 0))
    if header.get("format") != FORMAT:
        raise CheckpointError(f"{path} is damaged: it has no header")
    if header["version"] > VERSION:
        raise CheckpointError(f"{path} was written by a later release; upgrade edacore to read it")
    return header, length, entries


def _entries(path: Path) -> Iterator[tuple[Entry, int]]:
    """Without a last line that a kill has cut short."""
    length = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            body, _, crc = line.rpartition(b',"crc":')
            if number > 1 and not line.endswith(b"\n"):
                return
            if crc != b"%d}\n" % crc32(body):
                raise CheckpointError(f"{path} is damaged at line {number}")
            entry, length = pydantic_core.from_json(body + b"}"), length + len(line)
            for key in _NUMERIC_KEYS.intersection(entry):
                entry[key] = numbers_from_json(entry[key])
            yield entry, length


def read_evaluations(checkpoint: str | os.PathLike[str]) -> list[Record]:
    """The evaluations in a checkpoint, in the order in which they finished. It needs no plugin."""
    path = Path(checkpoint, FILE)
    if not path.is_file():
        raise CheckpointError(f"{checkpoint} is not a checkpoint: it has no {FILE}")
    return [cast(Record, entry) for entry, _ in read(path)[2] if "event" not in entry]


class Journal:
    """Appends to a journal whose first `length` bytes are whole lines."""

    def __init__(self, path: Path, length: int) -> None:
        self.length = length
        self._path = path
        self._file = path.open("ab", buffering=0)
        self._file.truncate(length)
        self._synced = time.monotonic()

    def append(self, entries: Iterable[Mapping[str, Any]]) -> None:
        if self._file.closed:
            raise CheckpointError(f"the run has ended, so {self._path} takes no more evaluations")
        unwritten = memoryview(b"".join(map(sealed, entries)))
        try:
            while unwritten:
                written = self._file.write(unwritten)
                self.length += written
                unwritten = unwritten[written:]
            # A write survives a kill at once; only a power cut needs the slow sync.
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                self.sync()
        except OSError as error:
            raise CheckpointError(f"cannot write {self._path}: {error.strerror}") from error

    def sync(self) -> None:
        os.fsync(self._file.fileno())
        self._synced = time.monotonic()

    def close(self) -> None:
        self._file.close()

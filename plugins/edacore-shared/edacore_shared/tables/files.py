"""Opens text files, packed or not."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from edacore import InputError

MOST_BYTES = 2**30
_LONGEST_LINE = 2**26
_OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def extension(file: Path) -> str:
    """The suffix in lower case, before any .gz, .xz or .bz2."""
    return (Path(file.stem) if file.suffix.lower() in _OPENERS else file).suffix.lower()


def text_lines(file: Path, errors: str = "strict") -> Iterator[str]:
    """The lines of a UTF-8 file, which is unpacked if its suffix says so. `errors` is `open`'s."""
    opener, characters, number = _OPENERS.get(file.suffix.lower(), open), 0, 0
    try:
        with opener(file, "rt", encoding="utf-8-sig", errors=errors) as text:
            while line := text.readline(_LONGEST_LINE):
                number, characters = number + 1, characters + len(line)
                if len(line) == _LONGEST_LINE or characters > MOST_BYTES:
                    limit = "the limit is 64 MiB a line and 1 GiB a file"
                    raise InputError(f"{file}, line {number}: {limit}")
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None

"""Refuses work that cannot fit in memory, before anything is allocated."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from edacore.errors import Unfit

_ALWAYS_FITS = 2**26
_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class _Files(NamedTuple):
    """Where one version of Linux's control groups keeps its figures."""

    folder: str
    limit: str
    usage: str
    reclaimable: tuple[str, str]


_V1 = _Files(
    "memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)
_V2 = _Files("", "memory.max", "memory.current", ("active_file", "inactive_file"))


def require_memory(size: float, what: str) -> None:
    """Raise `Unfit` unless `size` bytes are free, on the machine and in its container."""
    if size <= _ALWAYS_FITS:
        return
    if size > (free := min([psutil.virtual_memory().available, *_room_in_groups()])):
        raise Unfit(
            f"{what} needs about {size / 2**30:,.1f} GiB of memory, "
            f"but {free / 2**30:,.1f} GiB is available"
        )


def _room_in_groups() -> Iterator[int]:
    """The bytes left under each limit on this process's control group, or on one above it."""
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text(errors="replace").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                files, group = _V1 if controllers else _V2, Path(path.lstrip("/"))
                for each in (group, *group.parents):
                    with suppress(OSError, ValueError):  # hidden by the container, or "max"
                        yield _room(_GROUPS / files.folder / each, files)


def _room(group: Path, files: _Files) -> int:
    limit, usage = (int((group / name).read_text()) for name in (files.limit, files.usage))
    with suppress(OSError):
        figures = map(str.split, (group / "memory.stat").read_text().splitlines())
        usage -= sum(int(size) for name, size in figures if name in files.reclaimable)
    return max(0, limit - usage)

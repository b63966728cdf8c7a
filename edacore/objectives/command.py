"""An external program as the objective."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from edacore.errors import EdaError, Unfit
from edacore.processes import kill_marked, kill_tree
from edacore.spaces.base import Space

_TAIL_BYTES = 2**22
_LONGEST_COMPLAINT = 2000


class ProgramFailed(EdaError):
    """Its own words say more than a traceback of ours."""


@dataclass(frozen=True)
class Program:
    """Reads a solution from standard input. Its last line holds the value, then any constraints."""

    command: list[str]
    folder: Path
    space: Space
    several: int = 0  # the number of objectives, if there is more than one
    _mark: str = field(default_factory=lambda: f"EDACORE_RUN_{secrets.token_hex(8).upper()}")

    def __post_init__(self) -> None:
        name = self.command[0]
        if not shutil.which(name if Path(name).name == name else self.folder / name):
            if (self.folder / name).is_file():
                raise Unfit(f'"{name}" must be executable, and be given with "./" before it')
            raise Unfit(f'there is no program "{name}" to run; give each argument apart')

    def __call__(self, solution: Any) -> tuple[Any, ...]:
        plain = self.space.plain(solution)
        line = " ".join(map(str, plain)) if isinstance(plain, list) else json.dumps(plain)
        last = self._run(line).strip().rpartition("\n")[2]
        if last.startswith("{"):
            return _from_json(last)
        try:
            value, *constraints = map(_number, last.split())
        except ValueError:
            raise ProgramFailed(f"the last line of output is not numbers: {last[:80]!r}") from None
        if self.several:
            return [value, *constraints[: self.several - 1]], constraints[self.several - 1 :]
        return value, constraints

    def end_processes(self) -> None:
        """Kill whatever the command has started on this machine that is still running."""
        kill_marked(self._mark)

    def _run(self, line: str) -> str:
        """Its output. That goes to files, because a child in the background keeps a pipe open."""
        with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
            given.write(f"{line}\n".encode(errors="replace"))
            given.seek(0)
            environment = os.environ | {self._mark: "1"}
            with subprocess.Popen(
                self.command,
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=self.folder,
                env=environment,
            ) as process:
                try:
                    status = process.wait()
                except BaseException:
                    kill_tree(process.pid)
                    raise
            if status != 0:
                complaint = _tail(errors).strip()[-_LONGEST_COMPLAINT:]
                raise ProgramFailed(f"{self.command[0]} exited with {status}: {complaint}")
            return _tail(output)


def program_of(objective: object) -> Program | None:
    """The command behind an `Objective`, if it is one."""
    function = getattr(objective, "function", None)
    return function if isinstance(function, Program) else None


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return file.read().decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def _number(text: str) -> float:
    """Whole numbers stay so, as a float would round the huge ones."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def _from_json(line: str) -> tuple[Any, ...]:
    with suppress(ValueError, KeyError):
        given = json.loads(line)
        if given.keys() <= {"value", "constraints", "equalities"}:
            return given["value"], given.get("constraints", []), given.get("equalities", [])
    raise ProgramFailed(
        'the last line of output is not JSON with "value" and perhaps "constraints" and '
        f'"equalities": {line[:80]!r}'
    )

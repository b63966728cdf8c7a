"""An external program as the objective."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edacore.errors import EdaError, Unfit
from edacore.spaces.base import Space


class ProgramFailed(EdaError):
    """Its own words say more than a traceback of ours."""


@dataclass(frozen=True)
class Program:
    """Reads a solution from standard input. Its last line holds the value, then any constraints."""

    command: list[str]
    folder: Path
    space: Space
    several: int = 0  # the number of objectives, if there is more than one

    def __post_init__(self) -> None:
        name = self.command[0]
        if not shutil.which(name if Path(name).name == name else self.folder / name):
            if (self.folder / name).is_file():
                raise Unfit(f'"{name}" must be executable, and be given with "./" before it')
            raise Unfit(f'there is no program "{name}" to run; give each argument apart')

    def __call__(self, solution: Any) -> tuple[Any, list[float]]:
        plain = self.space.plain(solution)
        line = " ".join(map(str, plain)) if isinstance(plain, list) else json.dumps(plain)
        ran = subprocess.run(
            self.command,
            input=f"{line}\n",
            capture_output=True,
            cwd=self.folder,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if ran.returncode != 0:
            complaint = ran.stderr.strip()[-2000:]
            raise ProgramFailed(f"{self.command[0]} exited with {ran.returncode}: {complaint}")
        last = ran.stdout.strip().rpartition("\n")[2]
        try:
            value, *constraints = map(float, last.split())
        except ValueError:
            raise ProgramFailed(f"the last line of output is not numbers: {last[:80]!r}") from None
        if self.several:
            return [value, *constraints[: self.several - 1]], constraints[self.several - 1 :]
        return value, constraints

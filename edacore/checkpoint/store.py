"""A checkpoint folder: claims it, checks whose it is, and writes to it."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import filelock
import numpy as np

import edacore
from edacore.arrays import Array, Genomes
from edacore.checkpoint import journal, snapshot
from edacore.checkpoint.audit import same_noise, still_agrees
from edacore.checkpoint.identity import differences, identity
from edacore.checkpoint.journal import Entry, Journal
from edacore.checkpoint.survey import Survey
from edacore.config.plan import Plan
from edacore.errors import CheckpointError
from edacore.files import replacing
from edacore.outputs import RESIDUE, VALUE, VIOLATION, Outputs
from edacore.result.records import outputs_of

# A state is saved this often at most, and takes at most this share of the time.
SAVE_SECONDS = 5.0
_SAVE_SHARE = 0.01
_LOCK = "lock"


class Checkpoint:
    """It changes nothing in its folder before `open_journal`.

    Attributes:
        state: what was last saved, if this release can use it.
        unreplayed: the journal's entries since then.
    """

    journal: Journal

    def __init__(self, plan: Plan) -> None:
        """Claim and read the folder. A run without a seed gets the one that is saved."""
        assert plan.config.checkpoint is not None
        self.folder = plan.config.checkpoint
        self._plan, self._path = plan, self.folder / journal.FILE
        self._next_save = time.monotonic() + SAVE_SECONDS
        with self._reporting("cannot use"), ExitStack() as stack:
            stack.enter_context(self._claim())
            self._read()
            self._open = stack.pop_all()
        self.unreplayed = self._survey.unreplayed

    def audit(self, evaluate: Callable[[Genomes], Outputs]) -> None:
        """Refuse an objective that no longer gives the journal's values."""
        witnesses = self._survey.witnesses
        if not witnesses or self._plan.config.allow_edited_objective:
            return
        if not (self._agrees(witnesses, evaluate) and self._has_same_noise(evaluate)):
            raise CheckpointError(
                f"the objective no longer gives the values that {self.folder} holds: its code, "
                "data or constraints have changed; choose a new folder, or set "
                "allow_edited_objective to go on with the old values"
            )

    @property
    def _is_noisy(self) -> bool:
        """Whether the journal's values are. It holds none of the noise that the run adds."""
        problem = self._plan.problem
        return self._survey.varied or (problem.noisy and not problem.noise)

    def _agrees(self, witnesses: list[Entry], evaluate: Callable[[Genomes], Outputs]) -> bool:
        problem, stored = self._plan.problem, outputs_of(witnesses)
        genomes, columns = problem.space.encode([each["x"] for each in witnesses]), stored.columns
        if problem.valid is not None and not problem.valid(genomes).all():
            return False
        # Version 1 kept only the sum of a solution's constraint values.
        first, returned = RESIDUE if columns.constrained else VIOLATION, {columns}

        def fresh(rows: list[int]) -> Array:
            outputs = evaluate(genomes[rows])
            returned.add(columns.union(outputs.columns))
            return outputs.table_in(columns)[:, first:]

        noisy = np.zeros(stored.table.shape[1], bool)
        noisy[[RESIDUE, VALUE]] = self._is_noisy
        agrees = still_agrees(range(len(genomes)), stored.table[:, first:], fresh, noisy[first:])
        return agrees and not (columns.constrained and len(returned) > 1)

    def _has_same_noise(self, evaluate: Callable[[Genomes], Outputs]) -> bool:
        if not (self._is_noisy and (repeats := self._survey.repeats)):
            return True
        problem, stored = self._plan.problem, [float(each["value"]) for each in repeats]
        genome = problem.space.encode([repeats[0]["x"]])
        if problem.valid is not None and not problem.valid(genome).all():
            return False
        return same_noise(stored, lambda: float(evaluate(genome).values[0]))

    def open_journal(self) -> None:
        """Make the journal ready for more entries, in this release's format."""
        with self._reporting("cannot use"):
            length, header = self._survey.length, journal.sealed(self._header)
            if not length or self._outdated_header:
                with replacing(self._path) as file:
                    file.write(header)
                    if length:
                        with self._path.open("rb") as old:
                            old.seek(self._outdated_header)
                            shutil.copyfileobj(old, file)
                length += len(header) - self._outdated_header * bool(length)
            if self.state is None:  # it would seem to fit again once the journal had regrown
                (self.folder / snapshot.FILE).unlink(missing_ok=True)
            self.journal = Journal(self._path, length)
            self._open.callback(self.journal.close)
            for draft in self.folder.glob("*.draft"):
                draft.unlink()

    def due(self) -> bool:
        """Whether it is time to `save`."""
        return not self.unreplayed and time.monotonic() >= self._next_save

    def save(self, state: Any) -> None:
        started = time.monotonic()
        label = {**self._label, "journal_length": self.journal.length}
        with self._reporting("cannot save to"):
            self.journal.sync()
            snapshot.write(self.folder / snapshot.FILE, label, state)
        now = time.monotonic()
        self._next_save = now + (SAVE_SECONDS and max(SAVE_SECONDS, (now - started) / _SAVE_SHARE))

    def close(self) -> None:
        """Free the folder for another run."""
        self._open.close()

    @contextmanager
    def _reporting(self, fault: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CheckpointError(f"{fault} {self.folder}: {error.strerror}") from error

    def _claim(self) -> Any:
        if self.folder.exists() and not self._path.exists():
            names = [each.name for each in self.folder.iterdir()] if self.folder.is_dir() else [""]
            if any(name != _LOCK and not name.endswith(".draft") for name in names):
                raise CheckpointError(f"{self.folder} is neither a checkpoint nor an empty folder")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            return filelock.FileLock(self.folder / _LOCK, thread_local=False).acquire(timeout=0)
        except filelock.Timeout:
            raise CheckpointError(f"{self.folder} is in use by another run") from None

    def _read(self) -> None:
        plan, mine = self._plan, identity(self._plan)
        self._survey, self.state, self._outdated_header = Survey(), None, 0
        saved: Entry = {}
        if self._path.exists():
            saved, header_length, entries = journal.read(self._path)
            self._outdated_header = header_length * (saved["version"] < journal.VERSION)
            label, state = snapshot.read(self.folder / snapshot.FILE) or ({}, None)
            covered = label.pop("journal_length", 0)
            if label == _label(saved["run"], mine) and not self._outdated_header:
                self._survey = Survey.of(entries, covered, _first_sign(plan))
                self.state = state if covered <= self._survey.length else None
            if self.state is None:
                self._survey = Survey.of(journal.read(self._path)[2], 0, _first_sign(plan))
            if plan.config.seed is None:
                plan.seed = mine["seed"] = saved["seed"]
        run = secrets.token_hex(8)
        if self._survey.length:  # otherwise nothing can be lost, so any run may have the folder
            run = saved["run"]
            for what in differences(saved, mine, plan.problem.space)[:1]:
                raise CheckpointError(
                    f"{self.folder} belongs to a run with another {what}; choose a new folder"
                )
        self._header = {"format": journal.FORMAT, "version": journal.VERSION, "run": run, **mine}
        self._label = _label(run, mine)


def _label(run: str, mine: Entry) -> Entry:
    """What a saved state must agree with to be used."""
    return {"run": run, "release": edacore.__version__, "algorithm": mine["filled_algorithm"]}


def _first_sign(plan: Plan) -> float:
    problem = plan.problem
    return float(problem.signs[0] if problem.directions else problem.sign)

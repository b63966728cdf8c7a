"""A checkpoint folder: claims it, checks whose it is, and replays it into a run."""

from __future__ import annotations

import math
import secrets
import time
from collections import deque
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import filelock
import numpy as np

import edacore
from edacore.checkpoint import journal, snapshot
from edacore.checkpoint.identity import differs, identity
from edacore.checkpoint.journal import Journal, Record
from edacore.config.plan import Plan
from edacore.errors import CheckpointError
from edacore.files import replacing
from edacore.population import Array

if TYPE_CHECKING:
    from edacore.engine.loop import Engine

# A state is saved this often at most, and takes at most this share of the time.
SAVE_SECONDS = 5.0
_SAVE_SHARE = 0.01
_LOCK = "lock"


class Checkpoint:
    journal: Journal
    _state: Any

    def __init__(self, plan: Plan) -> None:
        """Open or create the folder. A run without a seed gets the one that is saved."""
        assert plan.config.checkpoint is not None
        self.folder = plan.config.checkpoint
        self._plan = plan
        self._next_save = time.monotonic() + SAVE_SECONDS
        with ExitStack() as stack:
            try:
                stack.enter_context(self._claim())
                self._read()
            except OSError as error:
                raise CheckpointError(f"cannot use {self.folder}: {error.strerror}") from error
            stack.callback(self.journal.close)
            self.close = stack.pop_all().close

    @property
    def replaying(self) -> bool:
        return bool(self._unreplayed)

    def snapshot(self) -> Any:
        state, self._state = self._state, None
        return state

    def due(self) -> bool:
        return not self._unreplayed and time.monotonic() >= self._next_save

    def save(self, state: Any) -> None:
        started = time.monotonic()
        label = {**self._label, "journal_length": self.journal.length}
        try:
            self.journal.sync()
            snapshot.write(self.folder / snapshot.FILE, label, state)
        except OSError as error:
            raise CheckpointError(f"cannot save to {self.folder}: {error.strerror}") from error
        now = time.monotonic()
        self._next_save = now + (SAVE_SECONDS and max(SAVE_SECONDS, (now - started) / _SAVE_SHARE))

    def replay(self, engine: Engine) -> bool:
        """Give the engine's batch what the journal has for it. Returns whether that is all."""
        if not self._unreplayed:
            return False
        engine.limits.seconds = math.inf
        records, batch, space = self._unreplayed, engine.batch, self._plan.problem.space
        asked = [space.plain(x) for x in space.decode(batch.genomes)]
        known: dict[int, Record] = {}
        while records and records[0]["batch"] == batch.number:
            row = records[0]["row"]
            if row is None:
                self._absorb(engine, [records.popleft()])
            elif row < len(asked) and row not in known and records[0]["x"] == asked[row]:
                known[row] = records.popleft()
            else:
                break
        if known:
            rows = sorted(known)
            batch.fill(np.array(rows), *_scores([known[row] for row in rows]))
        if not records or not batch.complete or records[0]["batch"] != batch.number + 1:
            self.end_replay(engine)
        return not engine.batch.wanted

    def end_replay(self, engine: Engine) -> None:
        """What is left was asked for by a run that went another way. It still counts."""
        if self._unreplayed:
            self._absorb(engine, list(self._unreplayed))
            self._unreplayed.clear()
            self._next_save = 0.0
        engine.clock.add({"evaluate": max(0.0, self._seconds - engine.clock.seconds)})
        engine.limits.seconds = self._plan.config.stop.max_seconds or math.inf

    def _absorb(self, engine: Engine, records: list[Record]) -> None:
        genomes = self._plan.problem.space.encode([record["x"] for record in records])
        engine.absorb(genomes, *_scores(records))

    def _claim(self) -> Any:
        if self.folder.exists() and not (self.folder / journal.FILE).exists():
            names = [each.name for each in self.folder.iterdir()] if self.folder.is_dir() else [""]
            if any(name != _LOCK and not name.endswith(".draft") for name in names):
                raise CheckpointError(f"{self.folder} is neither a checkpoint nor an empty folder")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            return filelock.FileLock(self.folder / _LOCK, thread_local=False).acquire(timeout=0)
        except filelock.Timeout:
            raise CheckpointError(f"{self.folder} is in use by another run") from None

    def _read(self) -> None:
        path, mine = self.folder / journal.FILE, identity(self._plan)
        length = journal.length_to_keep(path) if path.exists() else 0
        if not length:  # nothing can be lost, so any run may have the folder
            if path.exists() and self._plan.config.seed is None:
                mine["seed"] = journal.read_header(journal.whole_lines(path), path)["seed"]
            start = {"format": journal.FORMAT, "version": journal.VERSION}
            with replacing(path) as file:
                length = file.write(journal.sealed({**start, "run": secrets.token_hex(8), **mine}))
        header = journal.read_header(journal.whole_lines(path), path)
        self._check(header, mine)
        self._plan.seed = header["seed"]
        self._label = {
            "run": header["run"],
            "release": edacore.__version__,
            "algorithm": mine["filled_algorithm"],
        }
        label, self._state = snapshot.read(self.folder / snapshot.FILE) or ({}, None)
        covered = label.pop("journal_length", 0)
        if label != self._label or covered > length:
            covered, self._state = 0, None
        self._unreplayed = deque(journal.records_between(path, covered, length))
        self._seconds = self._unreplayed[-1]["seconds"] if self._unreplayed else 0.0
        if self._state is None:  # it would seem to fit again once the journal had regrown
            (self.folder / snapshot.FILE).unlink(missing_ok=True)
        self.journal = Journal(path, length)
        for draft in self.folder.glob("*.draft"):
            draft.unlink()

    def _check(self, saved: dict[str, Any], mine: dict[str, Any]) -> None:
        config = self._plan.config
        changed = {
            "problem": differs(saved["problem"], mine["problem"]),
            "algorithm": all(saved[key] != mine[key] for key in ("algorithm", "filled_algorithm")),
            "seed": config.seed not in (None, saved["seed"]),
            "initial solution": saved["initial"] != mine["initial"],
            "cache, noisy or batch_size": differs(saved["evaluation"], mine["evaluation"]),
        }
        for what in filter(changed.get, changed):
            raise CheckpointError(
                f"{self.folder} belongs to a run with another {what}; choose a new folder"
            )
        if saved["code"] != mine["code"] and not config.allow_edited_objective:
            raise CheckpointError(
                f"the objective's code or data has changed since {self.folder} was started; "
                "choose a new folder or, if its values are the same, set allow_edited_objective"
            )


def _scores(records: list[Record]) -> tuple[Array, Array]:
    return np.array([r["value"] for r in records]), np.array([r["violation"] for r in records])

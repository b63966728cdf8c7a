"""The SQLite file of a study.

`runs` holds every finished run under its key. `study` and `rows` describe each revision of the
study: a start whose rows come from other runs than the last start's. `witnesses` serves audits.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

import edacore as eda
from edacore_lab.study.audit import Version
from edacore_lab.study.jobs import Rows
from edacore_lab.study.runs import Outcome, Run, Witness

_APPLICATION = int.from_bytes(b"EDA1")
_VERSION = 2
_MOST_BESTS = 16
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = 1;
    CREATE TABLE runs (key TEXT PRIMARY KEY, outcome TEXT NOT NULL, failed INTEGER NOT NULL);
    CREATE TABLE rows (job INTEGER NOT NULL, labels TEXT NOT NULL, key TEXT NOT NULL);
    CREATE TABLE study (facts TEXT NOT NULL);
    COMMIT;
"""
_TO_VERSION_2 = """
    BEGIN;
    PRAGMA user_version = 2;
    ALTER TABLE rows ADD revision INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE study ADD revision INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE study ADD signature TEXT;
    CREATE TABLE witnesses (
        problem TEXT, version INTEGER, probe INTEGER, witness TEXT,
        UNIQUE (problem, version, probe, witness)
    );
    COMMIT;
"""


class Store:
    """An open store. Use `writing` or `reading` to get one."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._revision = database, 0
        self._retried: set[str] = set()

    def begin(self, facts: dict[str, Any], signature: str, retry_failed: bool) -> None:
        """Start on the rows of a study; as a new revision, unless the last has this `signature`."""
        query = self._database.execute
        if retry_failed:
            self._retried = {key for (key,) in query("SELECT key FROM runs WHERE failed")}
        signatures = query("SELECT signature FROM study ORDER BY revision").fetchall()
        self._revision = len(signatures) - (signatures[-1:] == [(signature,)])
        query("DELETE FROM rows WHERE revision = ?", [self._revision])
        query("DELETE FROM study WHERE revision = ?", [self._revision])
        query("INSERT INTO study VALUES (?, ?, ?)", [json.dumps(facts), self._revision, signature])

    def outcome(self, key: str) -> Outcome | None:
        """The stored outcome of a run; None if it has to be made."""
        found = self._database.execute("SELECT outcome FROM runs WHERE key = ?", [key]).fetchone()
        return json.loads(found[0]) if found and key not in self._retried else None

    def add_run(self, run: Run, outcome: Outcome) -> None:
        """Store an outcome at once, and keep its best solution for audits."""
        if best := outcome.pop("witness", None):
            self.add_witnesses(run.problem, run.version or 0, [best], probe=False)
        row = run.key, json.dumps(outcome, default=float), "error" in outcome
        self._database.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", row)
        self._retried.discard(run.key)
        self._database.commit()

    def versions(self, problem: str) -> list[Version]:
        """What is known of the values of each version of this problem."""
        found: list[Version] = []
        query = "SELECT version, probe, witness FROM witnesses WHERE problem = ? ORDER BY rowid"
        for number, probe, text in self._database.execute(query, [problem]):
            found += [Version([], []) for _ in range(len(found), number + 1)]
            (found[number].probes if probe else found[number].bests).append(json.loads(text))
        return [Version(probes, bests[:: 1 + len(bests) // _MOST_BESTS]) for probes, bests in found]

    def add_witnesses(self, problem: str, version: int, some: list[Witness], probe: bool) -> None:
        rows = [(problem, version, probe, json.dumps(each)) for each in some]
        self._database.executemany("INSERT OR IGNORE INTO witnesses VALUES (?, ?, ?, ?)", rows)

    def add_rows(self, job: int, rows: Rows) -> None:
        """Enter the rows of a job that has finished."""
        values = [(job, json.dumps(labels), key, self._revision) for labels, key in rows]
        self._database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", values)

    def commit(self) -> None:
        self._database.commit()

    def contents(self, revision: int = -1) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The facts of a revision, and its rows in the order of its design."""
        query = self._database.execute
        if not (found := query("SELECT facts FROM study ORDER BY revision").fetchall()):
            raise eda.InputError("the study has no finished run yet")
        if not -len(found) <= revision < len(found):
            raise eda.InputError(f"revision: the store has 0 to {len(found) - 1}, not {revision}")
        revision, rows, jobs = revision % len(found), [], set()
        for job, labels, outcome in query(
            "SELECT job, labels, outcome FROM rows LEFT JOIN runs USING (key)"
            " WHERE revision = ? ORDER BY job, rows.rowid",
            [revision],
        ):
            own = json.loads(labels)
            rows.append(own | json.loads(outcome or "{}") | own)
            jobs.add(job)
        return json.loads(found[revision][0]) | {"finished": len(jobs), "revision": revision}, rows


@contextmanager
def writing(path: Path | None) -> Iterator[Store]:
    """Without a path, the store lives in memory."""
    with ExitStack() as stack:
        stack.enter_context(_explaining(path))
        if path is not None:
            if path.is_dir() or not path.parent.is_dir():
                raise eda.InputError(
                    f"cannot write {path}: it must be a file in an existing folder"
                )
            stack.enter_context(filelock.FileLock(f"{path.resolve()}.lock", timeout=0))
        database = stack.enter_context(closing(sqlite3.connect(path or ":memory:")))
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            database.executescript(_SCHEMA)
        if _version(database, path) == 1:
            database.executescript(_TO_VERSION_2)
        # A commit to the log waits for no disk, and a crash cannot damage the file.
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        yield Store(database)
        database.commit()
        with suppress(sqlite3.OperationalError):  # someone is reading
            database.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def reading(path: Path) -> Iterator[Store]:
    """A store that is left as it is, even if it has an older format."""
    if not path.is_file():
        raise eda.InputError(f"there is no file {path}")
    with _explaining(path), ExitStack() as stack:
        database = stack.enter_context(closing(sqlite3.connect(path)))
        if _version(database, path) == 1:
            file, database = database, stack.enter_context(closing(sqlite3.connect(":memory:")))
            file.backup(database)
            database.executescript(_TO_VERSION_2)
        database.execute("BEGIN")  # one view of a study that is still running
        yield Store(database)


def _version(database: sqlite3.Connection, path: Path | None) -> int:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise eda.InputError(f"{path} is not the store of a study")
    if (version := int(database.execute("PRAGMA user_version").fetchone()[0])) > _VERSION:
        raise eda.InputError(f"{path} was written by a later release of edacore-lab; upgrade")
    return version


@contextmanager
def _explaining(path: Path | None) -> Iterator[None]:
    try:
        yield
    except filelock.Timeout:
        raise eda.InputError(f"{path} is in use by a study that is still running") from None
    except (sqlite3.Error, PermissionError) as error:
        raise eda.InputError(f"{path} cannot be used as the store of a study: {error}") from None

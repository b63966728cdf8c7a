"""Writes a run's events to its checkpoint or its table, and replays them into a resumed run."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from edacore.arrays import Genomes
from edacore.checkpoint.journal import Entry, read_evaluations
from edacore.checkpoint.store import Checkpoint
from edacore.components.sharing import shareable_text
from edacore.config.plan import Plan
from edacore.engine.batch import Batch, Evaluated
from edacore.engine.clock import Clock
from edacore.engine.ledger import Settings
from edacore.engine.run import Run
from edacore.engine.schedule import Schedule
from edacore.engine.script import Script
from edacore.outputs import Outputs
from edacore.result.records import Record, outputs_of, records_of

_PARTING = {"event": "parting"}


class Recorder:
    """Does nothing for a run that has neither a checkpoint nor `record`."""

    def __init__(self, plan: Plan) -> None:
        self.checkpoint = Checkpoint(plan) if plan.config.checkpoint else None
        self._space = plan.problem.space
        self._table: list[Record] | None = [] if plan.config.evaluation.record else None
        self._unreplayed: deque[Entry] = self.checkpoint.unreplayed if self.checkpoint else deque()
        self._seconds = next((e["seconds"] for e in reversed(self._unreplayed) if "x" in e), 0.0)
        self._saved = self.checkpoint.state if self.checkpoint else None

    @property
    def replaying(self) -> bool:
        return bool(self._unreplayed)

    def saved_state(self) -> Any:
        """What `save` was last given, if that can be used."""
        return self._saved

    def first_settings(self) -> Settings | None:
        """Those under which the journal's next entries were made."""
        if self._saved is not None:
            settings: Settings = self._saved[0].ledger.settings
            return settings
        first = self._unreplayed[0] if self._unreplayed else {}
        return _settings(first) if first.get("event") == "settings" else None

    def open(self) -> None:
        if self.checkpoint is not None:
            self.checkpoint.open_journal()

    def close(self) -> None:
        if self.checkpoint is not None:
            self.checkpoint.close()

    def save_is_due(self) -> bool:
        return self.checkpoint is not None and not self._unreplayed and self.checkpoint.due()

    def save(self, state: Any) -> None:
        assert self.checkpoint is not None
        self.checkpoint.save(state)

    def records(self) -> Callable[[], Iterable[Record]] | None:
        """A function that gives every evaluation, if they are kept."""
        if self.checkpoint is not None:
            return partial(read_evaluations, self.checkpoint.folder)
        return None if self._table is None else self._table.copy

    def note_settings(self, settings: Settings, only_if_new: bool = False) -> None:
        if not (only_if_new and (self._unreplayed or self._saved is not None)):
            self._note_event({"event": "settings", **asdict(settings)})

    def note_request(self, count: int) -> None:
        self._note_event({"event": "request", "count": count})

    def note_evaluations(self, batch: Batch, part: Evaluated, clock: Clock, error: str) -> None:
        if self.checkpoint is None and self._table is None:
            return
        records = records_of(self._space, part.genomes, part.outputs, clock.seconds, batch.number)
        altered = (part.genomes != batch.genomes[part.rows]).any(axis=1)
        for record, row, rounded in zip(records, part.rows.tolist(), altered, strict=True):
            record["row"] = row
            if rounded:
                record["rounded"] = True
            if error:
                record["error"] = shareable_text(error)
        self._note(records)

    def note_unasked(self, genomes: Genomes, outputs: Outputs, run: Run) -> None:
        if self.checkpoint is not None or self._table is not None:
            batch = max(run.ledger.batches - 1, 0)
            self._note(records_of(self._space, genomes, outputs, run.clock.seconds, batch))

    def replay(self, run: Run, schedule: Schedule, script: Script) -> None:
        """Repeat the journal's events in their order, without calling the objective."""
        entries = self._unreplayed
        while entries and schedule.ending is None:
            if "event" in entries[0]:
                event = entries.popleft()
                if event["event"] == "settings":
                    schedule.adjust(_settings(event))
                elif event["event"] == "request":
                    schedule.propose(event["count"])
            elif entries[0]["row"] is None:
                self._absorb([entries.popleft()], script)
            elif not self._replay_batch(run.batches.get(entries[0]["batch"]), schedule):
                self._part_ways(script)
        run.clock.add({"evaluate": max(0.0, self._seconds - run.clock.seconds)})

    def absorb_rest(self, script: Script) -> None:
        """Evaluations that a run has ended too early to ask for again still count."""
        self._absorb(self._unreplayed, script)
        self._unreplayed.clear()

    def _replay_batch(self, batch: Batch | None, schedule: Schedule) -> bool:
        """Fill a batch with the next records, as far as they are what it asks for."""
        if batch is None:
            return False
        entries, space, missing = self._unreplayed, self._space, set(batch.missing().tolist())
        known: dict[int, Entry] = {}
        while entries and entries[0].get("batch") == batch.number:
            if (row := entries[0]["row"]) not in missing or row in known:
                break
            if "rounded" not in entries[0] and not self._holds(entries[0], batch.genomes[row]):
                break
            known[row] = entries.popleft()
            if schedule.settles_singly:
                break
        if known:
            rows = np.array(sorted(known))
            records, genomes = [known[row] for row in rows], batch.genomes[rows]
            for at, record in enumerate(records):
                if "rounded" in record:
                    genomes[at] = space.encode([record["x"]])[0]
            batch.withdraw(rows)
            schedule.fill(batch, Evaluated(rows, genomes, outputs_of(records)))
            schedule.advance(batch)
        return bool(known)

    def _holds(self, record: Entry, genome: Genomes) -> bool:
        plain = self._space.plain(self._space.decode(genome[None])[0])
        return bool(record["x"] == plain or self._space.upgraded(record["x"]) == plain)

    def _part_ways(self, script: Script) -> None:
        """The run that wrote the next entries went another way. Its evaluations still count.

        The journal marks where this run took over, so that its own entries can be replayed.
        """
        entries, others = self._unreplayed, []
        while entries and entries[0] != _PARTING:
            others.append(entries.popleft())
        self._absorb(others, script)
        if not entries:
            self._note_event(_PARTING)

    def _absorb(self, entries: Iterable[Entry], script: Script) -> None:
        if records := [entry for entry in entries if "event" not in entry]:
            script.absorb(self._space.encode([r["x"] for r in records]), outputs_of(records))

    def _note(self, records: list[Record]) -> None:
        if self.checkpoint is not None:
            self.checkpoint.journal.append(records)
        elif self._table is not None:
            self._table += records

    def _note_event(self, event: Entry) -> None:
        if self.checkpoint is not None:
            self.checkpoint.journal.append([event])


def _settings(event: Entry) -> Settings:
    flags = event["asynchronous"], event["has_target"], event.get("hurried", False)
    return Settings(float(event["planned"]), event["workers"], *flags)

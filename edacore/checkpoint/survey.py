"""One pass over a journal: what is to be kept, what replayed, and what evaluated again."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edacore.checkpoint.audit import ROUNDING
from edacore.checkpoint.journal import Entry

# So many errors in a row are more likely an outage than the fault of the solutions.
_OUTAGE = 10
_WITNESSES, _SLOW_WITNESSES = 5, 2
_SLOW_SECONDS = 10.0
# Repeats are looked for among the latest entries. So many of one solution are worth comparing with
# as many fresh draws, if an evaluation takes less than this time.
_LATEST, _LEAST_REPEATS, _QUICK_SECONDS = 500, 10, 1.0


@dataclass
class Survey:
    """
    Attributes:
        length: the bytes to keep: all, less an outage at the end. 0 if no evaluation has worked.
        unreplayed: the entries that the saved state does not cover.
        witnesses: the best evaluation, and a few others from all over the run.
        varied: whether a solution that was the best has got another value later.
        repeats: many evaluations of the solution that was drawn most often lately.
    """

    length: int = 0
    unreplayed: deque[Entry] = field(default_factory=deque)
    witnesses: list[Entry] = field(default_factory=list)
    varied: bool = False
    repeats: list[Entry] = field(default_factory=list)

    @classmethod
    def of(cls, entries: Iterable[tuple[Entry, int]], covered: int, sign: float) -> "Survey":
        """`covered` is the journal's length when the state was saved."""
        survey, spread, worked = cls(), _EvenSample(), 0
        best, least, errors, replayed, length = None, (np.inf, np.inf), 0, 0, 0
        latest: deque[Entry] = deque(maxlen=_LATEST)
        for entry, length in entries:
            if length > covered:
                survey.unreplayed.append(entry)
            if "error" in entry:
                errors += 1
            elif "event" not in entry:
                worked, errors, replayed = length, 0, len(survey.unreplayed)
                value = entry["value"][0] if isinstance(entry["value"], list) else entry["value"]
                if value == value and entry["violation"] == entry["violation"]:
                    spread.add(entry)
                    latest.append(entry)
                    if best is not None and entry["x"] == best["x"]:
                        survey.varied |= _differ(entry["value"], best["value"])
                    if best is None or (entry["violation"], sign * value) < least:
                        best, least = entry, (entry["violation"], sign * value)
        survey.length = worked if errors >= _OUTAGE or not worked else length
        while survey.length < length and len(survey.unreplayed) > replayed:
            survey.unreplayed.pop()
        if best is not None:
            survey.witnesses = _witnesses(best, spread)
        if best is not None and spread.pace < _QUICK_SECONDS:
            survey.repeats = _most_repeated(latest)
        return survey


class _EvenSample:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.count, self._stride = 0, 1

    def add(self, entry: Entry) -> None:
        if self.count % self._stride == 0:
            self.entries.append(entry)
            if len(self.entries) == 4 * _WITNESSES:
                self.entries, self._stride = self.entries[::2], 2 * self._stride
        self.count += 1
        self.pace = entry["seconds"] / self.count


def _differ(first: Any, second: Any) -> bool:
    return first != second and not np.allclose(np.float64(first), np.float64(second), ROUNDING, 0)


def _most_repeated(entries: Iterable[Entry]) -> list[Entry]:
    by_solution = defaultdict(list)
    for entry in entries:
        if not isinstance(entry["value"], list):
            by_solution[repr(entry["x"])].append(entry)
    most = max(by_solution.values(), key=len, default=[])
    by_batch = {entry["batch"]: entry for entry in most}
    if all(entry["value"] == by_batch[entry["batch"]]["value"] for entry in most):
        most = list(by_batch.values())  # a batch's rows share their noise, so it is one draw
    return most if len(most) >= _LEAST_REPEATS else []


def _witnesses(best: Entry, spread: _EvenSample) -> list[Entry]:
    others = list({repr(e["x"]): e for e in spread.entries if e["x"] != best["x"]}.values())
    count = min(len(others), (_SLOW_WITNESSES if spread.pace > _SLOW_SECONDS else _WITNESSES) - 1)
    return [best, *(others[at] for at in np.linspace(0, len(others) - 1, count).astype(int))]
